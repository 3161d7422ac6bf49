#pragma once

#include "sketchtex/image.h"

namespace sketchtex {

// A picture with its paper divided out.
struct Page {
  // One channel: 0 on bare paper, up to 255 under ink that lets none of it through.
  Image darkness;
  // How far the paper's brightness departs from a smooth surface, in grey levels.
  float blotchiness = 0;
  // The spread between the paper's strongest and weakest channel.
  int tint = 0;
};

// Takes any paper colour, uneven light, and light ink on a dark ground.
Page remove_paper(Image picture);

}  // namespace sketchtex
