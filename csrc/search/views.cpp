#include "sketchtex/views.h"

#include <algorithm>
#include <string>

#include "sketchtex/error.h"

namespace sketchtex {
namespace {

Image turned_a_quarter(const Image& square) {
  Image turned(square.width, square.height, square.channels);
  for (int y = 0; y < square.height; ++y) {
    for (int x = 0; x < square.width; ++x) {
      std::copy_n(square.view().at(y, square.height - 1 - x), square.channels, turned.at(x, y));
    }
  }
  return turned;
}

Angles drawn_angles(const Drawing& drawing, const Preparation& preparation, bool any_angle) {
  Angles angles;
  for (std::size_t turn = 0; turn < (any_angle ? kAngles : 1) && !drawing.blank(); ++turn) {
    angles.push_back(
        sketch_views(drawing, preparation, 360.0f * static_cast<float>(turn) / kAngles));
  }
  return angles;
}

}  // namespace

double tile_share(double complexity, const Preparation& preparation) {
  if (complexity >= preparation.tile_below) return 0;
  return preparation.tile_share * std::min(1.0, 3 * (1 - complexity / preparation.tile_below));
}

std::vector<View> sketch_views(const Drawing& drawing, const Preparation& preparation,
                               float degrees) {
  const double share = tile_share(drawing.complexity(), preparation);
  if (preparation.tile_in_head) return {{drawing.page(degrees), true, 1, share}};
  std::vector<View> views{{drawing.page(degrees), true, 1 - share}};
  if (share != 0) views.push_back({drawing.tiled(degrees), true, share});
  return views;
}

Angles query_views(const ImageView& picture, const Preparation& preparation, Kind kind,
                   bool any_angle) {
  if (picture.channels == 4)
    return query_views(flatten(picture).view(), preparation, kind, any_angle);
  if (kind != Kind::kPhoto) {
    const Drawing drawing(picture, preparation.style);
    if (kind == Kind::kSketch || drawing.looks_drawn())
      return drawn_angles(drawing, preparation, any_angle);
  }
  const Region centre = centre_square(picture.width, picture.height);
  Angles angles{{{encoder_input(picture, centre, preparation.style.size)}}};
  while (any_angle && angles.size() < 4)
    angles.push_back({{turned_a_quarter(angles.back()[0].pixels)}});
  return angles;
}

Angles query_views(std::span<const Stroke> strokes, const Preparation& preparation,
                   bool any_angle) {
  std::size_t points = 0;
  for (const Stroke& stroke : strokes) points += stroke.size();
  if (points > kMaxPoints) throw Error("A drawing may have at most 200,000 points.");
  return drawn_angles(Drawing(strokes, preparation.style), preparation, any_angle);
}

Image redrawn(const ImageView& photo, const Preparation& preparation) {
  const SketchStyle& style = preparation.style;
  const Drawing drawing(trace_photo(photo, preparation.pseudo_sketch.value()), style);
  return drawing.blank() ? Image(style.size, style.size, 3, style.paper) : drawing.page();
}

SketchMethod sketch_method(std::string_view name) {
  constexpr std::string_view kNames[] = {"markov", "sun", "canny", "saliency-canny"};
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames))
    throw Error("There is no sketching method '" + std::string(name) + "'.");
  return static_cast<SketchMethod>(found - kNames);
}

}  // namespace sketchtex
