#include "sketchtex/colour.h"

#include <algorithm>
#include <cmath>

namespace sketchtex {
namespace {

using Lab = std::array<float, 3>;
using Histogram = std::array<float, kColourBins>;

constexpr int kLevels = 16;    // of each of red, green and blue, in the table of memberships
constexpr float kSpread = 13;  // in Lab units
// Shading changes lightness more than it changes what people call the colour.
constexpr float kLightnessWeight = 0.6f;

// How much each coarse sRGB colour belongs to each bin. Bins lie on a 4 x 4 x 4 sRGB grid.
std::vector<Histogram> make_memberships() {
  const auto grid_colour = [](int i, int levels) {
    const auto level = [&](int n) {
      return static_cast<std::uint8_t>(n % levels * 255 / (levels - 1));
    };
    return to_lab(level(i / levels / levels), level(i / levels), level(i));
  };
  std::array<Lab, kColourBins> bins;
  for (std::size_t b = 0; b < kColourBins; ++b) bins[b] = grid_colour(static_cast<int>(b), 4);
  std::vector<Histogram> table(kLevels * kLevels * kLevels);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const Lab lab = grid_colour(static_cast<int>(i), kLevels);
    float total = 0;
    for (std::size_t b = 0; b < kColourBins; ++b) {
      const float dl = kLightnessWeight * (lab[0] - bins[b][0]), da = lab[1] - bins[b][1],
                  db = lab[2] - bins[b][2];
      const float exponent = (dl * dl + da * da + db * db) / (2 * kSpread * kSpread);
      total += table[i][b] = exponent < 20 ? std::exp(-exponent) : 0;
    }
    for (float& share : table[i]) share /= total;
  }
  return table;
}

}  // namespace

Lab to_lab(std::uint8_t red, std::uint8_t green, std::uint8_t blue) {
  static const auto linear = [] {
    std::array<float, 256> table;
    for (std::size_t i = 0; i < table.size(); ++i) {
      const double v = static_cast<double>(i) / 255;
      table[i] = static_cast<float>(v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4));
    }
    return table;
  }();
  const auto compress = [](float t) {
    return t > 0.008856f ? std::cbrt(t) : 7.787f * t + 16.0f / 116;
  };
  const float r = linear[red], g = linear[green], b = linear[blue];
  const float x = compress((0.412453f * r + 0.357580f * g + 0.180423f * b) / 0.95047f);
  const float y = compress(0.212671f * r + 0.715160f * g + 0.072169f * b);
  const float z = compress((0.019334f * r + 0.119193f * g + 0.950227f * b) / 1.08883f);
  return {116 * y - 16, 500 * (x - y), 200 * (y - z)};
}

Histogram colour_signature(const ImageView& image) {
  image.require_opaque();
  static const std::vector<Histogram> memberships = make_memberships();
  // Samples follow an irrational lattice, which no stripe or check lines up with.
  constexpr int kSamples = 1024;
  Histogram histogram{};
  for (int s = 0; s < kSamples; ++s) {
    const double across = (s + 0.5) / kSamples,
                 down = s * 0.6180339887 - std::floor(s * 0.6180339887);
    const std::uint8_t* p =
        image.at(static_cast<int>(across * image.width), static_cast<int>(down * image.height));
    int cell = 0;
    for (int c = 0; c < 3; ++c) cell = cell * kLevels + (p[c % image.channels] + 8) / 17;
    for (std::size_t b = 0; b < kColourBins; ++b) histogram[b] += memberships[cell][b];
  }
  for (float& share : histogram) share = std::sqrt(share / kSamples);
  return histogram;
}

}  // namespace sketchtex
