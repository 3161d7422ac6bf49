#pragma once

#include "sketchtex/image.h"

namespace sketchtex {

// Masks are drawn at this multiple of the final size.
inline constexpr int kSupersampling = 2;

// Turns a square mask of 0 and 1 into black on white RGB. Strokes thinner than `pen`, in final
// pixels, are redrawn at that width; wider strokes and fills stay as they are.
Image redraw(const Image& mask, float pen);

}  // namespace sketchtex
