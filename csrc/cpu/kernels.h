#pragma once

#include <cstddef>
#include <cstdint>

namespace sketchtex::cpu {

// A plane holds one 64-byte line per feature: that feature's 4 bits for each of 128 rows.
inline constexpr std::size_t kLineBytes = 64;
inline constexpr std::size_t kLineRows = 128;
// The most features in one kernel call. 127 * 255 * 65,536 is below 2^31.
inline constexpr std::size_t kMaxFeatures = 65536;

// The byte that holds row r (low nibble) and row r + 64 (high nibble). It is the order that
// interleaving within 16-byte lanes undoes. Swapping two bit fields, it is its own inverse.
constexpr std::size_t line_byte(std::size_t r) { return (r & 12) << 2 | (r & 48) >> 2 | (r & 3); }

// The inner loops, built once per instruction set.
struct Kernels {
  const char* name;

  // The dot product of n values in -127..127; n is a multiple of 64. Meanwhile it fetches as many
  // from `next`.
  std::int32_t (*row_dot)(const std::int8_t* a, const std::int8_t* b, std::size_t n,
                          const std::int8_t* next);

  // sums[q][r] += the sum over j < n of weights[q * stride + j] * nibble(features[j], r).
  // n is a multiple of 4. Meanwhile it fetches the same lines of the plane `next`.
  void (*plane_dots)(const std::uint8_t* plane, const std::uint8_t* next,
                     const std::uint32_t* features, std::size_t n, const std::int8_t* weights,
                     std::size_t stride, std::size_t queries, std::int32_t* sums);

  // Writes first + i for each of n values whose magnitude is at least `floor`, and returns how
  // many. n is a multiple of 64, and `out` has room for n.
  std::size_t (*select)(const std::int8_t* values, std::size_t n, int floor, std::uint32_t first,
                        std::uint32_t* out);

  // scores[r] += (sums[r] * gain + offset) * scales[r], for one block of rows.
  void (*add_scores)(const std::int32_t* sums, const float* scales, float gain, float offset,
                     float* scores);

  // Writes which of a block's scores are at least `floor`, and returns how many.
  std::size_t (*reaching)(const float* scores, float floor, std::uint8_t* rows);

  // Brings each position of a [channels, positions] map to unit length. `out` may be `in`.
  void (*normalise)(const float* in, std::size_t channels, std::size_t positions, float* out);

  float (*float_dot)(const float* a, const float* b, std::size_t n);
};

extern const Kernels kPortable, kAvx2, kAvx512Vnni, kNeonDot;

// The set in use, chosen once.
const Kernels& kernels();

}  // namespace sketchtex::cpu
