#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sketchtex {

// Packed 8-bit pixels, [height, width, channels]: grey, RGB, or RGBA with straight alpha.
struct ImageView {
  const std::uint8_t* pixels = nullptr;
  int width = 0, height = 0, channels = 0;

  const std::uint8_t* at(int x, int y) const {
    return pixels + (static_cast<std::ptrdiff_t>(y) * width + x) * channels;
  }
  // Throws unless it has pixels, and is grey or RGB.
  void require_opaque() const;
};

struct Image {
  int width = 0, height = 0, channels = 0;
  std::vector<std::uint8_t> pixels;

  Image() = default;
  Image(int w, int h, int c, std::uint8_t fill = 0)
      : width(w), height(h), channels(c), pixels(static_cast<std::size_t>(w) * h * c, fill) {}

  std::uint8_t* at(int x, int y) {
    return pixels.data() + (static_cast<std::ptrdiff_t>(y) * width + x) * channels;
  }
  ImageView view() const { return {pixels.data(), width, height, channels}; }
};

// In pixels; edges may be fractional.
struct Region {
  double left, top, right, bottom;
};

// RGBA to RGB, over white; or over black, if what is drawn is so light that white would hide it.
Image flatten(const ImageView& rgba);

// The largest square at the centre.
Region centre_square(int width, int height);

// Antialiased bicubic resampling of a region.
Image resize(const ImageView& image, const Region& region, int width, int height);

// A region as an encoder takes it: RGB, `size` pixels square.
Image encoder_input(const ImageView& image, const Region& region, int size);

}  // namespace sketchtex
