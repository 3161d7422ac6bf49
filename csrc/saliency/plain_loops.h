// The bodies of Loops, for the compiler to vectorise. The rules of cpu/float_loops.h hold here.
#pragma once

#include "image/lab.h"
#include "saliency/loops.h"

namespace sketchtex::photo {
namespace {

void add_rows(const std::uint8_t* __restrict bytes, std::size_t rows, std::size_t n,
              std::uint32_t* __restrict sums) {
  for (std::size_t i = 0; i < n; ++i) sums[i] = bytes[i];
  for (std::size_t row = 1; row < rows; ++row) {
    for (std::size_t i = 0; i < n; ++i) sums[i] += bytes[row * n + i];
  }
}

void to_lab(float* __restrict first, float* __restrict second, float* __restrict third,
            std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) light_to_lab(first[i], second[i], third[i]);
}

void assign(const float* __restrict l, const float* __restrict a, const float* __restrict b,
            const float* __restrict x, float y, const Centre* __restrict centres, int corner,
            int cells, int cell_width, std::int32_t* __restrict labels) {
  for (int first = 0; first < cells * cell_width; first += kCellStep) {
    const int cell = first / cell_width;
    // Unrolled, it would not vectorise.
#pragma GCC unroll 1
    for (int lane = 0; lane < kCellStep; ++lane) {
      const int i = first + lane;
      float least = 1e30f;
      int nearest = 0;
#pragma GCC unroll 9
      for (int k = 0; k < 9; ++k) {
        const int number = corner + cell + k / 3 * (cells + 2) + k % 3;
        const Centre& c = centres[number];
        const float dl = l[i] - c.l, da = a[i] - c.a, db = b[i] - c.b;
        const float dx = x[i] - c.x, dy = y - c.y;
        const float distance = (dl * dl + da * da) + (db * db + dx * dx) + dy * dy;
        nearest = distance < least ? number : nearest;
        least = distance < least ? distance : least;
      }
      labels[i] = nearest;
    }
  }
}

// Left to itself, GCC vectorises `mix` across its taps, at a quarter of the speed.
#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif

// The sums of one block of values stay in registers.
template <std::size_t kBlock, class T>
void mix_block(const T* in, std::size_t stride, const T* weights, std::size_t taps, T keep,
               T* out) {
#if defined(__GNUC__)
  typedef T Vector __attribute__((vector_size(kVectorBytes), aligned(sizeof(T)), may_alias));
#else
  typedef T Vector;
#endif
  constexpr std::size_t kVectors = kBlock * sizeof(T) / sizeof(Vector);
  Vector sums[kVectors];
  for (std::size_t v = 0; v < kVectors; ++v) sums[v] = keep * reinterpret_cast<Vector*>(out)[v];
  for (std::size_t t = 0; t < taps; ++t, in += stride) {
    for (std::size_t v = 0; v < kVectors; ++v)
      sums[v] += weights[t] * reinterpret_cast<const Vector*>(in)[v];
  }
  for (std::size_t v = 0; v < kVectors; ++v) reinterpret_cast<Vector*>(out)[v] = sums[v];
}

template <class T>
void mix(const T* in, std::size_t stride, const T* weights, std::size_t taps, T keep, T* out,
         std::size_t n) {
  constexpr std::size_t kLine = kLanes * sizeof(double) / sizeof(T);
  constexpr std::size_t kBlock = kVectorBytes > 16 ? 4 * kLine : 2 * kLine;
  std::size_t i = 0;
  for (; i + kBlock <= n; i += kBlock)
    mix_block<kBlock>(in + i, stride, weights, taps, keep, out + i);
  for (; i < n; i += kLine) mix_block<kLine>(in + i, stride, weights, taps, keep, out + i);
}

void eliminate(const double* __restrict pivot, std::size_t n, const double* factors, double* rows,
               std::size_t stride, std::size_t count) {
  for (std::size_t r = 0; r < count; ++r) {
    const double factor = factors[r * stride];
    if (factor == 0) continue;
    double* row = rows + r * stride;
    for (std::size_t i = 0; i < n / kLanes * kLanes; ++i) row[i] += factor * pivot[i];
  }
}

void order(float* __restrict larger, float* __restrict smaller, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    const float a = larger[i], b = smaller[i];
    larger[i] = a > b ? a : b;
    smaller[i] = b < a ? b : a;
  }
}

// Batcher's merge exchange. Its comparisons do not depend on the values, so all columns share them.
void sort_columns(float* table, std::size_t count, std::size_t n) {
  std::size_t top = 1;
  while (2 * top < count) top *= 2;
  for (std::size_t p = top; p > 0; p /= 2) {
    for (std::size_t q = 2 * top, gap = p, bit = 0; q > p; q /= 2, gap = q - p, bit = p) {
      for (std::size_t i = 0; i + gap < count; ++i) {
        if ((i & p) == bit) order(table + i * n, table + (i + gap) * n, n);
      }
    }
  }
}

void blend_to_bytes(const float* __restrict above, const float* __restrict below, float share,
                    std::uint8_t* __restrict out, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    const float level = above[i] + share * (below[i] - above[i]) + 0.5f;
    out[i] = static_cast<std::uint8_t>(static_cast<int>(level));
  }
}

constexpr Loops kLoops{add_rows,    to_lab,    assign,       mix<float>,
                       mix<double>, eliminate, sort_columns, blend_to_bytes};

}  // namespace
}  // namespace sketchtex::photo
