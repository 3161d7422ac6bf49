#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "saliency/loops.h"
#include "sketchtex/image.h"

namespace sketchtex::photo {

// The first input that output i of `outputs` covers, and how many; at least one.
inline std::pair<int, int> covered(int i, int inputs, int outputs) {
  const auto edge = [&](int n) {
    return static_cast<int>((std::int64_t{2} * n * inputs + outputs) / (2 * outputs));
  };
  const int first = edge(i), end = edge(i + 1);
  return first < end ? std::pair(first, end - first)
                     : std::pair(static_cast<int>((i + 0.5) * inputs / outputs), 1);
}

template <int kChannels, class Take>
void sample_channels(const ImageView& photo, int width, int height, Take take) {
  if (width == photo.width && height == photo.height) {
    for (int y = 0; y < height; ++y) {
      const std::uint8_t* p = photo.at(0, y);
      for (int x = 0; x < width; ++x, p += kChannels)
        take(x, y, 1.0f * p[0], 1.0f * p[1 % kChannels], 1.0f * p[2 % kChannels]);
    }
    return;
  }
  struct Box {
    int left, count;
    float share;
  };
  std::vector<Box> boxes;
  for (int x = 0; x < width; ++x) {
    const auto [left, count] = covered(x, photo.width, width);
    boxes.push_back({left, count, 1 / static_cast<float>(count)});
  }
  std::vector<std::uint32_t> sums(static_cast<std::size_t>(photo.width) * kChannels);
  for (int y = 0; y < height; ++y) {
    const auto [top, rows] = covered(y, photo.height, height);
    loops().add_rows(photo.at(0, top), rows, sums.size(), sums.data());
    const float row_share = 1 / static_cast<float>(rows);
    for (int x = 0; x < width; ++x) {
      const Box box = boxes[x];
      const std::uint32_t* in = sums.data() + std::ptrdiff_t{box.left} * kChannels;
      std::int64_t total[kChannels] = {};
      for (const std::uint32_t* end = in + box.count * kChannels; in != end;) {
        for (int c = 0; c < kChannels; ++c) total[c] += *in++;
      }
      const auto mean = [&](int c) {
        return static_cast<float>(total[c % kChannels]) * (box.share * row_share);
      };
      take(x, y, mean(0), mean(1), mean(2));
    }
  }
}

// Lays a grid over a photo, and calls take(x, y, red, green, blue) with the mean of the whole
// pixels in each box. It reads each byte once, where `resize` filters it four times.
template <class Take>
void sample_boxes(const ImageView& photo, int width, int height, Take take) {
  if (photo.channels == 1) {
    sample_channels<1>(photo, width, height, take);
  } else {
    sample_channels<3>(photo, width, height, take);
  }
}

}  // namespace sketchtex::photo
