#include <immintrin.h>

#include "cpu/simd_loops.h"

namespace sketchtex::cpu {
namespace {

struct Avx512Vnni {
  using Bytes = __m512i;
  using Sums = __m512i;
  static constexpr std::size_t kBytes = 64;
  static constexpr std::size_t kQueryTile = 2;

  static Bytes load(const void* p) { return _mm512_loadu_si512(p); }
  static void fetch(const void* p) { _mm_prefetch(static_cast<const char*>(p), _MM_HINT_T1); }
  static Bytes repeat(std::int32_t four) { return _mm512_set1_epi32(four); }
  static Sums zero() { return _mm512_setzero_si512(); }
  static Sums add(Sums a, Sums b) { return _mm512_add_epi32(a, b); }
  static void add_to(std::int32_t* p, Sums sums) { _mm512_storeu_si512(p, add(load(p), sums)); }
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
    const Sums steps = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    std::size_t count = 0;
    for (std::uint32_t bit = 0; bit < 64; bit += 16) {
      const auto mask = static_cast<__mmask16>(flags >> bit);
      const Sums numbers = add(steps, repeat(static_cast<std::int32_t>(first + bit)));
      _mm512_storeu_si512(out + count, _mm512_maskz_compress_epi32(mask, numbers));
      count += static_cast<std::size_t>(__builtin_popcount(mask));
    }
    return count;
  }

  // vpdpbusd wants one side unsigned: a . b = (a + 128) . b - 128 . b.
  static Sums dot_signed(Bytes a, Bytes b) {
    const Bytes bias = _mm512_set1_epi8(-128);
    return _mm512_sub_epi32(_mm512_dpbusd_epi32(zero(), _mm512_xor_si512(a, bias), b),
                            _mm512_dpbusd_epi32(zero(), bias, b));
  }
  // Sums whole bytes and unshifted high nibbles, which saves two operations in three.
  static void dot_nibbles(Bytes packed, Bytes weights, Sums& low, Sums& high) {
    low = _mm512_dpbusd_epi32(low, packed, weights);
    high = _mm512_dpbusd_epi32(high, _mm512_and_si512(packed, _mm512_set1_epi8(-16)), weights);
  }
  static void finish_nibbles(Sums& low, Sums& high) {
    low = _mm512_sub_epi32(low, high);
    // The masked form: GCC 12 warns, wrongly, inside the plain one.
    high = _mm512_maskz_srai_epi32(0xFFFF, high, 4);
  }
};

}  // namespace

constinit const Kernels kAvx512Vnni = make_kernels<Avx512Vnni>("avx512vnni");

}  // namespace sketchtex::cpu
