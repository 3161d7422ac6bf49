#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sketchtex/cosines.h"
#include "sketchtex/layout.h"

namespace sketchtex {

// Quantised vectors. A layer's mean cosine is the integer dot product times both scales.
struct Codes {
  std::size_t count = 0;
  const std::int8_t* values = nullptr;  // [count, dimension], in -127..127
  const float* scales = nullptr;        // [count, layers]
  bool on_device = false;               // both point into GPU memory

  // At most `most` of them, from `first` on.
  Codes part(const Layout& layout, std::size_t first, std::size_t most) const {
    return {std::min(most, count - first), values + first * layout.dimension(),
            scales + first * layout.layers(), on_device};
  }
};

// Writes [images, dimension]: the layers end to end, each position at unit length.
void unit_vectors(const Layout& layout, const FeatureMaps& maps, std::span<float> out);

// Writes the weighted sum of unit vectors, with each position brought back to unit length.
void blend(const Layout& layout, std::span<const float> vectors, std::span<const float> weights,
           std::span<float> out);

// Scales keep each layer's length, so that a code is nearer to itself than to any other.
void quantise(const Layout& layout, std::span<const float> vectors, std::span<std::int8_t> values,
              std::span<float> scales);

// The unit vector that one code stands for. Its layers' scales lie `scale_stride` floats apart.
std::vector<float> dequantise(const Layout& layout, const std::int8_t* values, const float* scales,
                              std::size_t scale_stride = 1);

}  // namespace sketchtex
