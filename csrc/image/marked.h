#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "sketchtex/image.h"

namespace sketchtex {

// Calls found(x, y), row by row, for each pixel of a plane that is at least `least`. Most of a
// drawing is bare, and is passed over many pixels at a time.
template <class Found>
void for_each_marked(const ImageView& plane, int least, Found found) {
  constexpr int kRun = 16;
  const auto level = static_cast<std::uint8_t>(least);
  for (int y = 0; y < plane.height; ++y) {
    const std::uint8_t* row = plane.at(0, y);
    int x = 0;
    for (; x + kRun <= plane.width; x += kRun) {
      std::uint8_t marked[kRun];
      for (int i = 0; i < kRun; ++i) marked[i] = row[x + i] >= level;
      std::uint64_t halves[2];
      std::memcpy(halves, marked, kRun);
      // Gathers the low bit of each of eight bytes.
      const auto bits = [](std::uint64_t bytes) { return bytes * 0x0102040810204080 >> 56; };
      for (auto left = bits(halves[0]) | bits(halves[1]) << 8; left != 0; left &= left - 1)
        found(x + std::countr_zero(left), y);
    }
    for (; x < plane.width; ++x) {
      if (row[x] >= level) found(x, y);
    }
  }
}

}  // namespace sketchtex
