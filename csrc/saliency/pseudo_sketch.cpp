#include "sketchtex/pseudo_sketch.h"

#include <algorithm>
#include <cmath>

#include "saliency/batch.h"
#include "saliency/edges.h"

namespace sketchtex {
namespace photo {
namespace {

// Darkens each pixel by how much of it a round pen covers on its way from a to b.
void draw_segment(Image& page, Point a, Point b, float radius) {
  const float reach = radius + 0.5f, dx = b.x - a.x, dy = b.y - a.y;
  const float inverse = 1 / (dx * dx + dy * dy + 1e-9f);
  const auto span = [&](float p, float q, int size) {
    return std::pair(std::max(0, static_cast<int>(std::min(p, q) - radius)),
                     std::min(size, static_cast<int>(std::max(p, q) + radius) + 1));
  };
  const auto [left, right] = span(a.x, b.x, page.width);
  const auto [top, bottom] = span(a.y, b.y, page.height);
  for (int y = top; y < bottom; ++y) {
    std::uint8_t* row = page.at(0, y);
    const float py = static_cast<float>(y) + 0.5f - a.y;
    for (int x = left; x < right; ++x) {
      const float px = static_cast<float>(x) + 0.5f - a.x;
      const float along = std::min(std::max((px * dx + py * dy) * inverse, 0.0f), 1.0f);
      const float ex = px - along * dx, ey = py - along * dy;
      const int shade = static_cast<int>(255 * (1 - reach + std::sqrt(ex * ex + ey * ey)));
      row[x] = static_cast<std::uint8_t>(std::clamp<int>(shade, 0, row[x]));
    }
  }
}

}  // namespace

float pen_width(int width, int height) {
  return std::max(1.0f, std::sqrt(static_cast<float>(width) * static_cast<float>(height)) / 200);
}

Image draw(std::span<const Stroke> strokes, int width, int height) {
  Image page(width, height, 1, 255);
  const float radius = pen_width(width, height) / 2;
  for (const Stroke& stroke : strokes) {
    for (std::size_t i = 1; i < stroke.size(); ++i)
      draw_segment(page, stroke[i - 1], stroke[i], radius);
  }
  return page;
}

}  // namespace photo

std::vector<Stroke> trace_photo(const ImageView& photo, SketchMethod method) {
  return photo::trace(photo::edges_of(photo, method), photo.width, photo.height);
}

Image pseudo_sketch(const ImageView& photo, SketchMethod method) {
  return photo::draw(trace_photo(photo, method), photo.width, photo.height);
}

std::vector<Image> pseudo_sketch(std::span<const ImageView> photos, SketchMethod method) {
  return photo::each_on_a_thread(photos,
                                 [&](const ImageView& one) { return pseudo_sketch(one, method); });
}

}  // namespace sketchtex
