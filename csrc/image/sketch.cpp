#include "sketchtex/sketch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "image/ink.h"
#include "image/marked.h"
#include "image/patches.h"
#include "image/pen.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

constexpr float kRadiansPerDegree = std::numbers::pi_v<float> / 180;
// Points lie at least this densely per mask pixel, so that a fill has no holes at any angle.
constexpr float kPointDensity = 1.42f;
// A motif this many times longer than it is wide repeats in rows.
constexpr float kLong = 1.7f;

struct Turn {
  float cos, sin;

  explicit Turn(float radians) : cos(std::cos(radians)), sin(std::sin(radians)) {}
  Point operator()(Point p) const { return {cos * p.x - sin * p.y, sin * p.x + cos * p.y}; }
};

// Points turned, and centred on their bounding box.
struct Shape {
  std::vector<Point> points;
  float width, height;

  Shape(std::span<const Point> source, float radians) : points(source.size()) {
    std::ranges::transform(source, points.begin(), Turn(radians));
    Point least = points[0], most = points[0];
    for (const Point& p : points) {
      least = {std::min(least.x, p.x), std::min(least.y, p.y)};
      most = {std::max(most.x, p.x), std::max(most.y, p.y)};
    }
    width = most.x - least.x + 1;
    height = most.y - least.y + 1;
    for (Point& p : points) p = {p.x - (least.x + most.x) / 2, p.y - (least.y + most.y) / 2};
  }

  float side() const { return std::max(width, height); }

  // The direction in which the points spread most.
  float main_axis() const {
    double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (const Point& p : points)
      x += p.x, y += p.y, xx += p.x * p.x, xy += p.x * p.y, yy += p.y * p.y;
    const auto n = static_cast<double>(points.size());
    return static_cast<float>(std::atan2(2 * (xy - x * y / n), xx - x * x / n - yy + y * y / n) /
                              2);
  }

  // Marks the points on a mask, scaled about their centre, which goes `shift` from the mask's.
  void stamp(Image& mask, float scale, Point shift) const {
    const int side = mask.width;
    const auto extent = static_cast<float>(side);
    std::uint8_t* cells = mask.pixels.data();
    for (const Point& p : points) {
      const float x = extent / 2 + shift.x + scale * p.x, y = extent / 2 + shift.y + scale * p.y;
      if (x >= 0 && y >= 0 && x < extent && y < extent)
        cells[static_cast<int>(y) * side + static_cast<int>(x)] = 1;
    }
  }
};

int mask_side(const SketchStyle& style) {
  if (style.size < 16 || style.size > 2048 || !(style.pen >= 0.5f && style.pen <= 7)) {
    throw Error("A sketch's size must be from 16 to 2,048 pixels, and its pen from 0.5 to 7.");
  }
  return style.size * kSupersampling;
}

Image fitted_mask(const Shape& shape, const SketchStyle& style) {
  Image mask(mask_side(style), mask_side(style), 1);
  shape.stamp(mask, (static_cast<float>(mask.width) - style.pen * kSupersampling) / shape.side(),
              {0, 0});
  return mask;
}

// What a single touch of the pen stands for.
std::vector<Point> disc(const SketchStyle& style) {
  const int radius = mask_side(style) * 3 / 4;
  std::vector<Point> points;
  for (int y = -radius; y <= radius; ++y) {
    for (int x = -radius; x <= radius; ++x) {
      if (x * x + y * y <= radius * radius)
        points.push_back({static_cast<float>(x), static_cast<float>(y)});
    }
  }
  return points;
}

// Too small to have a shape of its own, and mostly solid.
bool is_dot(const Ink& ink) {
  const auto [short_side, long_side] = std::minmax(ink.darkness.width, ink.darkness.height);
  if (long_side > 32 || 2 * long_side > 3 * short_side) return false;
  const auto inked =
      std::ranges::count_if(ink.darkness.pixels, [&](int value) { return value >= ink.threshold; });
  return 10 * inked >= 7 * short_side * long_side;
}

const std::vector<Point>& require_ink(const std::vector<Point>& ink) {
  if (ink.empty()) throw Error("The sketch is blank; draw something first.");
  return ink;
}

}  // namespace

Drawing::Drawing(const ImageView& image, const SketchStyle& style) : style_(style) {
  Ink ink = find_ink(image);
  looks_drawn_ = ink.looks_drawn;
  Image& darkness = ink.darkness;
  if (darkness.pixels.empty()) return;
  if (is_dot(ink)) {
    ink_ = disc(style);
    return;
  }
  const float zoom = kPointDensity * static_cast<float>(mask_side(style)) /
                     static_cast<float>(std::max(darkness.width, darkness.height));
  if (zoom > 1) {
    const auto zoomed = [zoom](int n) {
      return static_cast<int>(std::ceil(zoom * static_cast<float>(n)));
    };
    darkness = resize(darkness.view(), {0, 0, 1.0 * darkness.width, 1.0 * darkness.height},
                      zoomed(darkness.width), zoomed(darkness.height));
  }
  for_each_marked(darkness.view(), ink.threshold, [&](int x, int y) {
    ink_.push_back({static_cast<float>(x), static_cast<float>(y)});
  });
}

Drawing::Drawing(std::span<const Stroke> strokes, const SketchStyle& style) : style_(style) {
  double left = HUGE_VAL, top = HUGE_VAL, right = -HUGE_VAL, bottom = -HUGE_VAL;
  for (const Stroke& stroke : strokes) {
    for (const Point& p : stroke) {
      if (!std::isfinite(p.x + p.y)) throw Error("The points of a stroke must be finite numbers.");
      left = std::min<double>(left, p.x), right = std::max<double>(right, p.x);
      top = std::min<double>(top, p.y), bottom = std::max<double>(bottom, p.y);
    }
  }
  if (left > right) return;
  if (left == right && top == bottom) {
    ink_ = disc(style);
    return;
  }
  // Points land on a grid, each cell once, which bounds the work that follows.
  const int side = 2 * mask_side(style);
  Image seen(side, side, 1);
  const auto mark = [&](double x, double y) {
    const auto column = static_cast<int>(x), row = static_cast<int>(y);
    if (!std::exchange(*seen.at(column, row), 1))
      ink_.push_back({static_cast<float>(column), static_cast<float>(row)});
  };
  const double extent = std::max(right - left, bottom - top), scale = (side - 1) / extent;
  for (const Stroke& stroke : strokes) {
    for (std::size_t i = 0; i < stroke.size(); ++i) {
      const Point from = stroke[i > 0 ? i - 1 : 0], to = stroke[i];
      const double x = (from.x - left) * scale, y = (from.y - top) * scale;
      const double dx = (to.x - left) * scale - x, dy = (to.y - top) * scale - y;
      const int steps = 1 + static_cast<int>(std::hypot(dx, dy));
      for (int s = 0; s <= steps; ++s) mark(x + dx * s / steps, y + dy * s / steps);
    }
  }
}

float Drawing::complexity() const {
  constexpr SketchStyle kThumbnail{64, 2};
  const Shape shape(require_ink(ink_), 0);
  const Image small = fitted_mask(shape, kThumbnail);
  int parts = 0;
  for_each_patch(small.view(), std::identity(), [&](const Patch&) { ++parts; });
  // Euler's formula: parts minus holes is the sum of a count over every 2 x 2 square.
  int corners = 0;
  for (int y = 0; y + 1 < small.height; ++y) {
    for (int x = 0; x + 1 < small.width; ++x) {
      const std::uint8_t *top = small.view().at(x, y), *bottom = top + small.width;
      const int set = top[0] + top[1] + bottom[0] + bottom[1];
      corners += (set == 1) - (set == 3) - 2 * (set == 2 && top[0] == bottom[1]);
    }
  }
  const int holes = std::max(0, parts - corners / 4);
  return stroke_length(small) / static_cast<float>(small.width) +
         0.5f * static_cast<float>(parts - 1) + 0.25f * static_cast<float>(holes);
}

Image Drawing::page(float degrees) const {
  return redraw(fitted_mask(Shape(require_ink(ink_), degrees * kRadiansPerDegree), style_), style_);
}

Image Drawing::tiled(float degrees) const {
  Image mask(mask_side(style_), mask_side(style_), 1);
  const auto page = static_cast<float>(mask.width);
  const Shape upright(require_ink(ink_), 0);
  const float axis = upright.main_axis();
  const Shape level(ink_, -axis);

  // An outline reads as a spot, and needs room around it. Other shapes are packed, and kept large.
  const bool hollow = std::ranges::none_of(upright.points, [&](Point p) {
    return std::abs(p.x) < upright.width / 8 && std::abs(p.y) < upright.height / 8;
  });
  float scale = (hollow ? 0.14f : 0.31f) * page / upright.side(), lattice = 0;
  Point step = hollow ? Point{page / 4.5f, page / 4.5f}
                      : Point{1.07f * scale * upright.width, 1.07f * scale * upright.height};
  if (level.width >= kLong * level.height) {
    // End to end, with four to eight rows on the page; the rows keep the direction drawn.
    scale = std::min(page / level.width, 0.19f * page / level.height);
    step = {scale * (level.width - 1), std::max(1.1f * scale * level.height, page / 8)};
    lattice = axis;
  }
  const float radians = degrees * kRadiansPerDegree;
  const Shape motif(ink_, radians);
  const Turn turn(lattice + radians);
  step = {std::max(step.x, page / 16), std::max(step.y, page / 16)};
  const int columns = static_cast<int>(page / step.x) + 1,
            rows = static_cast<int>(page / step.y) + 1;
  const float farthest = (page + scale * motif.side()) / 2;
  for (int row = -rows; row <= rows; ++row) {
    for (int column = -columns; column <= columns; ++column) {
      const Point shift =
          turn({step.x * static_cast<float>(column), step.y * static_cast<float>(row)});
      if (std::abs(shift.x) < farthest && std::abs(shift.y) < farthest)
        motif.stamp(mask, scale, shift);
    }
  }
  return redraw(mask, style_);
}

}  // namespace sketchtex
