#include "image/pen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "image/marked.h"

namespace sketchtex {
namespace {

// As a share of the page. Marks that are wider on average are fills.
constexpr float kWidestPen = 0.035f;

// Guo and Hall's thinning rule, for each set of neighbours clockwise from north. Bit p of an entry
// says that pass p may remove the pixel.
constexpr std::array<std::uint8_t, 256> kRemovable = [] {
  std::array<std::uint8_t, 256> table{};
  for (int set = 0; set < 256; ++set) {
    const auto on = [set](int i) { return (set >> i % 8 & 1) != 0; };
    int crossings = 0, before = 0, after = 0;
    for (int i = 0; i < 8; i += 2) {
      crossings += !on(i) && (on(i + 1) || on(i + 2));
      before += on(i + 7) || on(i);
      after += on(i) || on(i + 1);
    }
    const int neighbours = std::min(before, after);
    if (crossings != 1 || neighbours < 2 || neighbours > 3) continue;
    if (!((on(4) || on(5) || !on(7)) && on(6))) table[set] |= 1;
    if (!((on(0) || on(1) || !on(3)) && on(2))) table[set] |= 2;
  }
  return table;
}();

// `inked` lists the set pixels of `grid`, none on its border; it is left listing those that remain.
void thin(Image& grid, std::vector<int>& inked, int rounds) {
  const int w = grid.width;
  const std::array<int, 8> around{-w, -w + 1, 1, w + 1, w, w - 1, -1, -w - 1};
  std::uint8_t* cells = grid.pixels.data();
  std::vector<int> removed(inked.size());
  for (int pass = 0; pass < 2 * rounds; ++pass) {
    std::size_t kept = 0, gone = 0;
    for (std::size_t i = 0; i < inked.size(); ++i) {
      const int at = inked[i];
      int set = 0;
      for (int n = 0; n < 8; ++n) set |= cells[at + around[n]] << n;
      const bool removable = kRemovable[set] >> pass % 2 & 1;
      inked[kept] = removed[gone] = at;
      kept += !removable;
      gone += removable;
    }
    inked.resize(kept);
    for (std::size_t i = 0; i < gone; ++i) cells[removed[i]] = 0;
  }
}

}  // namespace

float stroke_length(const Image& mask) {
  int edges = 0;
  const std::vector<std::uint8_t>& cells = mask.pixels;
  for (std::size_t i = mask.width; i < cells.size(); ++i)
    edges += (cells[i] ^ cells[i - 1]) + (cells[i] ^ cells[i - mask.width]);
  // An outline at a random angle crosses 4 / pi pixel edges per unit of length.
  return static_cast<float>(edges) * std::numbers::pi_v<float> / 8;
}

Image redraw(const Image& mask, const SketchStyle& style) {
  const float radius = style.pen * kSupersampling / 2;
  const int reach = static_cast<int>(std::ceil(radius)), side = mask.width + 2 * reach;
  Image centre_lines(side, side, 1), cover(side, side, 1);
  std::vector<int> inked;
  for_each_marked(mask.view(), 1,
                  [&](int x, int y) { inked.push_back((y + reach) * side + x + reach); });
  for (const int at : inked) centre_lines.pixels[at] = 1;
  // Thinning takes strokes of the usual width down to their centre lines. Past the widest pen it
  // tapers off, so that there is no jump from a stroke to a band.
  const float usual = static_cast<float>(inked.size()) / std::max(1.0f, stroke_length(mask));
  const float widest = kWidestPen * static_cast<float>(mask.width);
  const float removed = std::min(usual, 3 * widest - 2 * usual);
  thin(centre_lines, inked, static_cast<int>(std::ceil(std::max(removed / 2 + 0.5f, radius))));

  std::vector<std::pair<int, std::uint8_t>> nib;
  for (int dy = -reach; dy <= reach; ++dy) {
    for (int dx = -reach; dx <= reach; ++dx) {
      const float share = std::min(
          radius + 0.5f - std::hypot(static_cast<float>(dx), static_cast<float>(dy)), 1.0f);
      if (share > 0) nib.emplace_back(dy * side + dx, static_cast<std::uint8_t>(255 * share));
    }
  }
  const std::uint8_t* lines = centre_lines.pixels.data();
  std::uint8_t* covered = cover.pixels.data();
  for (const int at : inked) {
    covered[at] = 255;
    if (lines[at - 1] && lines[at + 1] && lines[at - side] && lines[at + side]) continue;
    for (const auto& [offset, share] : nib)
      covered[at + offset] = std::max(covered[at + offset], share);
  }

  const int size = mask.width / kSupersampling;
  Image page(size, size, 3);
  std::array<std::uint8_t, 255 * kSupersampling * kSupersampling + 1> shades;
  for (int total = 0; total < std::ssize(shades); ++total) {
    shades[total] = static_cast<std::uint8_t>(style.paper - (style.paper - style.ink) * total /
                                                                (std::ssize(shades) - 1));
  }
  for (int y = 0; y < size; ++y) {
    const std::uint8_t* in = cover.at(reach, reach + y * kSupersampling);
    std::uint8_t* out = page.at(0, y);
    for (int x = 0; x < size; ++x, in += kSupersampling) {
      int total = 0;
      for (int s = 0; s < kSupersampling * kSupersampling; ++s)
        total += in[s / kSupersampling * side + s % kSupersampling];
      out = std::fill_n(out, 3, shades[total]);
    }
  }
  return page;
}

}  // namespace sketchtex
