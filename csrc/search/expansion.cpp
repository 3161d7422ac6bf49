#include "search/expansion.h"

#include <cmath>

#include "cpu/kernels.h"

namespace sketchtex {
namespace {

// Hits that score this much less than the best count 1 / e as much. With few true matches in a
// gallery, an even mean would drift to whatever else is common there.
constexpr float kSoftness = 0.03f;

}  // namespace

OwnedCodes expand(const Gallery& gallery, const Codes& queries,
                  const std::vector<std::vector<Hit>>& hits, std::span<const float> weights) {
  const Layout& layout = gallery.layout();
  const std::size_t dimension = layout.dimension(), layers = layout.layers();
  const std::size_t own_end = layout.begin(weights.size());
  const auto score = [&](const std::vector<float>& a, const std::vector<float>& b) {
    float total = 0;
    for (std::size_t l = 0; l < weights.size(); ++l) {
      const std::size_t at = layout.begin(l);
      total += weights[l] * cpu::kernels().float_dot(&a[at], &b[at], layout.end(l) - at) /
               static_cast<float>(layout.shapes()[l].positions);
    }
    return total;
  };

  OwnedCodes out{queries.count, std::vector<std::int8_t>(queries.count * dimension),
                 std::vector<float>(queries.count * layers)};
  for (std::size_t q = 0; q < queries.count; ++q) {
    const std::vector<float> query =
        dequantise(layout, queries.values + q * dimension, queries.scales + q * layers);
    std::vector<float> mean(dimension), moved = query;
    float total = 0;
    for (const Hit& hit : hits[q]) {
      const float weight = std::exp((hit.score - hits[q][0].score) / kSoftness);
      const std::vector<float> vector = gallery.vector(hit.row);
      for (std::size_t i = 0; i < own_end; ++i) mean[i] += weight * vector[i];
      total += weight;
    }
    // Photos resemble each other more than they do a sketch. So the moved query is scaled back to
    // score its hits as the sketch did, and a poor match keeps a poor score.
    if (const float before = score(query, mean); before > 0) {
      for (std::size_t i = 0; i < own_end; ++i)
        moved[i] = std::lerp(query[i], mean[i] / total, 0.5f);
      const float gain = before / score(moved, mean);
      for (std::size_t i = 0; i < own_end; ++i) moved[i] = gain > 0 ? moved[i] * gain : query[i];
    }
    quantise(layout, moved, std::span(out.values).subspan(q * dimension, dimension),
             std::span(out.scales).subspan(q * layers, layers));
  }
  return out;
}

}  // namespace sketchtex
