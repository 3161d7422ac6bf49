#include "saliency/edges.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "saliency/stages.h"

namespace sketchtex::photo {
namespace {

// Lengths are in working pixels.
constexpr int kOrientations = 8;
constexpr float kWavelength = 8, kGaborSigma = 2;
constexpr float kCannySigma = 2, kDetailSigma = 1.3f;
// The subject reaches this far beyond the map's outline, which is only as exact as a superpixel's.
constexpr int kGateRadius = 5;
// Below this saliency, nothing of the photo is drawn.
constexpr float kBackground = 0.03f;
// The two kinds of edge: a step of 1 in the map, and one of a standard deviation within the
// subject.
constexpr float kOutlineGain = 0.2f, kDetailGain = 0.25f;
// Keeps the grain of an evenly lit subject from being drawn.
constexpr float kLeastDeviation = 0.05f;
// An edge among many others is texture. It counts half once their mean magnitude reaches kCrowded.
constexpr int kSurroundRadius = 13;
constexpr float kCrowded = 0.2f;

struct Gradient {
  float x, y;
};

// At a pixel that is not on the plane's border.
inline Gradient sobel(const float* at, std::ptrdiff_t stride) {
  const float *up = at - stride, *down = at + stride;
  return {(up[1] - up[-1]) + 2 * (at[1] - at[-1]) + (down[1] - down[-1]),
          (down[-1] - up[-1]) + 2 * (down[0] - up[0]) + (down[1] - up[1])};
}

// gradients(offset) gives two. Their outer products add, so that opposite signs do not cancel.
template <class Gradients>
Edges joint_edges(const Plane& like, Gradients gradients) {
  const std::size_t width = like.columns(), height = like.rows();
  Edges edges{Plane(height, width), Table<std::uint8_t>(height, width), {}};
  std::vector<int> directions(width);
  for (std::size_t y = 1; y + 1 < height; ++y) {
    float* __restrict magnitude = edges.magnitude[y];
    int* __restrict across = directions.data();
    for (std::size_t x = 1; x < width - 1; ++x) {
      const auto [p, q] = gradients(y * like.stride() + x);
      const float xx = p.x * p.x + q.x * q.x, yy = p.y * p.y + q.y * q.y;
      const float cosine = xx - yy, sine = 2 * (p.x * p.y + q.x * q.y);  // of twice the angle
      const int straight = cosine > 0 ? kEast : kSouth,
                slanted = sine > 0 ? kSouthEast : kSouthWest;
      magnitude[x] = std::sqrt(xx + yy);
      across[x] = std::abs(cosine) > std::abs(sine) ? straight : slanted;
    }
    std::ranges::copy(directions, edges.across[y]);
  }
  return edges;
}

Edges canny_edges(const Plane& plane) {
  const Plane smooth = blurred(plane, gaussian(kCannySigma));
  Edges edges = joint_edges(smooth, [&](std::size_t i) {
    return std::pair(sobel(smooth[0] + i, smooth.stride()), Gradient{});
  });
  edges.strength = edges.magnitude;
  return edges;
}

// Of a grid of samples, which is as good and takes no time.
float weighted_deviation(const Plane& values, const Plane& weights) {
  double total = 1e-9, sum = 0, squares = 0;
  for (std::size_t y = 0; y < values.rows(); y += 3) {
    for (std::size_t x = 0; x < values.columns(); x += 3) {
      const double weight = weights[y][x], value = values[y][x];
      total += weight, sum += weight * value, squares += weight * value * value;
    }
  }
  return static_cast<float>(std::sqrt(std::max(0.0, squares - sum * sum / total) / total));
}

Plane at_size_of(const Plane& grey, const Plane& map) {
  return resampled(map, grey.columns(), grey.rows());
}

Edges outline_and_detail(const Plane& grey, const Plane& map) {
  Plane outline = at_size_of(grey, map);
  const Plane gate =
      combined([](float near) { return std::sqrt(std::max(near - kBackground, 0.0f)); },
               blurred(outline, box(kGateRadius)));
  outline = gabor_refined(outline);
  const Plane detail = blurred(grey, gaussian(kDetailSigma));
  const float gain = kDetailGain / (weighted_deviation(grey, gate) + kLeastDeviation);
  return joint_edges(grey, [&](std::size_t i) {
    const Gradient p = sobel(outline[0] + i, grey.stride()),
                   q = sobel(detail[0] + i, grey.stride());
    const float weight = gain * gate[0][i];
    return std::pair(Gradient{kOutlineGain * p.x, kOutlineGain * p.y},
                     Gradient{weight * q.x, weight * q.y});
  });
}

}  // namespace

Plane gabor_refined(const Plane& map) {
  // cos(ux + vy) and its mirror image sum to 2 cos(ux) cos(vy), so five separable filters do.
  const Taps envelope = gaussian(kGaborSigma);
  const auto wave = [&](float frequency, float gain) {
    Taps taps = envelope;
    for (int t = 0, centre = static_cast<int>(taps.size() / 2); t <= 2 * centre; ++t)
      taps[t] *= std::cos(frequency * static_cast<float>(t - centre));
    const float total = std::accumulate(taps.begin(), taps.end(), 0.0f);
    for (float& tap : taps) tap *= gain / total;
    return taps;
  };
  Plane sum(map.rows(), map.columns());
  constexpr float kPi = std::numbers::pi_v<float>, kFrequency = 2 * kPi / kWavelength;
  for (int k = 0; k <= kOrientations / 2; ++k) {
    const float angle = kPi * static_cast<float>(k) / kOrientations;
    const float share = (k % (kOrientations / 2) == 0 ? 1.0f : 2.0f) / kOrientations;
    add_filtered(map, wave(kFrequency * std::cos(angle), share),
                 wave(kFrequency * std::sin(angle), 1), sum);
  }
  return sum;
}

Edges subject_edges(const Plane& grey, const Plane& map) {
  Edges edges = outline_and_detail(grey, map);
  edges.strength = combined([](float around, float own) { return own / (1 + around / kCrowded); },
                            blurred(edges.magnitude, box(kSurroundRadius)), edges.magnitude);
  return edges;
}

Edges edges_of(const ImageView& photo, SketchMethod method) {
  if (method == SketchMethod::kCanny) return canny_edges(grey_plane(photo));
  const Plane map = saliency_plane(
      photo, method == SketchMethod::kSun ? SaliencyMethod::kSun : SaliencyMethod::kMarkov);
  const Plane grey = grey_plane(photo);
  return method == SketchMethod::kSaliencyCanny ? canny_edges(at_size_of(grey, map))
                                                : subject_edges(grey, map);
}

}  // namespace sketchtex::photo
