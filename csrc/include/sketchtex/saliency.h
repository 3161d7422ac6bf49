#pragma once

#include <span>
#include <vector>

#include "sketchtex/image.h"

namespace sketchtex {

enum class SaliencyMethod {
  kMarkov,  // Zhang, Li, Ouyang and Liu (2017): a chain that absorbs at all four borders
  kSun,     // Sun, Lu and Liu (2015): chains that absorb at the top and at the left
};

// A grey image of the photo's size: 0 for the background, up to 255 for the subject. A photo of one
// colour gives all 0. Throws Error unless the photo has pixels, and is grey or RGB.
Image saliency(const ImageView& photo, SaliencyMethod method = SaliencyMethod::kMarkov);

// The same maps, one photo to a thread.
std::vector<Image> saliency(std::span<const ImageView> photos,
                            SaliencyMethod method = SaliencyMethod::kMarkov);

}  // namespace sketchtex
