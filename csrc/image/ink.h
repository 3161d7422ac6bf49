#pragma once

#include "sketchtex/image.h"

namespace sketchtex {

struct Ink {
  // Cropped to the ink, and empty if there is none. A pixel is inked where it reaches `threshold`.
  Image darkness;
  int threshold = 0;
  bool looks_drawn = true;
};

Ink find_ink(const ImageView& image);

}  // namespace sketchtex
