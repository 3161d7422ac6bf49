#include "image/bounds.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace sketchtex {
namespace {

// The first index of a profile of ink. The wider the gap after a speck, the more ink it may hold.
int first_inked(const std::vector<int>& profile) {
  const int size = static_cast<int>(profile.size());
  const int total = std::accumulate(profile.begin(), profile.end(), 0);
  int first = size;
  for (int i = 0, passed = 0, gap = size; i < size && passed <= total / 20; ++i) {
    if (profile[i] > 0 && (gap > size / 2 || (gap > size / 12 && passed <= total / 200))) first = i;
    gap = profile[i] > 0 ? 0 : gap + 1;
    passed += profile[i];
  }
  return first;
}

// The inked share of a rectangle's left, top, right and bottom edge.
std::array<float, 4> inked_edges(const ImageView& darkness, const Rect& rect, int threshold) {
  std::array<int, 4> inked{};
  for (int y = rect.top; y < rect.bottom; ++y) {
    inked[0] += *darkness.at(rect.left, y) >= threshold;
    inked[2] += *darkness.at(rect.right - 1, y) >= threshold;
  }
  for (int x = rect.left; x < rect.right; ++x) {
    inked[1] += *darkness.at(x, rect.top) >= threshold;
    inked[3] += *darkness.at(x, rect.bottom - 1) >= threshold;
  }
  std::array<float, 4> shares;
  for (std::size_t i = 0; i < 4; ++i)
    shares[i] =
        static_cast<float>(inked[i]) / static_cast<float>(i % 2 ? rect.width() : rect.height());
  return shares;
}

}  // namespace

Rect ink_bounds(const ImageView& darkness, int threshold) {
  std::vector<int> columns(darkness.width), rows(darkness.height);
  for (int y = 0; y < darkness.height; ++y) {
    const std::uint8_t* __restrict row = darkness.at(0, y);
    int total = 0;
    for (int x = 0; x < darkness.width; ++x) {
      columns[x] += row[x] >= threshold;
      total += row[x] >= threshold;
    }
    rows[y] = total;
  }
  return {first_inked(columns), first_inked(rows),
          darkness.width - first_inked({columns.rbegin(), columns.rend()}),
          darkness.height - first_inked({rows.rbegin(), rows.rend()})};
}

std::optional<Rect> inside_surroundings(const ImageView& darkness, int threshold) {
  Rect rect{0, 0, darkness.width, darkness.height};
  if (std::ranges::max(inked_edges(darkness, rect, threshold)) < 0.9f) return {};
  // Peel off the most inked edge until all are clean. A pattern that fills the page never is.
  while (2 * rect.width() > darkness.width && 2 * rect.height() > darkness.height) {
    const auto shares = inked_edges(darkness, rect, threshold);
    const auto worst = std::ranges::max_element(shares);
    if (*worst == 0) return rect;
    const auto side = worst - shares.begin();
    *std::array{&rect.left, &rect.top, &rect.right, &rect.bottom}[side] += side < 2 ? 1 : -1;
  }
  return {};
}

}  // namespace sketchtex
