#include <immintrin.h>

#include "cpu/simd_loops.h"

namespace sketchtex::cpu {
namespace {

struct Avx2 : ScalarBits {
  using Bytes = __m256i;
  // Eight 32-bit sums, or sixteen halves of them. With __m256i, GCC 12 copies every accumulator.
  using Sums = std::int16_t __attribute__((vector_size(32)));
  static constexpr std::size_t kBytes = 32;
  static constexpr std::size_t kQueryTile = 2;
  // Nibbles are summed in 16 bits, two of every four features to a lane: 16 * 15 * 128 fits.
  static constexpr std::size_t kTileFeatures = 32;

  static Bytes load(const void* p) { return _mm256_loadu_si256(static_cast<const __m256i*>(p)); }
  static void fetch(const void* p) { _mm_prefetch(static_cast<const char*>(p), _MM_HINT_T1); }
  static Bytes repeat(std::int32_t four) { return _mm256_set1_epi32(four); }
  static Sums zero() { return Sums{}; }
  static Sums add(Sums a, Sums b) { return Sums(_mm256_add_epi32(Bytes(a), Bytes(b))); }
  static void add_to(std::int32_t* p, Sums sums) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(p), _mm256_add_epi32(load(p), Bytes(sums)));
  }
  static void zip8(Bytes a, Bytes b, Bytes& low, Bytes& high) {
    low = _mm256_unpacklo_epi8(a, b);
    high = _mm256_unpackhi_epi8(a, b);
  }
  static void zip16(Bytes a, Bytes b, Bytes& low, Bytes& high) {
    low = _mm256_unpacklo_epi16(a, b);
    high = _mm256_unpackhi_epi16(a, b);
  }
  static std::uint64_t exceeds(Bytes a, std::int8_t limit) {
    const Bytes above = _mm256_cmpgt_epi8(_mm256_abs_epi8(a), _mm256_set1_epi8(limit));
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(above));
  }

  // vpmaddubsw saturates at 16 bits; with the unsigned side at most 127 it cannot reach that.
  static Sums halves(Bytes up_to_127, Bytes b) { return Sums(_mm256_maddubs_epi16(up_to_127, b)); }
  static Sums widened(Sums a) { return Sums(_mm256_madd_epi16(Bytes(a), _mm256_set1_epi16(1))); }
  static Sums dot_signed(Bytes a, Bytes b) {
    return widened(halves(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a)));
  }
  static void dot_nibbles(Bytes packed, Bytes weights, Sums& low, Sums& high) {
    const Bytes mask = _mm256_set1_epi8(15);
    low += halves(_mm256_and_si256(packed, mask), weights);
    high += halves(_mm256_and_si256(_mm256_srli_epi16(packed, 4), mask), weights);
  }
  static void finish_nibbles(Sums& low, Sums& high) { low = widened(low), high = widened(high); }
};

}  // namespace

constinit const Kernels kAvx2 = make_kernels<Avx2>("avx2");

}  // namespace sketchtex::cpu
