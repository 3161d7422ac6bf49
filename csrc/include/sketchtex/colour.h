#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sketchtex/image.h"

namespace sketchtex {

// sRGB to CIE L*a*b*, under D65.
std::array<float, 3> to_lab(std::uint8_t red, std::uint8_t green, std::uint8_t blue);

inline constexpr std::size_t kColourBins = 64;

// The square root of a soft colour histogram. It has unit length, and the cosine of two of them is
// the Bhattacharyya overlap of their colours.
std::array<float, kColourBins> colour_signature(const ImageView& image);

}  // namespace sketchtex
