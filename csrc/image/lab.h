// sRGB to CIE L*a*b* under D65, in a form that vectorises. Loops built for several instruction sets
// include it, so it has internal linkage; see cpu/float_loops.h.
#pragma once

#include <string.h>

#include <cstdint>

namespace sketchtex {

// The light, from 0 to 1, of each of the 256 sRGB levels.
const float* linear_light();

namespace {

// Newton's method on the inverse root, from a guess made by dividing the exponent's bits.
inline float cube_root(float x) {
  std::int32_t bits;
  memcpy(&bits, &x, sizeof bits);
  bits = 0x54a21d2a - static_cast<std::int32_t>(static_cast<float>(bits) * (1.0f / 3));
  float inverse;
  memcpy(&inverse, &bits, sizeof bits);
  for (int step = 0; step < 3; ++step)
    inverse *= (4 - x * inverse * inverse * inverse) * (1.0f / 3);
  return x * inverse * inverse;
}

inline float compress(float t) {
  const float root = cube_root(t > 0.008856f ? t : 1), line = 7.787f * t + 16.0f / 116;
  return t > 0.008856f ? root : line;
}

// Replaces linear red, green and blue by L, a and b.
inline void light_to_lab(float& first, float& second, float& third) {
  const float r = first, g = second, b = third;
  const float x = compress((0.412453f * r + 0.357580f * g + 0.180423f * b) * (1 / 0.95047f));
  const float y = compress(0.212671f * r + 0.715160f * g + 0.072169f * b);
  const float z = compress((0.019334f * r + 0.119193f * g + 0.950227f * b) * (1 / 1.08883f));
  first = 116 * y - 16, second = 500 * (x - y), third = 200 * (y - z);
}

}  // namespace
}  // namespace sketchtex
