// How a warp reads a [channels, positions] map: its lanes lie across `span` positions and, where
// there are fewer than 32 of those, across channels too, so that they always read adjacent values.
#pragma once

#include <cuda_fp16.h>

#include "cuda/warp.cuh"

namespace sketchtex::cuda {

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(__half value) { return __half2float(value); }

// NaN stays NaN, for the caller to see.
__device__ inline float inverse_length(float squares) {
  return squares == 0 ? 0.0f : 1 / sqrtf(squares);
}

struct MapTiles {
  std::size_t channels, positions;
  unsigned span = 1;

  explicit MapTiles(const LayerShape& shape)
      : channels(shape.channels), positions(shape.positions) {
    while (span < kWarp && span < positions) span *= 2;
  }

  constexpr std::size_t size() const { return channels * positions; }
  constexpr std::size_t count() const { return divide_up(positions, span); }
  constexpr std::size_t step() const { return kWarp / span * positions; }

  // A lane reads from here to size(), in steps. One past the last position reads nothing.
  __device__ std::size_t first(std::size_t tile) const {
    const std::size_t position = tile * span + lane() % span;
    return position < positions ? lane() / span * positions + position : size();
  }

  __device__ float sum_over_channels(float value) const { return sum_across(value, span); }
};

}  // namespace sketchtex::cuda
