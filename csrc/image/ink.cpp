#include "image/ink.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "image/bounds.h"
#include "image/histogram.h"
#include "image/paper.h"
#include "image/patches.h"

namespace sketchtex {
namespace {

// Larger pictures are averaged down to this first. A 1 px line then fades but stays measurable.
constexpr int kWorkingSide = 1024;
// The faintest ink, as a share of 255.
constexpr int kFaintest = 10;

int shrink_factor(const Rect& rect) {
  return (std::max(rect.width(), rect.height()) + kWorkingSide - 1) / kWorkingSide;
}

// Crops, and averages squares of `factor` pixels. An RGB picture with no colour becomes grey.
Image crop_and_shrink(const ImageView& image, const Rect& rect, int factor) {
  const int channels = image.channels;
  Image out((rect.width() + factor - 1) / factor, (rect.height() + factor - 1) / factor, channels);
  std::vector<std::uint32_t> sums(static_cast<std::size_t>(rect.width()) * channels);
  for (int y = 0; y < out.height; ++y) {
    const int top = rect.top + y * factor, rows = std::min(factor, rect.bottom - top);
    if (factor == 1) {
      std::copy_n(image.at(rect.left, top), sums.size(), out.at(0, y));
      continue;
    }
    std::ranges::fill(sums, 0);
    for (int r = 0; r < rows; ++r) {
      std::transform(sums.begin(), sums.end(), image.at(rect.left, top + r), sums.begin(),
                     std::plus());
    }
    for (int x = 0; x < out.width; ++x) {
      const int columns = std::min(factor, rect.width() - x * factor);
      for (int c = 0; c < channels; ++c) {
        std::uint64_t sum = 0;
        for (int i = 0; i < columns; ++i)
          sum += sums[static_cast<std::size_t>(x * factor + i) * channels + c];
        out.at(x, y)[c] = static_cast<std::uint8_t>(
            static_cast<float>(sum) / static_cast<float>(rows) / static_cast<float>(columns) +
            0.5f);
      }
    }
  }
  if (channels == 1) return out;
  Image grey(out.width, out.height, 1);
  for (std::size_t i = 0; i < grey.pixels.size(); ++i) {
    const std::uint8_t* p = &out.pixels[3 * i];
    if (p[0] != p[1] || p[1] != p[2]) return out;
    grey.pixels[i] = p[0];
  }
  return grey;
}

// The paper's grain, as a standard deviation, from the usual step between pixels two apart.
float grain_of(const ImageView& darkness) {
  Histogram steps;
  for (int y = 0; y < darkness.height; y += 3) {
    for (int x = 2; x < darkness.width; x += 3)
      steps.add(std::abs(*darkness.at(x, y) - *darkness.at(x - 2, y)));
  }
  return steps.count() == 0 ? 0 : 1.2f * static_cast<float>(steps.quantile(0.5));
}

// A 1-2-1 blur each way.
void smooth(Image& plane) {
  for (const std::size_t step : {std::size_t{1}, static_cast<std::size_t>(plane.width)}) {
    const std::vector<std::uint8_t> in = plane.pixels;
    for (std::size_t i = step; i + step < in.size(); ++i) {
      plane.pixels[i] =
          static_cast<std::uint8_t>((in[i - step] + 2 * in[i] + in[i + step] + 2) / 4);
    }
  }
}

// Erases each patch of ink that is both small and faint.
void erase_grain(Image& darkness, int threshold, int firm) {
  const std::size_t smallest = 8 + darkness.pixels.size() / 20000;
  const auto inked = [threshold](std::uint8_t value) { return value >= threshold; };
  for_each_patch(darkness.view(), inked, [&](const Patch& patch) {
    const auto is_firm = [&](const auto& at) { return *darkness.at(at.first, at.second) >= firm; };
    if (patch.size() >= smallest || std::ranges::any_of(patch, is_firm)) return;
    for (const auto& [x, y] : patch) *darkness.at(x, y) = 0;
  });
}

// A drawing is bare paper, thin marks and even fills. A photograph has broad half-tones.
bool looks_drawn(const Page& page, float grain, int faintest, int peak) {
  const ImageView darkness = page.darkness.view();
  const int reach = 1 + std::max(darkness.width, darkness.height) / 100;
  const int marked = std::max(faintest, peak / 10);
  double samples = 0, bare = 0, half_tones = 0, firm = 0, modelled = 0;
  for (int y = reach; y < darkness.height - reach; y += 2) {
    for (int x = reach; x < darkness.width - reach; x += 2, ++samples) {
      const int here = *darkness.at(x, y);
      if (here < marked) {
        ++bare;
        continue;
      }
      const auto [least, most] =
          std::minmax({here, +*darkness.at(x - reach, y), +*darkness.at(x + reach, y),
                       +*darkness.at(x, y - reach), +*darkness.at(x, y + reach)});
      half_tones += least >= marked && 4 * most < 3 * peak && most > least;
      firm += 3 * here >= peak;
      modelled += 3 * least >= peak && 6 * (most - least) > peak;
    }
  }
  // The more of the page is covered, the plainer its paper and the purer its tones must be.
  const double covered = 1 - bare / std::max(samples, 1.0);
  // Smooth, neutral and nearly bare paper may still have a shadow's edge across it.
  const bool sheet = covered < 0.15 && grain < 4 && page.tint < 30;
  const bool airy = covered < 0.25;
  const bool plain_paper = page.blotchiness < (sheet  ? 10
                                               : airy ? 4
                                                      : 2.5) &&
                           grain < std::min(14.0f, 0.11f * static_cast<float>(peak)) &&
                           (page.tint < 70 || grain < 3);
  const double most_half_tones = sheet ? 0.3 : airy ? 0.14 : 0.02;
  // A solid thing with light and shade on it is an object on a plain ground.
  if (airy && modelled > 0.33 * firm) return false;
  return plain_paper && (samples == 0 || covered <= 0.75) &&
         half_tones <= most_half_tones * (samples - bare);
}

// The darkness of what runs out to the page's margins, such as ruling; 0 if they are bare.
int margin_level(const ImageView& darkness, int faintest) {
  const int across = 1 + darkness.width / 30, down = 1 + darkness.height / 30;
  Histogram levels;
  for (int y = 0; y < darkness.height; ++y) {
    const bool whole_row = y < down || y >= darkness.height - down;
    for (int x = 0; x < darkness.width; ++x) {
      if (x == across && !whole_row) x = std::max(x, darkness.width - across);
      levels.add(*darkness.at(x, y));
    }
  }
  return levels.count(faintest) > 0.01 * levels.count() ? levels.quantile(0.995, faintest) : 0;
}

// `looks` is how many more times it may start again on a part of `rect`.
Ink find_within(const ImageView& image, const Rect& rect, int looks) {
  const int factor = shrink_factor(rect);
  const auto in_image = [&](const Rect& part, int margin) {
    return Rect{rect.left + std::max(part.left - margin, 0) * factor,
                rect.top + std::max(part.top - margin, 0) * factor,
                std::min(rect.left + (part.right + margin) * factor, rect.right),
                std::min(rect.top + (part.bottom + margin) * factor, rect.bottom)};
  };
  Page page = remove_paper(crop_and_shrink(image, rect, factor));
  Image& darkness = page.darkness;
  const float grain = grain_of(darkness.view());
  if (grain > 2) smooth(darkness);
  const Histogram levels(darkness.pixels);
  int faintest = std::min(128, kFaintest + static_cast<int>(2.5f * grain));
  int peak = levels.quantile(0.95, faintest);
  // Ruling is paler than the ink, and reaches margins that the ink does not.
  const int ruling = margin_level(darkness.view(), faintest);
  const bool ruled = ruling > 0 && 10 * ruling < 7 * levels.quantile(0.99, faintest);
  if (ruled) peak = levels.quantile(0.95, ruling + (levels.quantile(0.99, faintest) - ruling) / 3);
  Ink ink;
  ink.threshold =
      std::clamp(static_cast<int>(0.35f * static_cast<float>(peak) + grain), faintest, 200);
  if (ruled) ink.threshold = std::max(ink.threshold, ruling + (peak - ruling) / 4);
  if (grain > 0) erase_grain(darkness, ink.threshold, std::max(2 * faintest, 2 * peak / 3));

  if (const auto sheet = inside_surroundings(darkness.view(), ink.threshold); sheet && looks > 1) {
    Ink inner = find_within(image, in_image(*sheet, 0), 1);
    if (!inner.darkness.pixels.empty()) return inner;
  }
  const Rect box = ink_bounds(darkness.view(), ink.threshold);
  if (box.width() <= 0 || box.height() <= 0) {
    // A plain coloured swatch is a photo query; plain paper is a blank sketch.
    ink.looks_drawn = page.tint < 40 && page.blotchiness < 4 && grain < 8;
    return ink;
  }
  // On even paper, the ruling is no half-tone.
  if (ruled && page.blotchiness < 1.5f) faintest = std::max(faintest, ruling + 5);
  ink.looks_drawn = looks_drawn(page, grain, faintest, peak);

  // A small drawing on a large page deserves a closer look.
  const Rect around = in_image(box, 2 + std::max(box.width(), box.height()) / 4);
  if (looks > 0 && shrink_factor(around) < factor) {
    Ink closer = find_within(image, around, 0);
    if (!closer.darkness.pixels.empty()) return closer;
  }
  ink.darkness = crop_and_shrink(darkness.view(), box, 1);
  return ink;
}

}  // namespace

Ink find_ink(const ImageView& image) {
  image.require_opaque();
  return find_within(image, {0, 0, image.width, image.height}, 2);
}

}  // namespace sketchtex
