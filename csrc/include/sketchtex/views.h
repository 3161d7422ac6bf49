// What an encoder is shown of a query. Search and training, in Python and C++, all call this.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sketchtex/image.h"
#include "sketchtex/plan.h"
#include "sketchtex/pseudo_sketch.h"

namespace sketchtex {

inline constexpr std::size_t kMaxPoints = 200'000;

enum class Kind { kAuto, kSketch, kPhoto };

struct Preparation {
  SketchStyle style;
  // A sketch simpler than `tile_below` may be a motif drawn once, so it is also seen tiled.
  // That view's share of the query rises from 0 there to `tile_share` at two thirds of it.
  double tile_below = 0, tile_share = 0;
  // The model sees a photo as its pseudo-sketch, by this method.
  std::optional<SketchMethod> pseudo_sketch = {};
  // The head predicts the tiled view from the page's features, and blends it in.
  bool tile_in_head = false;
};

struct View {
  Image pixels;  // RGB, and square
  bool is_sketch = false;
  double share = 1;
  double tile_share = 0;  // of the tiling that the head predicts
};

double tile_share(double complexity, const Preparation& preparation);

// The drawing as it is and, if it may be a motif drawn once, tiled, unless the head does so.
std::vector<View> sketch_views(const Drawing& drawing, const Preparation& preparation,
                               float degrees = 0);

// The views at one angle or, evenly round the circle, at each of kAngles. A photo has only four,
// since only quarter turns keep its corners filled, and a blank drawing has none.
using Angles = std::vector<std::vector<View>>;
Angles query_views(const ImageView& picture, const Preparation& preparation, Kind kind,
                   bool any_angle);
Angles query_views(std::span<const Stroke> strokes, const Preparation& preparation, bool any_angle);

// A photo's view as a model with a `pseudo_sketch` takes it: cropped and redrawn like any drawing.
Image redrawn(const ImageView& photo, const Preparation& preparation);

// By its name in a manifest.
SketchMethod sketch_method(std::string_view name);

}  // namespace sketchtex
