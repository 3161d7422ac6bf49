#pragma once

#include <climits>

#include "python/bindings.h"
#include "sketchtex/error.h"
#include "sketchtex/image.h"

namespace sketchtex::python {

using Pixels = Array<std::uint8_t>;

inline ImageView view_pixels(const Pixels& pixels) {
  if (pixels.ndim() < 2 || pixels.ndim() > 3 || pixels.size() > INT_MAX || pixels.size() == 0) {
    throw Error("Pixels must be [height, width] or [height, width, channels], under 2 GB.");
  }
  return {pixels.data(), static_cast<int>(pixels.shape(1)), static_cast<int>(pixels.shape(0)),
          pixels.ndim() == 3 ? static_cast<int>(pixels.shape(2)) : 1};
}

// Makes an image with the GIL released, and hands it to NumPy with no copy. Grey has two axes.
template <class Make>
Pixels make_pixels(Make make) {
  auto* image = new Image(unlocked(make));
  const py::capsule owner(image, [](void* owned) { delete static_cast<Image*>(owned); });
  std::vector<py::ssize_t> shape{image->height, image->width};
  if (image->channels > 1) shape.push_back(image->channels);
  return Pixels(shape, image->pixels.data(), owner);
}

}  // namespace sketchtex::python
