// From dot products to ranks, on every device. Kernels call the constexpr functions too.
#pragma once

#include "sketchtex/scanner.h"

namespace sketchtex {

constexpr float cosine_of(std::int64_t dot, float query_scale, float row_scale) {
  return static_cast<float>(dot) * query_scale * row_scale;
}

// `cosines` holds the model's `own` layers, then colour. `simnet` is its output, if there is one.
constexpr float score_of(const float* cosines, std::size_t own, const float* weights,
                         const float* simnet, float colour_share) {
  float score = simnet ? *simnet : 0;
  for (std::size_t l = 0; l < own && !simnet; ++l) score += cosines[l] * weights[l];
  return colour_share > 0 ? score + colour_share * (cosines[own] - score) : score;
}

// A weight for each of the layout's layers, by which the shortlist is ranked.
std::vector<float> coarse_weights(const Ranking& ranking, std::size_t layers);

Hit hit_of(const Gallery& gallery, std::size_t row, float score, std::span<const float> cosines);

// Sorts, and keeps only the best row of each of the first `count` items.
void keep_best_items(std::vector<Hit>& hits, std::size_t count);

}  // namespace sketchtex
