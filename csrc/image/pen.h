#pragma once

#include "sketchtex/sketch.h"

namespace sketchtex {

// Masks are drawn at this multiple of the final size.
inline constexpr int kSupersampling = 2;

// Half the length of a mask's outline, in its pixels.
float stroke_length(const Image& mask);

// Turns a square mask of 0 and 1 into an RGB page. Strokes are redrawn at the style's
// width, whatever drew them; fills and broad bands stay filled.
Image redraw(const Image& mask, const SketchStyle& style);

}  // namespace sketchtex
