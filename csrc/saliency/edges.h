#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "saliency/plane.h"
#include "sketchtex/pseudo_sketch.h"

namespace sketchtex::photo {

// Which neighbour lies across an edge.
enum Across : std::uint8_t { kEast, kSouth, kSouthEast, kSouthWest };

// All at the working size.
struct Edges {
  Plane magnitude;  // a line runs where this peaks across the edge
  Table<std::uint8_t> across;
  Plane strength;  // how much a line there is worth drawing
};

// The mean response of the paper's eight Gabor kernels, scaled to leave an even area as it is.
Plane gabor_refined(const Plane& map);

// The outline of a saliency map of any size, and the photo's own edges where it is salient.
Edges subject_edges(const Plane& grey, const Plane& map);
Edges edges_of(const ImageView& photo, SketchMethod method);

// Thins the edges, keeps the strong ones and what joins them, and links those into smooth strokes,
// in the pixels of a picture of the size given.
std::vector<Stroke> trace(const Edges& edges, int width, int height);

// In the picture's pixels.
float pen_width(int width, int height);
Image draw(std::span<const Stroke> strokes, int width, int height);

}  // namespace sketchtex::photo
