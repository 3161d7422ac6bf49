#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sketchtex/scanner.h"

namespace sketchtex {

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
  // Gives the group of each of these ids that has one. Only a group's best item is then a hit.
  std::function<std::map<std::int64_t, std::int64_t>(const std::vector<std::int64_t>&)> groups = {};
};

// The best k items for each query, best first; ties go to the lower id.
std::vector<std::vector<Hit>> search(const Scanner& scanner, const Codes& queries,
                                     const Ranking& ranking, const SearchOptions& options);

}  // namespace sketchtex
