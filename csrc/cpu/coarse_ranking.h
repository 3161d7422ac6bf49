#pragma once

#include <span>
#include <vector>

#include "cpu/kernels.h"
#include "search/nibbles.h"
#include "search/top_k.h"
#include "sketchtex/segment.h"

namespace sketchtex::cpu {

// Up to 128 rows of one segment, which start at gallery row `first`.
struct Block {
  const Segment* segment;
  std::size_t index, first, rows;
};

// Turns blocks' nibble sums into coarse scores, and keeps each query's best rows.
class CoarseRanking {
 public:
  CoarseRanking(const Layout& layout, const Codes& queries, std::span<const float> layer_weights,
                std::span<const std::uint8_t> wanted, std::size_t count, bool ties_by_id)
      : nibbles_(layout),
        queries_(queries),
        weights_(layer_weights),
        wanted_(wanted),
        best_(queries.count, TopK(count)),
        ties_by_id_(ties_by_id) {}

  // `dots` is [layers, queries, 128], and `totals` is [queries, layers].
  void add(const Block& block, const std::int32_t* dots, const std::int32_t* totals) {
    const Kernels& kernel = kernels();
    const std::size_t offset = block.index * kLineRows, layers = weights_.size();
    for (std::size_t q = 0; q < queries_.count; ++q) {
      float scores[kLineRows] = {};
      for (std::size_t l = 0; l < layers; ++l) {
        const float weight = weights_[l] * queries_.scales[q * layers + l];
        if (weight == 0) continue;
        kernel.add_scores(
            dots + (l * queries_.count + q) * kLineRows, block.segment->scales(l) + offset,
            weight * static_cast<float>(nibbles_.step),
            weight * nibbles_.centre * static_cast<float>(totals[q * layers + l]), scores);
      }
      TopK& top = best_[q];
      std::uint8_t reached[kLineRows];
      for (const std::size_t r :
           std::span(reached, kernel.reaching(scores, top.floor(), reached))) {
        if (r < block.rows && wanted_[block.first + r]) {
          top.offer(
              {scores[r], ties_by_id_ ? block.segment->ids()[offset + r] : 0, block.first + r});
        }
      }
    }
  }

  // Starts to load what `add` will need of a block.
  void fetch([[maybe_unused]] const Block& block) const {
#if defined(__GNUC__)
    for (std::size_t l = 0; l < weights_.size(); ++l) {
      if (queries_.count == 1 && weights_[l] * queries_.scales[l] == 0) continue;
      const float* scales = block.segment->scales(l) + block.index * kLineRows;
      for (std::size_t r = 0; r < kLineRows; r += kLineBytes / sizeof(float))
        __builtin_prefetch(scales + r);
    }
    __builtin_prefetch(&wanted_[block.first]);
    __builtin_prefetch(&wanted_[block.first + block.rows - 1]);
#endif
  }

  TopK& best(std::size_t query) { return best_[query]; }

 private:
  Nibbles nibbles_;
  Codes queries_;
  std::span<const float> weights_;
  std::span<const std::uint8_t> wanted_;
  std::vector<TopK> best_;
  bool ties_by_id_;  // or by row, which saves a cache miss for each offer
};

}  // namespace sketchtex::cpu
