#include "image/paper.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "image/histogram.h"

namespace sketchtex {
namespace {

constexpr int kCellsAlong = 24;
// A darker cell is ink or table, not paper in shadow.
constexpr float kDeepestShadow = 0.4f;

// One channel's quantile in each cell of a coarse grid.
Image cell_quantiles(const ImageView& picture, int channel, double share) {
  constexpr int kSamples = 7;
  const int cell = std::max(8, std::max(picture.width, picture.height) / kCellsAlong);
  Image cells(std::max(1, picture.width / cell), std::max(1, picture.height / cell), 1);
  const auto spaced = [](int count, int extent) {
    std::vector<int> places(count);
    for (int i = 0; i < count; ++i) places[i] = i * extent / count;
    return places;
  };
  const auto xs = spaced(cells.width * kSamples, picture.width),
             ys = spaced(cells.height * kSamples, picture.height);
  const auto below = static_cast<int>(share * kSamples * kSamples);
  std::array<std::uint8_t, 64> samples;
  samples.fill(255);
  for (int row = 0; row < cells.height; ++row) {
    for (int column = 0; column < cells.width; ++column) {
      for (int s = 0; s < kSamples * kSamples; ++s) {
        samples[s] = picture.at(xs[column * kSamples + s % kSamples],
                                ys[row * kSamples + s / kSamples])[channel];
      }
      // By bisection, since counting vectorises and has no branches to mispredict.
      std::uint8_t level = 0;
      for (int bit = 128; bit > 0; bit /= 2) {
        const auto tried = static_cast<std::uint8_t>(level + bit);
        std::uint8_t darker = 0;
        for (const std::uint8_t sample : samples) darker += sample < tried;
        level = darker <= below ? tried : level;
      }
      *cells.at(column, row) = level;
    }
  }
  return cells;
}

// Ink is the minority that departs from its surroundings. Where fills make that unclear, the
// border decides.
bool has_light_ink(const ImageView& picture) {
  const int green = picture.channels / 2;
  Histogram border;
  for (int x = 0; x < picture.width; ++x) {
    for (const int y : {0, picture.height - 1}) border.add(picture.at(x, y)[green]);
  }
  for (int y = 0; y < picture.height; ++y) {
    for (const int x : {0, picture.width - 1}) border.add(picture.at(x, y)[green]);
  }
  if (border.quantile(0.25) > 200) return false;
  const Histogram whole(cell_quantiles(picture, green, 0.5).pixels);
  // Strokes may run along much of the border, so a page that is dark nearly all over counts too.
  const bool dark_ground =
      border.quantile(0.75) < 100 || (border.quantile(0.25) < 100 && whole.quantile(0.8) < 100);
  if (!dark_ground && border.quantile(0.75) > 200) return false;
  // A pale sheet on a darker table.
  if (border.quantile(0.5) > 20 && whole.quantile(0.6) > border.quantile(0.75) + 60) return false;

  double lighter = 0, darker = 0;
  for (int c = 0; c < picture.channels; ++c) {
    const Image medians = cell_quantiles(picture, c, 0.5);
    std::vector<int> columns(picture.width);
    for (int x = 0; x < picture.width; ++x) columns[x] = x * medians.width / picture.width;
    for (int y = 0; y < picture.height; y += 3) {
      const std::uint8_t* usual = medians.view().at(0, y * medians.height / picture.height);
      std::int64_t up = 0, down = 0;
      for (int x = 0; x < picture.width; ++x) {
        const int step = picture.at(x, y)[c] - usual[columns[x]], cube = step * step * step;
        up += std::max(cube, 0);
        down += std::max(-cube, 0);
      }
      lighter += static_cast<double>(up);
      darker += static_cast<double>(down);
    }
  }
  return dark_ground ? 3 * lighter >= darker : lighter > 4 * darker;
}

// The largest or smallest of each 3 x 3 neighbourhood. The largest adds a border of one cell, and
// the smallest takes it off again, so that together they leave a slope as it is.
Image extreme_nearby(const Image& cells, bool largest) {
  const int border = largest ? 1 : -1;
  Image out(cells.width + 2 * border, cells.height + 2 * border, 1, largest ? 0 : 255);
  for (int y = 0; y < out.height; ++y) {
    for (int x = 0; x < out.width; ++x) {
      for (int n = 0; n < 9; ++n) {
        const std::uint8_t other =
            *cells.view().at(std::clamp(x - border + n % 3 - 1, 0, cells.width - 1),
                             std::clamp(y - border + n / 3 - 1, 0, cells.height - 1));
        if ((other > *out.at(x, y)) == largest) *out.at(x, y) = other;
      }
    }
  }
  return out;
}

// The mean size of the second difference along rows and columns.
float curvature(const ImageView& cells) {
  int total = 0, count = 0;
  for (int y = 1; y + 1 < cells.height; ++y) {
    for (int x = 1; x + 1 < cells.width; ++x, count += 2) {
      total += std::abs(*cells.at(x - 1, y) + *cells.at(x + 1, y) - 2 * *cells.at(x, y));
      total += std::abs(*cells.at(x, y - 1) + *cells.at(x, y + 1) - 2 * *cells.at(x, y));
    }
  }
  return static_cast<float>(total) / static_cast<float>(std::max(count, 1));
}

}  // namespace

Page remove_paper(Image picture) {
  if (has_light_ink(picture.view())) {
    for (std::uint8_t& value : picture.pixels) value = static_cast<std::uint8_t>(255 - value);
  }
  Page page{Image(picture.width, picture.height, 1)};
  std::vector<Image> channel_cells;
  std::vector<Histogram> channel_levels;
  int palest = 0, deepest = 255;
  for (int c = 0; c < picture.channels; ++c) {
    channel_cells.push_back(cell_quantiles(picture.view(), c, 0.8));
    channel_levels.emplace_back(channel_cells[c].pixels);
    palest = std::max(palest, channel_levels[c].quantile(0.6));
    deepest = std::min(deepest, channel_levels[c].quantile(0.6));
  }
  for (int c = 0; c < picture.channels; ++c) {
    Image& cells = channel_cells[c];
    const Histogram& levels = channel_levels[c];
    const int paper = levels.quantile(0.95);
    // Ink cannot show in a channel that coloured paper has already darkened.
    if (5 * levels.quantile(0.6) < 3 * palest) continue;

    // A canvas or a clean scan is one level wherever it is bare, so anything darker is ink.
    Image surface;
    if (levels.count(std::max(paper - 1, 0)) > (paper == 255 ? 0.35 : 0.6) * levels.count()) {
      surface = Image(picture.width, picture.height, 1, static_cast<std::uint8_t>(paper));
    } else {
      cells = extreme_nearby(extreme_nearby(cells, true), false);
      page.blotchiness = std::max(page.blotchiness, curvature(cells.view()));
      for (std::uint8_t& level : cells.pixels) {
        if (level < kDeepestShadow * static_cast<float>(paper))
          level = static_cast<std::uint8_t>(paper);
      }
      surface = resize(cells.view(), {0, 0, 1.0 * cells.width, 1.0 * cells.height}, picture.width,
                       picture.height);
    }
    // Dark paper holds mostly noise, so its gain is limited.
    const std::uint8_t* __restrict bare = surface.pixels.data();
    const std::uint8_t* __restrict seen = picture.pixels.data() + c;
    std::uint8_t* __restrict darkness = page.darkness.pixels.data();
    const auto divide_out = [&](auto stride) {
      for (std::size_t i = 0, n = surface.pixels.size(); i < n; ++i) {
        const float lost = static_cast<float>(bare[i] - seen[i * stride]) * 255 /
                           static_cast<float>(std::max<int>(bare[i], 96));
        darkness[i] = static_cast<std::uint8_t>(std::max<int>(darkness[i], static_cast<int>(lost)));
      }
    };
    if (picture.channels == 1) {
      divide_out(std::integral_constant<std::size_t, 1>());
    } else {
      divide_out(std::integral_constant<std::size_t, 3>());
    }
  }
  page.tint = palest - deepest;
  return page;
}

}  // namespace sketchtex
