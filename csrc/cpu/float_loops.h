// Plain loops that the compiler vectorises for each instruction set. Sums run in a fixed order and
// the build forbids fused multiply-adds, so every set returns the same floats.
//
// All has internal linkage and uses no templates from the standard library: the linker could
// otherwise hand an AVX-512 copy of a function to a CPU that lacks it.
#pragma once

#include <math.h>
#include <string.h>

#include "cpu/kernels.h"

namespace sketchtex::cpu {
namespace {

void add_scores(const std::int32_t* __restrict sums, const float* __restrict scales, float gain,
                float offset, float* __restrict scores) {
  for (std::size_t r = 0; r < kLineRows; ++r) {
    scores[r] += (static_cast<float>(sums[r]) * gain + offset) * scales[r];
  }
}

std::size_t reaching(const float* __restrict scores, float floor, std::uint8_t* __restrict rows) {
  std::uint8_t flags[kLineRows];
  for (std::size_t r = 0; r < kLineRows; ++r) flags[r] = scores[r] >= floor;
  std::size_t count = 0;
  for (std::size_t first = 0; first < kLineRows; first += 8) {
    std::uint64_t eight;
    memcpy(&eight, flags + first, 8);
    for (std::size_t r = first; eight != 0 && r < first + 8; ++r) {
      rows[count] = static_cast<std::uint8_t>(r);
      count += flags[r];
    }
  }
  return count;
}

float float_dot(const float* a, const float* b, std::size_t n) {
  constexpr std::size_t kLanes = 32;
  float lanes[kLanes] = {};
  std::size_t i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    for (std::size_t j = 0; j < kLanes; ++j) lanes[j] += a[i + j] * b[i + j];
  }
  for (; i < n; ++i) lanes[i % kLanes] += a[i] * b[i];
  for (std::size_t half = kLanes / 2; half > 0; half /= 2) {
    for (std::size_t j = 0; j < half; ++j) lanes[j] += lanes[j + half];
  }
  return lanes[0];
}

// NaN stays NaN, for the caller to see.
float inverse_length(float squares) { return squares == 0 ? 0.0f : 1 / sqrtf(squares); }

void normalise(const float* in, std::size_t channels, std::size_t positions, float* out) {
  if (positions == 1) {
    const float factor = inverse_length(float_dot(in, in, channels));
    for (std::size_t c = 0; c < channels; ++c) out[c] = in[c] * factor;
    return;
  }
  constexpr std::size_t kTile = 4096;
  float factors[kTile];
  for (std::size_t first = 0; first < positions; first += kTile) {
    const std::size_t n = positions - first < kTile ? positions - first : kTile;
    for (std::size_t p = 0; p < n; ++p) factors[p] = 0;
    for (std::size_t c = 0; c < channels; ++c) {
      const float* values = in + c * positions + first;
      for (std::size_t p = 0; p < n; ++p) factors[p] += values[p] * values[p];
    }
    for (std::size_t p = 0; p < n; ++p) factors[p] = inverse_length(factors[p]);
    for (std::size_t c = 0; c < channels; ++c) {
      const std::size_t at = c * positions + first;
      for (std::size_t p = 0; p < n; ++p) out[at + p] = in[at + p] * factors[p];
    }
  }
}

}  // namespace
}  // namespace sketchtex::cpu
