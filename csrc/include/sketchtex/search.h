#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sketchtex/scanner.h"

namespace sketchtex {

// Maps cosines [pairs, layers] to scores [pairs].
using SimNet = std::function<void(std::span<const float> cosines, std::span<float> scores)>;

// How a pair's cosines become its score.
struct Ranking {
  // A weight for each of the model's layers: the score itself if there is no SimNet, or else a
  // linear fit of SimNet, which ranks the shortlist.
  std::vector<float> weights;
  SimNet simnet;
  // The share of the score that goes to the layer after the model's, which holds colour.
  float colour_share = 0;
};

struct SearchOptions {
  std::size_t k = 20;
  // Score every row at 8 bits, with no shortlist.
  bool exact = false;
  // Items rescored for each hit wanted.
  float shortlist_factor = 3;
  // Search these items only.
  std::optional<std::vector<std::int64_t>> among;
  // This many consecutive queries are alternatives, such as rotations: an item takes its best
  // score.
  std::size_t alternatives = 1;
  // Times that the query is first moved halfway to its best hits in the whole gallery. Photos of a
  // pattern resemble each other more than any sketch, so the clear matches pull in the rest.
  std::size_t expansion_rounds = 0;
};

struct Hit {
  std::int64_t id;
  std::size_t row;
  std::size_t alternative;
  float score;
  Box box;
  std::vector<float> cosines;
};

// The best k items for each query, best first; ties go to the lower id.
std::vector<std::vector<Hit>> search(const Scanner& scanner, const Codes& queries,
                                     const Ranking& ranking, const SearchOptions& options);

}  // namespace sketchtex
