#pragma once

#include <algorithm>
#include <cstdint>

#include "sketchtex/layout.h"

namespace sketchtex {

// How an 8-bit code splits into two nibbles: code = step * high + low - bias.
// The coarse scan takes it to be step * high + centre.
struct Nibbles {
  int shift, step, bias;
  float centre;

  // Sparse codes lie in 0..127 and are rounded, so that their many zeros stay zero.
  explicit Nibbles(const Layout& layout)
      : shift(layout.sparse() ? 3 : 4),
        step(1 << shift),
        bias(layout.sparse() ? 4 : 128),
        centre(layout.sparse() ? 0.0f : -120.5f) {}

  std::uint8_t high(std::int8_t code) const {
    return static_cast<std::uint8_t>(std::min(15, (code + bias) >> shift));
  }
  std::uint8_t low(std::int8_t code) const {
    return static_cast<std::uint8_t>(code + bias - (high(code) << shift));
  }
};

}  // namespace sketchtex
