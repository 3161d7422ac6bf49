#include <immintrin.h>

#include "cpu/simd_loops.h"

namespace sketchtex::cpu {
namespace {

struct Avx512Vnni {
  using Bytes = __m512i;
  // With __m512i, GCC 12 copies every accumulator twice in each turn of a loop.
  using Sums = std::int32_t __attribute__((vector_size(64)));
  static constexpr std::size_t kBytes = 64;
  static constexpr std::size_t kQueryTile = 2;
  static constexpr std::size_t kTileFeatures = kMaxFeatures;

  static Bytes load(const void* p) { return _mm512_loadu_si512(p); }
  static void fetch(const void* p) { _mm_prefetch(static_cast<const char*>(p), _MM_HINT_T1); }
  static Bytes repeat(std::int32_t four) { return _mm512_set1_epi32(four); }
  static Sums zero() { return Sums{}; }
  static Sums add(Sums a, Sums b) { return a + b; }
  static void add_to(std::int32_t* p, Sums sums) {
    _mm512_storeu_si512(p, Bytes(Sums(load(p)) + sums));
  }
  static void zip8(Bytes a, Bytes b, Bytes& low, Bytes& high) {
    low = _mm512_unpacklo_epi8(a, b);
    high = _mm512_unpackhi_epi8(a, b);
  }
  static void zip16(Bytes a, Bytes b, Bytes& low, Bytes& high) {
    low = _mm512_unpacklo_epi16(a, b);
    high = _mm512_unpackhi_epi16(a, b);
  }
  static std::uint64_t exceeds(Bytes a, std::int8_t limit) {
    return _mm512_cmpgt_epi8_mask(_mm512_abs_epi8(a), _mm512_set1_epi8(limit));
  }
  static std::size_t write_set_bits(std::uint64_t flags, std::uint32_t first, std::uint32_t* out) {
    const Sums steps{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    std::size_t count = 0;
    for (std::uint32_t bit = 0; bit < 64; bit += 16) {
      const auto mask = static_cast<__mmask16>(flags >> bit);
      const auto numbers = Bytes(steps + static_cast<std::int32_t>(first + bit));
      _mm512_storeu_si512(out + count, _mm512_maskz_compress_epi32(mask, numbers));
      count += static_cast<std::size_t>(__builtin_popcount(mask));
    }
    return count;
  }

  static Sums dot(Sums sums, Bytes unsigned_side, Bytes b) {
    return Sums(_mm512_dpbusd_epi32(Bytes(sums), unsigned_side, b));
  }
  // a . b = (a + 128) . b - 128 . b
  static Sums dot_signed(Bytes a, Bytes b) {
    const Bytes bias = _mm512_set1_epi8(-128);
    return dot(zero(), _mm512_xor_si512(a, bias), b) - dot(zero(), bias, b);
  }
  // Sums whole bytes and unshifted high nibbles, which saves two operations in three.
  static void dot_nibbles(Bytes packed, Bytes weights, Sums& low, Sums& high) {
    low = dot(low, packed, weights);
    high = dot(high, _mm512_and_si512(packed, _mm512_set1_epi8(-16)), weights);
  }
  static void finish_nibbles(Sums& low, Sums& high) {
    low -= high;
    high >>= 4;
  }
};

}  // namespace

constinit const Kernels kAvx512Vnni = make_kernels<Avx512Vnni>("avx512vnni");

}  // namespace sketchtex::cpu
