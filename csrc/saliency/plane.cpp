#include "saliency/plane.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "saliency/sampling.h"

namespace sketchtex::photo {
namespace {

constexpr double kWorkingArea = 400 * 300;

// Where an output pixel's centre falls between two inputs.
struct Between {
  std::uint32_t before, after;
  float share;

  Between(std::size_t i, std::size_t inputs, std::size_t outputs) {
    const double place = std::clamp((i + 0.5) * inputs / outputs - 0.5, 0.0, inputs - 1.0);
    before = static_cast<std::uint32_t>(place);
    share = static_cast<float>(place - before);
    after = before + (share > 0);
  }
};

// Calls blend(y, above, below, share) for each output row, with the input rows that it lies between
// already at the output's width, and times `gain`.
template <class Blend>
void bilinear(const Plane& plane, std::size_t width, std::size_t height, float gain, Blend blend) {
  std::vector<Between> columns;
  columns.reserve(width);
  for (std::size_t x = 0; x < width; ++x) columns.emplace_back(x, plane.columns(), width);
  Plane widened(2, width);
  std::size_t held[2] = {plane.rows(), plane.rows()};
  const auto row = [&](std::size_t y) {
    float* out = widened[y % 2];
    if (std::exchange(held[y % 2], y) == y) return out;
    const float* in = plane[y];
    for (std::size_t x = 0; x < width; ++x) {
      const auto [before, after, share] = columns[x];
      out[x] = gain * (in[before] + share * (in[after] - in[before]));
    }
    return out;
  };
  for (std::size_t y = 0; y < height; ++y) {
    const Between rows(y, plane.rows(), height);
    blend(y, row(rows.before), row(rows.after), rows.share);
  }
}

}  // namespace

Plane grey_plane(const ImageView& photo) {
  photo.require_opaque();
  const double zoom = std::sqrt(kWorkingArea / photo.width / photo.height);
  const auto side = [&](int n) {
    return static_cast<int>(std::clamp(zoom * n + 0.5, 30.0, 4000.0));
  };
  const int width = side(photo.width), height = side(photo.height);
  // Boxes would turn a small change of size into steps, so they only reduce by whole numbers.
  const int factor = std::max(1, static_cast<int>(1 / zoom + 0.3));
  const auto reduced = [&](int n, int wanted) { return std::clamp(n / factor, 1, 2 * wanted); };
  const int columns = reduced(photo.width, width), rows = reduced(photo.height, height);
  Plane grey(rows, columns);
  sample_boxes(photo, columns, rows, [&](int x, int y, float red, float green, float blue) {
    grey[y][x] = (0.299f * red + 0.587f * green + 0.114f * blue) * (1.0f / 255);
  });
  if (columns == width && rows == height) return grey;
  return resampled(grey, width, height);
}

Plane resampled(const Plane& plane, std::size_t width, std::size_t height) {
  Plane out(height, width);
  bilinear(plane, width, height, 1,
           [&](std::size_t y, const float* above, const float* below, float share) {
             for (std::size_t x = 0; x < width; ++x)
               out[y][x] = above[x] + share * (below[x] - above[x]);
           });
  return out;
}

Image to_image(const Plane& plane, int width, int height) {
  Image out(width, height, 1);
  bilinear(plane, width, height, 255,
           [&](std::size_t y, const float* above, const float* below, float share) {
             loops().blend_to_bytes(above, below, share, out.at(0, static_cast<int>(y)), width);
           });
  return out;
}

Taps box(int radius) { return Taps(2 * radius + 1, 1 / static_cast<float>(2 * radius + 1)); }

Taps gaussian(float sigma) {
  const int radius = static_cast<int>(3 * sigma + 0.5f);
  Taps taps;
  for (int t = -radius; t <= radius; ++t)
    taps.push_back(std::exp(-0.5f * static_cast<float>(t * t) / (sigma * sigma)));
  const float total = std::accumulate(taps.begin(), taps.end(), 0.0f);
  for (float& tap : taps) tap /= total;
  return taps;
}

void add_filtered(const Plane& plane, const Taps& across, const Taps& down, Plane& sum) {
  const auto mix = loops().mix_floats;
  const std::size_t stride = plane.stride(), margin = across.size() / 2;
  const std::ptrdiff_t radius = std::ssize(down) / 2, last = plane.rows() - 1;
  LineVector<float> padded(stride + 2 * round_up(margin, 2 * kLanes));
  float* line = &padded[round_up(margin, 2 * kLanes)];
  Taps folded;
  for (std::ptrdiff_t y = 0; y <= last; ++y) {
    // The weights of rows beyond an edge go to the row at that edge.
    const std::ptrdiff_t top = std::max<std::ptrdiff_t>(0, y - radius);
    const auto first = down.begin() + (top - y + radius);
    const auto end = first + (std::min(last, y + radius) - top + 1);
    folded.assign(first, end);
    folded.front() += std::accumulate(down.begin(), first, 0.0f);
    folded.back() += std::accumulate(end, down.end(), 0.0f);
    mix(plane[top], stride, folded.data(), folded.size(), 0, line, stride);
    std::fill_n(line - margin, margin, line[0]);
    std::fill_n(line + plane.columns(), margin, line[plane.columns() - 1]);
    mix(line - margin, 1, across.data(), across.size(), 1, sum[y], stride);
  }
}

Plane blurred(const Plane& plane, const Taps& taps) {
  Plane out(plane.rows(), plane.columns());
  add_filtered(plane, taps, taps, out);
  return out;
}

Plane guided_filter(const Plane& plane, const Plane& guide, int radius, float epsilon) {
  const auto mean = [&](const Plane& values) { return blurred(values, box(radius)); };
  const Plane mean_plane = mean(plane), mean_guide = mean(guide);
  const Plane slope = combined(
      [&](float p, float g, float pg, float gg) { return (pg - p * g) / (gg - g * g + epsilon); },
      mean_plane, mean_guide, mean(combined(std::multiplies(), plane, guide)),
      mean(combined(std::multiplies(), guide, guide)));
  const Plane offset =
      combined([](float p, float a, float g) { return p - a * g; }, mean_plane, slope, mean_guide);
  return combined([](float a, float g, float b) { return std::clamp(a * g + b, 0.0f, 1.0f); },
                  mean(slope), guide, mean(offset));
}

}  // namespace sketchtex::photo
