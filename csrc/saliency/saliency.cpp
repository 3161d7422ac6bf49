#include "sketchtex/saliency.h"

#include <cmath>

#include "saliency/batch.h"
#include "saliency/ranking.h"
#include "saliency/stages.h"

namespace sketchtex {
namespace photo {
namespace {

// Shading changes lightness within one object, so it counts for less than hue does.
constexpr double kLightnessWeight = 0.7;
constexpr int kGuideRadius = 5;
constexpr float kGuideEpsilon = 0.1f;

Values sun_first_pass(std::span<const Edge> edges, const Labels& labels) {
  Values top = Ranking(edges, on_border(labels, kTop)).first_pass();
  const Values left = Ranking(edges, on_border(labels, kLeft)).first_pass();
  for (std::size_t i = 0; i < top.size(); ++i) top[i] = std::exp(top[i]) + left[i];
  return scaled(std::move(top));
}

}  // namespace

Table<double> descriptors_of(const Superpixels& superpixels) {
  Table<double> colours = superpixels.colours;
  for (std::size_t i = 0; i < colours.rows(); ++i) colours[i][0] *= kLightnessWeight;
  return colours;
}

Stages stages_of(const Superpixels& superpixels, SaliencyMethod method) {
  const Labels& labels = superpixels.labels;
  const Table<double> colours = descriptors_of(superpixels);
  const std::vector<Edge> edges = superpixel_graph(labels, colours);
  if (const Values none(labels.count); edges.empty()) return {none, none, none, none};

  // Sun's second pass takes this factor too: with the top and left alone, it lights up the other
  // corner.
  const Ranking ranking(edges, on_border(labels, kAllSides));
  Stages stages;
  stages.first =
      method == SaliencyMethod::kSun ? sun_first_pass(edges, labels) : ranking.first_pass();
  stages.second = ranking.second_pass(stages.first);
  stages.depressed = stages.smoothed = smooth_in_clusters(stages.second, colours);
  for (double& x : stages.depressed) x = x <= 0.5 ? 2 * x * x : x;
  return stages;
}

Plane paint(const Labels& labels, const Values& values) {
  const std::vector<float> levels(values.begin(), values.end());
  Plane plane(labels.height, labels.width);
  const std::uint16_t* number = labels.numbers.data();
  for (int y = 0; y < labels.height; ++y) {
    for (int x = 0; x < labels.width; ++x) plane[y][x] = levels[*number++];
  }
  return plane;
}

Plane saliency_plane(const ImageView& photo, SaliencyMethod method) {
  const Superpixels superpixels = slic(photo);
  Plane map = paint(superpixels.labels, stages_of(superpixels, method).depressed);
  if (method == SaliencyMethod::kMarkov) return map;
  const Plane guide = grey_plane(photo);
  return guided_filter(resampled(map, guide.columns(), guide.rows()), guide, kGuideRadius,
                       kGuideEpsilon);
}

}  // namespace photo

Image saliency(const ImageView& photo, SaliencyMethod method) {
  return photo::to_image(photo::saliency_plane(photo, method), photo.width, photo.height);
}

std::vector<Image> saliency(std::span<const ImageView> photos, SaliencyMethod method) {
  return photo::each_on_a_thread(photos,
                                 [&](const ImageView& one) { return saliency(one, method); });
}

}  // namespace sketchtex
