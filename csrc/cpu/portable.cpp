// The fallback for any CPU, and the plain statement of what the SIMD kernels must return.
#include "cpu/float_loops.h"
#include "cpu/kernels.h"

namespace sketchtex::cpu {
namespace {

std::int32_t row_dot(const std::int8_t* a, const std::int8_t* b, std::size_t n,
                     const std::int8_t*) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += a[i] * b[i];
  return sum;
}

void plane_dots(const std::uint8_t* plane, const std::uint8_t*, const std::uint32_t* features,
                std::size_t n, const std::int8_t* weights, std::size_t stride, std::size_t queries,
                std::int32_t* sums) {
  for (std::size_t q = 0; q < queries; ++q) {
    std::int32_t low[kLineBytes] = {}, high[kLineBytes] = {};
    for (std::size_t j = 0; j < n; ++j) {
      const std::uint8_t* line = plane + features[j] * kLineBytes;
      const std::int8_t weight = weights[q * stride + j];
      for (std::size_t b = 0; b < kLineBytes; ++b) {
        low[b] += static_cast<std::int16_t>(weight * (line[b] & 15));
        high[b] += static_cast<std::int16_t>(weight * (line[b] >> 4));
      }
    }
    for (std::size_t r = 0; r < kLineBytes; ++r) {
      sums[q * kLineRows + r] += low[line_byte(r)];
      sums[q * kLineRows + r + 64] += high[line_byte(r)];
    }
  }
}

std::size_t select(const std::int8_t* values, std::size_t n, int floor, std::uint32_t first,
                   std::uint32_t* out) {
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < n; ++i) {
    out[count] = first + i;
    count += values[i] >= floor || -values[i] >= floor;
  }
  return count;
}

}  // namespace

const Kernels kPortable{"portable", row_dot,  plane_dots, select,
                        add_scores, reaching, normalise,  float_dot};

}  // namespace sketchtex::cpu
