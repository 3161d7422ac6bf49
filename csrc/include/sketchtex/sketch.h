#pragma once

#include <span>
#include <vector>

#include "sketchtex/image.h"

namespace sketchtex {

struct Point {
  float x, y;
};

using Stroke = std::vector<Point>;

// How a model wants its sketches drawn.
struct SketchStyle {
  int size = 224;                     // pixels on a side
  float pen = 2;                      // stroke width, in those pixels
  std::uint8_t ink = 0, paper = 255;  // grey levels
};

// The ink of a picture, free of its paper, lighting, colour, position and size.
class Drawing {
 public:
  Drawing(const ImageView& image, const SketchStyle& style);
  // Points may be in any unit, with y downwards.
  Drawing(std::span<const Stroke> strokes, const SketchStyle& style);

  // It has no ink; then it cannot be drawn.
  bool blank() const { return ink_.empty(); }
  // The picture is marks on plain paper, or the bare paper, and not a photograph.
  bool looks_drawn() const { return looks_drawn_; }
  // The length of its strokes in units of its longer side, plus a half for each further part and a
  // quarter for each enclosed area. A circle has about 3.4, and a page of pattern 10 or more.
  float complexity() const;

  // Ink on paper, filling an RGB square, turned clockwise.
  Image page(float degrees = 0) const;
  // Likewise, but repeated over the page: in rows if it is long, or else in a grid.
  Image tiled(float degrees = 0) const;

 private:
  SketchStyle style_;
  std::vector<Point> ink_;
  bool looks_drawn_ = true;
};

}  // namespace sketchtex
