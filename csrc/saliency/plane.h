#pragma once

#include <vector>

#include "saliency/table.h"
#include "sketchtex/image.h"

namespace sketchtex::photo {

// One channel of a picture, [height, width]. Filters repeat its edges outwards.
using Plane = Table<float>;
// An odd number of weights, centred on the pixel.
using Taps = std::vector<float>;

// A plane of combine(a's value, each other plane's value).
template <class Combine, class... Planes>
Plane combined(Combine combine, Plane a, const Planes&... others) {
  float* values = a[0];
  for (std::size_t i = 0, n = a.rows() * a.stride(); i < n; ++i)
    values[i] = combine(values[i], others[0][i]...);
  return a;
}

// Brightness from 0 to 1, at the working size for which all filters are meant: the photo's shape,
// with the area of 400 x 300 pixels.
Plane grey_plane(const ImageView& photo);

// Bilinear.
Plane resampled(const Plane& plane, std::size_t width, std::size_t height);
// Likewise, and from 0..1 to grey levels.
Image to_image(const Plane& plane, int width, int height);

// Each sums to 1.
Taps box(int radius);
Taps gaussian(float sigma);
// Adds to `sum` the plane filtered both ways.
void add_filtered(const Plane& plane, const Taps& across, const Taps& down, Plane& sum);
Plane blurred(const Plane& plane, const Taps& taps);

// He, Sun and Tang (2010), clamped to 0..1.
Plane guided_filter(const Plane& plane, const Plane& guide, int radius, float epsilon);

}  // namespace sketchtex::photo
