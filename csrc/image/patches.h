#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sketchtex/image.h"

namespace sketchtex {

using Patch = std::vector<std::pair<int, int>>;

// Calls found(patch) for each 8-connected set of pixels of a plane at which belongs(value) holds.
template <class Belongs, class Found>
void for_each_patch(const ImageView& plane, Belongs belongs, Found found) {
  // The pixels still to visit, within a border of those that never are.
  Image open(plane.width + 2, plane.height + 2, 1);
  for (int y = 0; y < plane.height; ++y) {
    const std::uint8_t* row = plane.at(0, y);
    std::transform(row, row + plane.width, open.at(1, y + 1), belongs);
  }
  Patch patch;
  const auto visit = [&](int x, int y) {
    if (std::exchange(*open.at(x + 1, y + 1), 0)) patch.emplace_back(x, y);
  };
  const auto end = open.pixels.end();
  for (auto next = open.pixels.begin(); (next = std::find(next, end, 1)) != end; patch.clear()) {
    const auto at = static_cast<int>(next - open.pixels.begin());
    visit(at % open.width - 1, at / open.width - 1);
    for (std::size_t i = 0; i < patch.size(); ++i) {
      const auto [x, y] = patch[i];
      for (int n = 0; n < 9; ++n) visit(x + n % 3 - 1, y + n / 3 - 1);
    }
    found(patch);
  }
}

}  // namespace sketchtex
