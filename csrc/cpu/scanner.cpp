#include <algorithm>
#include <numeric>

#include "cpu/coarse_ranking.h"
#include "cpu/host_scanner.h"
#include "cpu/kernels.h"
#include "cpu/pair_dots.h"
#include "cpu/parallel.h"
#include "cpu/sparse_scan.h"
#include "search/nibbles.h"
#include "search/top_k.h"
#include "sketchtex/cpu.h"

namespace sketchtex {
namespace cpu {
namespace {

static_assert(kLineRows == Segment::kBlockRows);

// The share of a sparse query's energy that the coarse scan ignores.
constexpr float kDroppedEnergy = 0.1f;
// Blocks times queries in one sparse scan, which bounds its memory.
constexpr std::size_t kSparseScanSize = 1024;
// Multiply-adds below which a dense task is not worth handing to another thread.
constexpr std::size_t kTaskWork = std::size_t{1} << 22;

// Calls scan(blocks) on as many at a time as a sparse scan should take.
template <class Scan>
void in_groups(std::span<const Block> blocks, std::size_t queries, Scan scan) {
  const std::size_t step = divide_up(kSparseScanSize, queries);
  for (std::size_t first = 0; first < blocks.size(); first += step) {
    scan(blocks.subspan(first, std::min(step, blocks.size() - first)));
  }
}

class CpuScanner final : public HostScanner {
 public:
  explicit CpuScanner(std::shared_ptr<const Gallery> shared)
      : HostScanner(std::move(shared)), layout_(gallery().layout()) {
    for (std::size_t s = 0; s < gallery().segments().size(); ++s) {
      const Segment& segment = *gallery().segments()[s];
      const std::size_t first = gallery().first_row(s);
      for (std::size_t b = 0; b < segment.blocks(); ++b) {
        blocks_.push_back({&segment, b, first + b * kLineRows,
                           std::min(kLineRows, segment.rows() - b * kLineRows)});
      }
      for (std::size_t row = segment.blocks() * kLineRows; row < segment.rows(); ++row) {
        loose_rows_.push_back(first + row);
      }
    }
  }

  std::vector<Pair> shortlist(const Codes& queries, std::span<const float> layer_weights,
                              std::span<const std::uint8_t> wanted, std::size_t count,
                              bool for_pool) const override {
    std::vector<Block> blocks;
    std::ranges::copy_if(blocks_, std::back_inserter(blocks), [&](const Block& block) {
      return std::ranges::any_of(wanted.subspan(block.first, block.rows), std::identity());
    });
    std::vector<CoarseRanking> rankings(
        thread_count(), {layout_, queries, layer_weights, wanted, count, !for_pool});
    if (layout_.sparse()) {
      rank_sparse(blocks, queries, layer_weights, rankings[0]);
    } else {
      rank_dense(blocks, queries, layer_weights, for_pool, rankings);
    }

    std::vector<Pair> pairs;
    for (std::size_t q = 0; q < queries.count; ++q) {
      TopK& top = rankings[0].best(q);
      for (CoarseRanking& other : std::span(rankings).subspan(1)) {
        for (const Candidate& found : other.best(q).best()) top.offer(found);
      }
      std::vector<Candidate> best = top.best();
      if (for_pool)
        std::ranges::nth_element(best, best.begin() + std::ssize(best) / 2, ranks_before);
      for (const Candidate& found : best) pairs.push_back({q, found.row});
      for (const std::size_t row : loose_rows_) {
        if (wanted[row]) pairs.push_back({q, row});
      }
    }
    return pairs;
  }

  void pair_dots(const Codes& queries, std::span<const Pair> pairs,
                 std::span<std::int64_t> out) const override {
    cpu::pair_dots(gallery(), queries, pairs, out);
  }

  void range_dots(const Codes& queries, std::size_t first, std::size_t count,
                  std::span<std::int64_t> out) const override {
    const std::size_t layers = layout_.layers();
    std::vector<Pair> pairs;
    for (std::size_t row = first; row < first + count; ++row) {
      if (layout_.sparse() && !std::ranges::binary_search(loose_rows_, row)) continue;
      for (std::size_t q = 0; q < queries.count; ++q) pairs.push_back({q, row});
    }
    std::vector<std::int64_t> dots(pairs.size() * layers);
    pair_dots(queries, pairs, dots);
    for (std::size_t p = 0; p < pairs.size(); ++p) {
      std::copy_n(&dots[p * layers], layers,
                  &out[(pairs[p].query * count + pairs[p].row - first) * layers]);
    }
    if (layout_.sparse()) plane_range_dots(queries, first, count, out);
  }

 private:
  void rank_sparse(std::span<const Block> blocks, const Codes& queries,
                   std::span<const float> layer_weights, CoarseRanking& ranking) const {
    const std::vector<int> floors = choose_floors(layout_, queries, layer_weights, kDroppedEnergy);
    in_groups(blocks, queries.count, [&](std::span<const Block> group) {
      std::vector<const std::uint8_t*> planes;
      for (const Block& block : group) planes.push_back(block.segment->high_plane(block.index));
      const PlaneSums sums = sparse_scan(layout_, queries, floors, planes);
      for (std::size_t b = 0; b < group.size(); ++b) {
        ranking.add(group[b], &sums.dots[b * sums.dots.size() / group.size()], sums.totals.data());
      }
    });
  }

  void rank_dense(std::span<const Block> blocks, const Codes& queries,
                  std::span<const float> layer_weights, bool for_pool,
                  std::span<CoarseRanking> rankings) const {
    const std::size_t layers = layout_.layers(), dimension = layout_.dimension();
    const std::size_t per_layer = queries.count * kLineRows;
    const std::vector<int> floors = choose_floors(layout_, queries, layer_weights, 0);
    std::vector<Run> runs = runs_of(layout_, kMaxFeatures);
    std::erase_if(runs, [&](const Run& run) { return layer_weights[run.layer] == 0; });
    std::vector<FeatureLists> lists(runs.size());
    std::vector<std::int32_t> totals(queries.count * layers);
    for (std::size_t r = 0; r < runs.size(); ++r)
      lists[r].choose(layout_, queries, floors, runs[r], totals);
    // Queries that read every feature share the work of unpacking it.
    std::vector<std::uint32_t> features(dimension);
    std::iota(features.begin(), features.end(), 0);

    const std::size_t per_task =
        divide_up(kTaskWork, kLineRows * dimension * divide_up(queries.count, 8));
    parallel_for(divide_up(blocks.size(), per_task), [&](std::size_t task, std::size_t worker) {
      std::vector<std::int32_t> dots(layers * per_layer);
      for (const Block& block :
           blocks.subspan(task * per_task, std::min(per_task, blocks.size() - task * per_task))) {
        const Block& after = &block == &blocks.back() ? block : (&block)[1];
        const std::uint8_t *plane = block.segment->high_plane(block.index),
                           *next = after.segment->high_plane(after.index);
        rankings[worker].fetch(after);
        std::ranges::fill(dots, 0);
        for (std::size_t r = 0; r < runs.size(); ++r) {
          const auto [layer, first, size] = runs[r];
          if (for_pool) {
            lists[r].add_dots(plane, next, &dots[layer * per_layer]);
          } else {
            kernels().plane_dots(plane, next, &features[first], size, queries.values + first,
                                 dimension, queries.count, &dots[layer * per_layer]);
          }
        }
        rankings[worker].add(block, dots.data(), totals.data());
      }
    });
  }

  // Rebuilds exact sums from both planes, reading only the features where a query is not zero.
  void plane_range_dots(const Codes& queries, std::size_t first, std::size_t count,
                        std::span<std::int64_t> out) const {
    const std::size_t layers = layout_.layers(), per_plane = layers * queries.count * kLineRows;
    const Nibbles nibbles(layout_);
    const std::vector<int> floors =
        choose_floors(layout_, queries, std::vector<float>(layers, 1), 0);
    std::vector<Block> blocks;
    std::ranges::copy_if(blocks_, std::back_inserter(blocks), [&](const Block& block) {
      return block.first < first + count && first < block.first + block.rows;
    });
    in_groups(blocks, queries.count, [&](std::span<const Block> group) {
      std::vector<const std::uint8_t*> planes;
      for (const Block& block : group) {
        planes.push_back(block.segment->high_plane(block.index));
        planes.push_back(block.segment->low_plane(block.index));
      }
      const PlaneSums sums = sparse_scan(layout_, queries, floors, planes);
      const std::int32_t* high = sums.dots.data();
      for (const Block& block : group) {
        const std::size_t begin = std::max(first, block.first),
                          end = std::min(first + count, block.first + block.rows);
        for (std::size_t l = 0; l < layers; ++l) {
          for (std::size_t q = 0; q < queries.count; ++q, high += kLineRows) {
            const std::int64_t bias = std::int64_t{nibbles.bias} * sums.totals[q * layers + l];
            for (std::size_t row = begin; row < end; ++row) {
              const std::size_t r = row - block.first;
              out[(q * count + row - first) * layers + l] =
                  std::int64_t{nibbles.step} * high[r] + high[per_plane + r] - bias;
            }
          }
        }
        high += per_plane;
      }
    });
  }

  const Layout& layout_;
  std::vector<Block> blocks_;
  std::vector<std::size_t> loose_rows_;  // in no block, so always on the shortlist
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Scanner> make_cpu_scanner(std::shared_ptr<const Gallery> gallery) {
  return std::make_unique<cpu::CpuScanner>(std::move(gallery));
}

}  // namespace sketchtex
