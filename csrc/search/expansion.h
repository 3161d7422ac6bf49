#pragma once

#include "sketchtex/search.h"

namespace sketchtex {

inline constexpr std::size_t kExpansionHits = 20;

// Codes that own their memory.
struct OwnedCodes {
  std::size_t count = 0;
  std::vector<std::int8_t> values;
  std::vector<float> scales;

  Codes view() const { return {count, values.data(), scales.data()}; }
};

// Moves each query's first `weights.size()` layers halfway to its hits.
OwnedCodes expand(const Gallery& gallery, const Codes& queries,
                  const std::vector<std::vector<Hit>>& hits, std::span<const float> weights);

}  // namespace sketchtex
