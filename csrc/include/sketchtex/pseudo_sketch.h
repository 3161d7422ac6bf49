#pragma once

#include <span>
#include <vector>

#include "sketchtex/image.h"
#include "sketchtex/sketch.h"

namespace sketchtex {

enum class SketchMethod {
  kMarkov,         // the subject that SaliencyMethod::kMarkov finds: Gabor, then Sobel
  kSun,            // likewise, from SaliencyMethod::kSun
  kCanny,          // Canny's edges of the whole photo
  kSaliencyCanny,  // Canny's edges of the kMarkov map
};

// The lines of a photo, in its pixels; none if it has one colour. Throws Error unless the photo has
// pixels, and is grey or RGB.
std::vector<Stroke> trace_photo(const ImageView& photo,
                                SketchMethod method = SketchMethod::kMarkov);

// Those lines in black on white, as a grey image of the photo's size.
Image pseudo_sketch(const ImageView& photo, SketchMethod method = SketchMethod::kMarkov);

// The same images, one photo to a thread.
std::vector<Image> pseudo_sketch(std::span<const ImageView> photos,
                                 SketchMethod method = SketchMethod::kMarkov);

}  // namespace sketchtex
