#pragma once

#include <cstddef>
#include <vector>

namespace sketchtex {

inline constexpr std::size_t kMaxHits = 100'000;
// A search at any angle turns its query this many times.
inline constexpr std::size_t kAngles = 8;

// How a model's cosines become ranks, as its manifest states.
struct Scoring {
  std::vector<float> sketch_weights;  // a linear fit of SimNet, for the shortlist
  std::vector<float> photo_weights;   // the score itself
  float shortlist_factor = 3;
  std::size_t expansion_rounds = 0;
};

// What that means for one kind of query.
struct SearchPlan {
  std::vector<float> weights;
  bool uses_simnet;
  float colour_share, shortlist_factor;
  std::size_t expansion_rounds;
};

// SimNet has learnt what a sketch's cosines mean, and only those; so a query that has a photo or a
// negative part in it is no sketch.
SearchPlan plan_search(const Scoring& scoring, bool is_sketch, bool by_colour);

}  // namespace sketchtex
