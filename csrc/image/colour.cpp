#include "sketchtex/colour.h"

#include <algorithm>
#include <cmath>

#include "image/lab.h"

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

const float* linear_light() {
  static const auto table = [] {
    std::array<float, 256> light;
    for (std::size_t i = 0; i < light.size(); ++i) {
      const double v = static_cast<double>(i) / 255;
      light[i] = static_cast<float>(v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4));
    }
    return light;
  }();
  return table.data();
}

Lab to_lab(std::uint8_t red, std::uint8_t green, std::uint8_t blue) {
  const float* light = linear_light();
  Lab lab{light[red], light[green], light[blue]};
  light_to_lab(lab[0], lab[1], lab[2]);
  return lab;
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
