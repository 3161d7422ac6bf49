#pragma once

#include <cstddef>
#include <cstdint>

namespace sketchtex::photo {

// Rows of doubles are padded to a multiple of this, and rows of floats to twice it.
inline constexpr std::size_t kLanes = 8;
// SLIC's grid cells are a multiple of this many working pixels wide.
inline constexpr int kCellStep = 16;

constexpr std::size_t round_up(std::size_t n, std::size_t step) {
  return (n + step - 1) / step * step;
}

// A cluster's colour and place. Places are scaled so that the plain distance is SLIC's.
struct Centre {
  float l, a, b, x, y;
};

// The inner loops, built once per instruction set. All sets return the same numbers.
struct Loops {
  // sums[i] = the total of column i of `rows` rows of n bytes.
  void (*add_rows)(const std::uint8_t* bytes, std::size_t rows, std::size_t n, std::uint32_t* sums);

  // Linear red, green and blue to L, a and b, in place.
  void (*to_lab)(float* first, float* second, float* third, std::size_t n);

  // Labels a row of pixels, `cells` cells long, with the nearest of the 3 x 3 centres around each
  // one's cell. Centres lie `cells` + 2 to a row, and `corner` is the first cell's top left one.
  void (*assign)(const float* l, const float* a, const float* b, const float* x, float y,
                 const Centre* centres, int corner, int cells, int cell_width,
                 std::int32_t* labels);

  // out[i] = keep * out[i] + the sum over t < taps of weights[t] * in[t * stride + i], for i < n,
  // which is padded. It is a convolution, and a step of a triangular solve.
  void (*mix_floats)(const float* in, std::size_t stride, const float* weights, std::size_t taps,
                     float keep, float* out, std::size_t n);
  void (*mix_doubles)(const double* in, std::size_t stride, const double* weights, std::size_t taps,
                      double keep, double* out, std::size_t n);

  // rows[r * stride + i] += factors[r * stride] * pivot[i], for r < count and i < n, which is
  // padded. A factor may lie among the rows, where the pivot is 0.
  void (*eliminate)(const double* pivot, std::size_t n, const double* factors, double* rows,
                    std::size_t stride, std::size_t count);

  // Sorts each column of a [count, n] table, largest first; n is padded.
  void (*sort_columns)(float* table, std::size_t count, std::size_t n);

  // out[i] = above[i] moved `share` of the way to below[i], rounded.
  void (*blend_to_bytes)(const float* above, const float* below, float share, std::uint8_t* out,
                         std::size_t n);
};

extern const Loops kPortableLoops, kAvx2Loops, kAvx512Loops;

// Those of the instruction set in use.
const Loops& loops();

}  // namespace sketchtex::photo
