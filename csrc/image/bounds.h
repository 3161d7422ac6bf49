#pragma once

#include <optional>

#include "sketchtex/image.h"

namespace sketchtex {

struct Rect {
  int left, top, right, bottom;

  int width() const { return right - left; }
  int height() const { return bottom - top; }
};

// Around the ink, less any specks far from the rest. It has no width if there is no ink.
Rect ink_bounds(const ImageView& darkness, int threshold);

// The sheet within a frame, a toolbar or a table top, if one of those lines the picture's edge.
std::optional<Rect> inside_surroundings(const ImageView& darkness, int threshold);

}  // namespace sketchtex
