#include "search/scoring.h"

#include <algorithm>
#include <unordered_set>

#include "search/top_k.h"

namespace sketchtex {

std::vector<float> coarse_weights(const Ranking& ranking, std::size_t layers) {
  std::vector<float> weights = ranking.weights;
  for (float& weight : weights) weight *= 1 - ranking.colour_share;
  weights.push_back(ranking.colour_share);
  weights.resize(layers);
  return weights;
}

Hit hit_of(const Gallery& gallery, std::size_t row, float score, std::span<const float> cosines) {
  const Gallery::Place place = gallery.place(row);
  return {
      place.id(), row, 0, score, place.segment->box(place.row), {cosines.begin(), cosines.end()}};
}

void keep_best_items(std::vector<Hit>& hits, std::size_t count) {
  std::ranges::stable_sort(hits, ranks_before,
                           [](const Hit& hit) { return Candidate{hit.score, hit.id, hit.row}; });
  std::unordered_set<std::int64_t> seen;
  std::vector<Hit> best;
  for (Hit& hit : hits) {
    if (best.size() < count && seen.insert(hit.id).second) best.push_back(std::move(hit));
  }
  hits = std::move(best);
}

}  // namespace sketchtex
