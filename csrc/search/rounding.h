// How a layer's floats become 8-bit codes, on every device.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sketchtex {

inline constexpr const char* kNotFinite = "The features hold a NaN or an infinity.";

constexpr float code_gain(float largest) { return largest > 1e-20f ? 127 / largest : 0; }

constexpr std::int8_t code_of(float value, float gain) {
  return static_cast<std::int8_t>(static_cast<int>(value * gain + 128.5f) - 128);
}

// The square of the scale that keeps a layer's length, over its positions.
constexpr double squared_scale(double squares, double code_squares, std::size_t positions) {
  return code_squares == 0 ? 0 : squares / code_squares / static_cast<double>(positions);
}

}  // namespace sketchtex
