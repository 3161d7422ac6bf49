#include "sketchtex/scanner.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "cpu/parallel.h"
#include "cpu/plane_query.h"
#include "search/nibbles.h"
#include "search/top_k.h"
#include "sketchtex/cpu.h"

namespace sketchtex {
namespace cpu {
namespace {

static_assert(kLineRows == Segment::kBlockRows);

// The share of a sparse query's energy that the coarse scan ignores.
const float kDroppedEnergy = getenv("DROP") ? atof(getenv("DROP")) : 0.1f;
// Multiply-adds below which a task is not worth handing to another thread.
constexpr std::size_t kTaskWork = std::size_t{1} << 19;

// Up to 128 rows of one segment, which start at gallery row `first`.
struct Block {
  const Segment* segment;
  std::size_t index, first, rows;
};

class CpuScanner final : public Scanner {
 public:
  explicit CpuScanner(std::shared_ptr<const Gallery> shared) : Scanner(std::move(shared)) {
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
                              std::span<const std::uint8_t> wanted,
                              std::size_t count) const override {
    const Layout& layout = gallery().layout();
    const std::size_t layers = layout.layers();
    const Nibbles nibbles(layout);
    const Kernels& kernel = kernels();
    const PlaneQueries planned(layout, queries, layer_weights, kDroppedEnergy);
    std::vector<std::vector<TopK>> best(thread_count(),
                                        std::vector<TopK>(queries.count, TopK(count)));

    const std::size_t per_task =
        divide_up(8 * kTaskWork, queries.count * kLineRows * layout.dimension());
    parallel_for(divide_up(blocks_.size(), per_task), [&](std::size_t task, std::size_t worker) {
      std::vector<std::int32_t> sums(queries.count * kLineRows);
      std::vector<float> scores(sums.size());
      const std::size_t end = std::min(blocks_.size(), (task + 1) * per_task);
      for (std::size_t b = task * per_task; b < end; ++b) {
        const Block& block = blocks_[b];
        const auto flags = wanted.subspan(block.first, block.rows);
        if (std::ranges::find(flags, 1) == flags.end()) continue;
        const std::size_t offset = block.index * kLineRows;
        std::ranges::fill(scores, 0.0f);
        for (std::size_t l = 0; l < layers; ++l) {
          if (layer_weights[l] == 0) continue;
          planned.dots(block.segment->high_plane(block.index), l, sums.data());
          for (std::size_t q = 0; q < queries.count; ++q) {
            const float weight = layer_weights[l] * queries.scales[q * layers + l];
            kernel.add_scores(&sums[q * kLineRows], block.segment->scales(l) + offset,
                              weight * static_cast<float>(nibbles.step),
                              weight * nibbles.centre * static_cast<float>(planned.total(q, l)),
                              &scores[q * kLineRows]);
          }
        }
        for (std::size_t q = 0; q < queries.count; ++q) {
          TopK& top = best[worker][q];
          const float* score = &scores[q * kLineRows];
          if (!kernel.any_reaches(score, top.floor())) continue;
          for (std::size_t r = 0; r < block.rows; ++r) {
            if (score[r] >= top.floor() && flags[r]) {
              top.offer({score[r], block.segment->ids()[offset + r], block.first + r});
            }
          }
        }
      }
    });

    std::vector<Pair> pairs;
    for (std::size_t q = 0; q < queries.count; ++q) {
      for (std::size_t worker = 1; worker < best.size(); ++worker) {
        for (const Candidate& found : best[worker][q].best()) best[0][q].offer(found);
      }
      for (const Candidate& found : best[0][q].best()) pairs.push_back({q, found.row});
      for (const std::size_t row : loose_rows_) {
        if (wanted[row]) pairs.push_back({q, row});
      }
    }
    return pairs;
  }

  void pair_dots(const Codes& queries, std::span<const Pair> pairs,
                 std::span<std::int64_t> out) const override {
    const Layout& layout = gallery().layout();
    const Kernels& kernel = kernels();
    const std::size_t layers = layout.layers(), dimension = layout.dimension();
    // Long codes go a slice at a time and in row order. Then the queries' slices stay in cache,
    // and a row that many queries want is read once.
    const std::size_t slice =
        std::clamp<std::size_t>(4096 / queries.count, 64, kMaxFeatures / kLineBytes) * kLineBytes;
    const std::size_t slices = divide_up(dimension, slice);
    std::vector<std::size_t> order(pairs.size());
    std::iota(order.begin(), order.end(), 0);
    if (slices > 1) std::ranges::sort(order, {}, [&](std::size_t p) { return pairs[p].row; });
    std::vector<const std::int8_t*> codes;
    for (const std::size_t p : order) {
      const auto [segment, row] = gallery().place(pairs[p].row);
      codes.push_back(segment->code(row));
    }

    std::ranges::fill(out, 0);
    const std::size_t per_task = divide_up(kTaskWork, std::min(slice, dimension));
    const std::size_t runs = divide_up(pairs.size(), per_task);
    parallel_for(slices * runs, [&](std::size_t task, std::size_t) {
      const std::size_t from = task / runs * slice, first = task % runs * per_task;
      for (std::size_t i = first; i < std::min(pairs.size(), first + per_task); ++i) {
        const std::int8_t* query = queries.values + pairs[order[i]].query * dimension;
        for (std::size_t l = 0; l < layers; ++l) {
          const std::size_t begin = std::max(from, layout.begin(l)),
                            end = std::min(from + slice, layout.end(l));
          if (begin >= end) continue;
          const std::int32_t dot = kernel.row_dot(query + begin, codes[i] + begin, end - begin);
          std::int64_t& sum = out[order[i] * layers + l];
          if (slices == 1) {
            sum = dot;
          } else {
            std::atomic_ref(sum).fetch_add(dot, std::memory_order_relaxed);
          }
        }
      }
    });
  }

  void range_dots(const Codes& queries, std::size_t first, std::size_t count,
                  std::span<std::int64_t> out) const override {
    const std::size_t layers = gallery().layout().layers();
    const bool by_planes = gallery().layout().sparse();
    std::vector<Pair> pairs;
    for (std::size_t row = first; row < first + count; ++row) {
      if (by_planes && !std::ranges::binary_search(loose_rows_, row)) continue;
      for (std::size_t q = 0; q < queries.count; ++q) pairs.push_back({q, row});
    }
    std::vector<std::int64_t> dots(pairs.size() * layers);
    pair_dots(queries, pairs, dots);
    for (std::size_t p = 0; p < pairs.size(); ++p) {
      std::copy_n(&dots[p * layers], layers,
                  &out[(pairs[p].query * count + pairs[p].row - first) * layers]);
    }
    if (by_planes) plane_range_dots(queries, first, count, out);
  }

 private:
  // Rebuilds exact sums from both planes, reading only the features where a query is not zero.
  void plane_range_dots(const Codes& queries, std::size_t first, std::size_t count,
                        std::span<std::int64_t> out) const {
    const Layout& layout = gallery().layout();
    const std::size_t layers = layout.layers();
    const Nibbles nibbles(layout);
    const PlaneQueries planned(layout, queries, std::vector<float>(layers, 1), 0);
    // Layer by layer: a trunk's last layers are its smallest, so the threads finish together.
    parallel_for(layers * blocks_.size(), [&](std::size_t task, std::size_t) {
      const std::size_t l = task / blocks_.size();
      const Block& block = blocks_[task % blocks_.size()];
      const std::size_t begin = std::max(first, block.first),
                        end = std::min(first + count, block.first + block.rows);
      if (begin >= end) return;
      std::vector<std::int32_t> high(queries.count * kLineRows), low(high.size());
      planned.dots(block.segment->high_plane(block.index), l, high.data());
      planned.dots(block.segment->low_plane(block.index), l, low.data());
      for (std::size_t q = 0; q < queries.count; ++q) {
        const std::int64_t bias = std::int64_t{nibbles.bias} * planned.total(q, l);
        for (std::size_t row = begin; row < end; ++row) {
          const std::size_t at = q * kLineRows + row - block.first;
          out[(q * count + row - first) * layers + l] =
              std::int64_t{nibbles.step} * high[at] + low[at] - bias;
        }
      }
    });
  }

  std::vector<Block> blocks_;
  std::vector<std::size_t> loose_rows_;  // in no block, so always on the shortlist
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Scanner> make_cpu_scanner(std::shared_ptr<const Gallery> gallery) {
  return std::make_unique<cpu::CpuScanner>(std::move(gallery));
}

}  // namespace sketchtex
