// The public photo-to-sketch API with no Python, so that it also runs cross-compiled, and under
// sanitisers. tests/test_saliency.py compares the results with the reference.
#include "sketchtex/saliency.h"

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "sketchtex/absorbing.h"
#include "sketchtex/error.h"
#include "sketchtex/pseudo_sketch.h"

namespace {

using namespace sketchtex;

int failures = 0;

void expect(bool holds, const char* what) {
  if (!holds) ++failures, std::printf("Failed: %s\n", what);
}

// A light ellipse on a dark, noisy ground.
Image scene(int width, int height, int channels, unsigned noise) {
  std::mt19937 generator(1);
  Image photo(width, height, channels);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const bool inside = std::hypot((x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5) < 0.25;
      for (int c = 0; c < channels; ++c)
        photo.at(x, y)[c] = static_cast<std::uint8_t>((inside ? 200 : 40) + generator() % noise);
    }
  }
  return photo;
}

void check_the_subject() {
  const Image photo = scene(400, 300, 3, 20);
  Image map = saliency(photo.view());
  expect(*map.at(200, 150) > 200 && *map.at(20, 20) < 20, "the ellipse is salient");
  const std::vector<Stroke> strokes = trace_photo(photo.view());
  expect(!strokes.empty(), "it is drawn");
  for (const Stroke& stroke : strokes) {
    for (const Point& p : stroke)
      expect(std::abs(std::hypot(p.x / 400 - 0.5, p.y / 300 - 0.5) - 0.25) < 0.02, "as an outline");
  }
}

void check_batches() {
  const std::vector<Image> photos{scene(1, 1, 3, 1),       scene(1, 3000, 1, 256),
                                  scene(5000, 2, 3, 256),  scene(33, 47, 1, 20),
                                  scene(401, 299, 3, 256), scene(1100, 900, 3, 20)};
  std::vector<ImageView> views;
  for (const Image& photo : photos) views.push_back(photo.view());
  const auto check = [&](auto convert) {
    const std::vector<Image> batch = convert(views);
    for (std::size_t i = 0; i < views.size(); ++i) {
      expect(batch[i].width == views[i].width && batch[i].height == views[i].height, "the size");
      expect(batch[i].pixels == convert(views[i]).pixels, "a batch equals its single results");
    }
  };
  for (const auto method : {SaliencyMethod::kMarkov, SaliencyMethod::kSun})
    check([&](const auto& input) { return saliency(input, method); });
  for (const auto method : {SketchMethod::kMarkov, SketchMethod::kSun, SketchMethod::kCanny,
                            SketchMethod::kSaliencyCanny})
    check([&](const auto& input) { return pseudo_sketch(input, method); });

  views.emplace_back();
  try {
    pseudo_sketch(views);
    expect(false, "an empty photo is refused");
  } catch (const Error&) {
  }
}

void check_the_solver() {
  const std::vector<Edge> edges{{1, 0, 1}, {1, 2, 1}, {2, 1, 1}, {2, 3, 1}};
  const std::vector<std::size_t> ends{0, 3};
  const std::vector<double> expected{1, 0, 2.0 / 3, 1.0 / 3, 1.0 / 3, 2.0 / 3, 0, 1};
  const std::vector<double> found = absorption_probabilities(4, edges, ends);
  for (std::size_t i = 0; i < expected.size(); ++i)
    expect(std::abs(found.at(i) - expected[i]) < 1e-15, "a walk on a line");
}

}  // namespace

int main() {
  check_the_subject();
  check_batches();
  check_the_solver();
  return failures != 0;
}
