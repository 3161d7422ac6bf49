#include "sketchtex/image.h"

#include <algorithm>
#include <cmath>

#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// Catmull-Rom.
double cubic(double x) {
  x = std::abs(x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

// For each output pixel along one axis, the weights of `count` inputs from first[i] on.
struct Taps {
  int count;
  std::vector<int> first;
  std::vector<float> weights;

  Taps(double from, double to, int inputs, int outputs) : first(outputs) {
    const double step = (to - from) / outputs, spread = std::max(1.0, step);
    count = std::min(inputs, static_cast<int>(std::ceil(4 * spread)));
    weights.resize(static_cast<std::size_t>(outputs) * count);
    for (int i = 0; i < outputs; ++i) {
      const double centre = from + (i + 0.5) * step;
      first[i] =
          std::clamp(static_cast<int>(std::floor(centre - 2 * spread + 0.5)), 0, inputs - count);
      float* own = &weights[static_cast<std::size_t>(i) * count];
      float total = 0;
      for (int t = 0; t < count; ++t)
        total += own[t] = static_cast<float>(cubic((first[i] + t + 0.5 - centre) / spread));
      for (int t = 0; t < count; ++t) own[t] /= total;
    }
  }
};

// kCount is the taps' count, if it is known in advance.
template <int kChannels, int kCount = 0>
void resample_row(const float* row, const Taps& taps, std::uint8_t* __restrict out) {
  const float* weights = taps.weights.data();
  const int count = kCount ? kCount : taps.count, start = taps.first[0];
  for (const int first : taps.first) {
    const float* in = row + (first - start) * kChannels;
    float sums[kChannels] = {};
    for (int t = 0; t < count; ++t, ++weights) {
      for (int c = 0; c < kChannels; ++c) sums[c] += *weights * in[t * kChannels + c];
    }
    for (const float sum : sums)
      *out++ = static_cast<std::uint8_t>(std::clamp(static_cast<int>(sum + 0.5f), 0, 255));
  }
}

}  // namespace

void ImageView::require_opaque() const {
  if (!pixels || width < 1 || height < 1 || (channels != 1 && channels != 3)) {
    throw Error("An image needs at least one pixel, in grey or RGB.");
  }
}

Image flatten(const ImageView& rgba) {
  if (rgba.channels != 4) throw Error("Only RGBA pixels can be flattened.");
  ImageView{rgba.pixels, rgba.width, rgba.height, 1}.require_opaque();
  const std::size_t count = static_cast<std::size_t>(rgba.width) * rgba.height;
  // How much would show against each background.
  std::uint64_t on_white = 0, on_black = 0, clear = 0;
  for (const std::uint8_t* p = rgba.pixels; p < rgba.pixels + 4 * count; p += 4) {
    on_white += p[3] * (255 - std::min({p[0], p[1], p[2]}));
    on_black += p[3] * std::max({p[0], p[1], p[2]});
    clear += p[3] < 128;
  }
  const int paper = 2 * clear > count && 8 * on_white < on_black ? 0 : 255;
  Image flat(rgba.width, rgba.height, 3);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* p = rgba.pixels + 4 * i;
    for (std::size_t c = 0; c < 3; ++c) {
      flat.pixels[3 * i + c] =
          static_cast<std::uint8_t>((p[c] * p[3] + paper * (255 - p[3]) + 127) / 255);
    }
  }
  return flat;
}

Region centre_square(int width, int height) {
  const double side = std::min(width, height);
  return {(width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2};
}

Image resize(const ImageView& image, const Region& region, int width, int height) {
  image.require_opaque();
  if (width < 1 || height < 1 ||
      !(region.left >= 0 && region.left < region.right && region.right <= image.width + 0.01 &&
        region.top >= 0 && region.top < region.bottom && region.bottom <= image.height + 0.01)) {
    throw Error("A region must lie within its image, and have an area.");
  }
  const Taps across(region.left, region.right, image.width, width);
  const Taps down(region.top, region.bottom, image.height, height);
  Image out(width, height, image.channels);
  const auto resample = image.channels == 3 ? resample_row<3>
                        : across.count == 4 ? resample_row<1, 4>
                                            : resample_row<1>;
  // Down the columns first: that pass runs along whole rows, so it vectorises.
  std::vector<float> row(
      static_cast<std::size_t>(across.first.back() + across.count - across.first[0]) *
      image.channels);
  for (int y = 0; y < height; ++y) {
    std::ranges::fill(row, 0.0f);
    for (int t = 0; t < down.count; ++t) {
      const float weight = down.weights[static_cast<std::size_t>(y) * down.count + t];
      const std::uint8_t* __restrict in = image.at(across.first[0], down.first[y] + t);
      float* __restrict sums = row.data();
      for (std::size_t i = 0, n = row.size(); i < n; ++i) sums[i] += weight * in[i];
    }
    resample(row.data(), across, out.at(0, y));
  }
  return out;
}

Image encoder_input(const ImageView& image, const Region& region, int size) {
  Image small = resize(image, region, size, size);
  if (small.channels == 3) return small;
  Image rgb(size, size, 3);
  for (std::size_t i = 0; i < small.pixels.size(); ++i)
    std::fill_n(&rgb.pixels[3 * i], 3, small.pixels[i]);
  return rgb;
}

}  // namespace sketchtex
