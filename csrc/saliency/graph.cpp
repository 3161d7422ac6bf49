#include "saliency/graph.h"

#include <algorithm>
#include <cmath>

namespace sketchtex::photo {
namespace {

// weight = exp(-kSharpness * distance / largest distance) + kLeastWeight
constexpr double kSharpness = 12, kLeastWeight = 2e-3;
// In Lab units; one level of grey is about 0.3, and rounding stays far below this.
constexpr double kFlat = 0.01;

// [count, count]: 1 where the row's superpixel lies to the right of the column's, or below it.
Table<std::uint8_t> contacts_of(const Labels& labels) {
  Table<std::uint8_t> contacts(labels.count, labels.count);
  std::uint8_t* flags = contacts[0];
  const std::size_t width = labels.width, stride = contacts.stride();
  for (int y = 0; y < labels.height; ++y) {
    const std::uint16_t *row = &labels.numbers[y * width], *above = y > 0 ? row - width : row;
    for (std::size_t x = 0, left = row[0]; x < width; ++x) {
      const std::size_t here = row[x];
      flags[here * stride + left] = flags[here * stride + above[x]] = 1;
      left = here;
    }
  }
  return contacts;
}

}  // namespace

Values on_border(const Labels& labels, int sides) {
  Values flags(labels.count);
  const auto mark = [&](Side side, int x, int y) {
    if (sides & side) flags[labels.numbers[y * labels.width + x]] = 1;
  };
  for (int x = 0; x < labels.width; ++x) mark(kTop, x, 0), mark(kBottom, x, labels.height - 1);
  for (int y = 0; y < labels.height; ++y) mark(kLeft, 0, y), mark(kRight, labels.width - 1, y);
  return flags;
}

std::vector<Edge> superpixel_graph(const Labels& labels, const Table<double>& colours) {
  const Table<std::uint8_t> contacts = contacts_of(labels);
  std::vector<Edge> edges;
  edges.reserve(10 * labels.count);
  double largest = 0;
  for (std::size_t i = 0; i < labels.count; ++i) {
    for (std::size_t j = i; j < labels.count; ++j) {
      if (!(contacts[i][j] | contacts[j][i]) && j != i) continue;
      edges.push_back({i, j, std::sqrt(squared_distance(colours[i], colours[j]))});
      largest = std::max(largest, edges.back().weight);
    }
  }
  if (largest < kFlat) return {};
  for (std::size_t e = 0, count = edges.size(); e < count; ++e) {
    Edge& edge = edges[e];
    edge.weight = std::exp(-kSharpness / largest * edge.weight) + kLeastWeight;
    if (edge.from != edge.to) edges.push_back({edge.to, edge.from, edge.weight});
  }
  return edges;
}

}  // namespace sketchtex::photo
