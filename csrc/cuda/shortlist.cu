// The coarse scan.
//
// Short codes: a warp scores a whole block and writes only each query's best row, so a batch writes
// 128 times less than its scores. The best n rows lie in the blocks of the n best of those, and
// only these blocks are then scored row by row. Long or sparse codes come in few blocks, so there
// warps share a block by runs of features.
#include <algorithm>

#include "cuda/kernels.h"
#include "cuda/plane_product.cuh"
#include "search/nibbles.h"

namespace sketchtex::cuda {
namespace {

constexpr unsigned kThreads = 128;

// A layer adds (sum * gain + offset) * the row's scale to a coarse score.
struct alignas(8) Term {
  float gain, offset;
};

struct Scan {
  Slab slab;
  Layers layers;
  Codes queries;
  const Term* terms;  // [queries, layers]

  __device__ Columns columns(std::size_t first, unsigned most) const {
    const std::size_t left = queries.count - first, dimension = slab.record.dimension;
    return {queries.values + first * dimension, dimension,
            left < most ? static_cast<unsigned>(left) : most};
  }
};

// A warp for each query and layer.
__global__ void make_terms(const __grid_constant__ Scan scan, Nibbles nibbles, Term* terms) {
  const std::size_t index = warp_index();
  if (index >= scan.queries.count * scan.layers.count) return;
  const Run run = scan.layers.whole(static_cast<std::uint32_t>(index % scan.layers.count));
  const std::int8_t* values = scan.columns(index / scan.layers.count, 1).values;
  int total = 0;
  for (std::uint32_t f = run.begin + lane(); f < run.end && nibbles.centre != 0; f += kWarp)
    total += values[f];
  total = sum_across(total);
  const float weight = scan.layers.weights[run.layer] * scan.queries.scales[index];
  if (lane() == 0) {
    terms[index] = {weight * static_cast<float>(nibbles.step),
                    weight * nibbles.centre * static_cast<float>(total)};
  }
}

// Adds to scores[tile][byte][i], for the rows and columns of plane_product.
template <unsigned kTiles>
__device__ inline void score_block(const Scan& scan, std::uint32_t block, std::size_t first_query,
                                   const Columns& columns, float (&scores)[kTiles][8][4]) {
  for (std::uint32_t l = 0; l < scan.layers.count; ++l) {
    if (scan.layers.weights[l] == 0) continue;
    int sums[kTiles][8][4] = {};
    plane_product<kTiles, false>(scan.slab.plane(block), columns, scan.layers.whole(l), sums);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      // The rows of four consecutive bytes are consecutive.
      const float4 first = load<float4>(scan.slab.scales(block, l) + row_of(0, i));
      const float4 second = load<float4>(scan.slab.scales(block, l) + row_of(4, i));
      const float scales[8] = {first.x,  first.y,  first.z,  first.w,
                               second.x, second.y, second.z, second.w};
#pragma unroll
      for (unsigned tile = 0; tile < kTiles; ++tile) {
        const unsigned column = column_of(tile, i) < columns.count ? column_of(tile, i) : 0;
        const Term term = scan.terms[(first_query + column) * scan.layers.count + l];
        const float gain = i < 2 ? term.gain : term.gain / 16;
#pragma unroll
        for (unsigned byte = 0; byte < 8; ++byte) {
          const float sum = static_cast<float>(sums[tile][byte][i]);
          scores[tile][byte][i] =
              fmaf(fmaf(sum, gain, term.offset), scales[byte], scores[tile][byte][i]);
        }
      }
    }
  }
}

__device__ inline bool wins_tie(const Slab& slab, std::uint32_t slot, std::uint32_t other) {
  if (slot == Entry::kNone || other == Entry::kNone) return slot < other;
  return slab.id(slot) != slab.id(other) ? slab.id(slot) < slab.id(other) : slot < other;
}

__device__ inline void keep_better(const Slab& slab, float score, std::uint32_t slot, Entry& best) {
  if (score > best.score || (score == best.score && wins_tie(slab, slot, best.slot))) {
    best.score = score;
    best.slot = slot;
  }
}

// A warp for each block and group of queries. Writes [queries, blocks].
template <unsigned kTiles>
__global__ void __launch_bounds__(kThreads)
    best_of_blocks(const __grid_constant__ Scan scan, Entry* out) {
  constexpr unsigned kGroup = kTiles * kTileQueries;
  const std::size_t groups = divide_up(scan.queries.count, kGroup),
                    first_query = warp_index() % groups * kGroup;
  if (warp_index() / groups >= scan.slab.blocks) return;
  const auto block = static_cast<std::uint32_t>(warp_index() / groups);
  if (const uint4 mask = load<uint4>(scan.slab.wanted + block * kMaskWords);
      (mask.x | mask.y | mask.z | mask.w) == 0) {
    if (lane() < scan.columns(first_query, kGroup).count)
      out[(first_query + lane()) * scan.slab.blocks + block] = {};
    return;
  }
  if constexpr (kTiles > 1) {
    // These warps need so many registers that too few run to keep the memory busy by their loads.
    for (std::uint32_t l = 0; l < scan.layers.count; ++l) {
      const Run run = scan.layers.whole(l);
      for (std::size_t f = run.begin + warp_index() % groups * kWarp + lane();
           f < run.end && scan.layers.weights[l] != 0; f += groups * kWarp) {
        prefetch(scan.slab.plane(block) + f * cpu::kLineBytes);
      }
    }
  }
  const Columns columns = scan.columns(first_query, kGroup);
  float scores[kTiles][8][4] = {};
  score_block(scan, block, first_query, columns, scores);

  unsigned wanted = 0;
#pragma unroll
  for (unsigned n = 0; n < 16; ++n) {
    wanted |= unsigned{scan.slab.wants(block * kBlockRows + row_of(n % 8, n / 8 * 2))} << n;
  }
#pragma unroll
  for (unsigned n = 0; n < 2 * kTiles; ++n) {
    const unsigned tile = n / 2, column = column_of(tile, n);
    Entry best{-INFINITY};
#pragma unroll
    for (unsigned r = 0; r < 16; ++r) {
      const unsigned byte = r % 8, i = r / 8 * 2 + n % 2;
      if (column < columns.count && (wanted >> r & 1)) {
        keep_better(scan.slab, scores[tile][byte][i], block * kBlockRows + row_of(byte, i), best);
      }
    }
#pragma unroll
    for (int step = 4; step < 32; step *= 2) {
      const float score = __shfl_xor_sync(kAllLanes, best.score, step);
      const std::uint32_t slot = __shfl_xor_sync(kAllLanes, best.slot, step);
      if (slot != Entry::kNone) keep_better(scan.slab, score, slot, best);
    }
    if (quad() == 0 && column < columns.count)
      out[(first_query + column) * scan.slab.blocks + block] = best;
  }
}

// A warp for each query and each of its `count` blocks, or each block if none are `chosen`.
// Writes [queries, count, 128].
__global__ void __launch_bounds__(kThreads)
    rows_of_blocks(const __grid_constant__ Scan scan, const Entry* chosen, std::size_t count,
                   Entry* out) {
  const std::size_t query = warp_index() / count;
  if (query >= scan.queries.count) return;
  const bool empty = chosen && chosen[warp_index()].empty();
  const auto block = static_cast<std::uint32_t>(chosen ? chosen[warp_index()].slot / kBlockRows
                                                       : warp_index() % count);
  float scores[1][8][4] = {};
  if (!empty) score_block(scan, block, query, scan.columns(query, 1), scores);
  if (lane_in_quad() != 0) return;
#pragma unroll
  for (unsigned r = 0; r < 16; ++r) {
    const unsigned byte = r % 8, i = r / 8 * 2, slot = block * kBlockRows + row_of(byte, i);
    out[warp_index() * kBlockRows + row_of(byte, i)] =
        entry_of(!empty && scan.slab.wants(slot), scores[0][byte][i], slot);
  }
}

// A warp for each block, run and group of queries. Adds to [queries, layers, slots].
template <unsigned kTiles, bool kSkip>
__global__ void __launch_bounds__(kThreads)
    sum_runs(const __grid_constant__ Scan scan, std::uint32_t length, int* out) {
  constexpr unsigned kGroup = kTiles * kTileQueries;
  const std::size_t groups = divide_up(scan.queries.count, kGroup),
                    first_query = warp_index() % groups * kGroup;
  // Blocks vary faster than runs, so that the queries' values are still in the cache.
  const std::size_t task = warp_index() / groups, number = task / scan.slab.blocks;
  if (number >= scan.layers.runs(length)) return;
  const auto block = static_cast<std::uint32_t>(task % scan.slab.blocks);
  const Run run = scan.layers.run(static_cast<std::uint32_t>(number), length);
  if (scan.layers.weights[run.layer] == 0) return;
  const Columns columns = scan.columns(first_query, kGroup);
  int sums[kTiles][8][4] = {};
  plane_product<kTiles, kSkip>(scan.slab.plane(block), columns, run, sums);
#pragma unroll
  for (unsigned n = 0; n < 4 * kTiles; ++n) {
    const unsigned tile = n / 4, i = n % 4, column = column_of(tile, i);
    if (column >= columns.count) continue;
    int* rows = out + ((first_query + column) * scan.layers.count + run.layer) * scan.slab.slots() +
                std::size_t{block} * kBlockRows;
#pragma unroll
    for (unsigned byte = 0; byte < 8; ++byte)
      atomicAdd(rows + row_of(byte, i), sums[tile][byte][i] / (i < 2 ? 1 : 16));
  }
}

// A thread for each query and slot. Writes [queries, slots].
__global__ void score_sums(const __grid_constant__ Scan scan, const int* sums, Entry* out) {
  const std::size_t slots = scan.slab.slots(), query = thread_index() / slots;
  if (query >= scan.queries.count) return;
  const auto slot = static_cast<std::uint32_t>(thread_index() % slots);
  float score = 0;
  for (std::uint32_t l = 0; l < scan.layers.count; ++l) {
    const std::size_t at = query * scan.layers.count + l;
    score += (static_cast<float>(sums[at * slots + slot]) * scan.terms[at].gain +
              scan.terms[at].offset) *
             scan.slab.scales(slot / kBlockRows, l)[slot % kBlockRows];
  }
  out[thread_index()] = entry_of(scan.slab.wants(slot), score, slot);
}

bool is_scanned_by_runs(const Layout& layout) {
  return layout.sparse() || layout.dimension() > kLongestRun;
}

Lists score_by_runs(const Scan& scan) {
  const std::size_t queries = scan.queries.count, slots = scan.slab.slots();
  const auto sums = Buffer<int>::zeros(queries * scan.layers.count * slots);
  // A batch takes longer runs, since each ends in an atomic addition for every query and row.
  const std::uint32_t length = queries == 1 ? 1024 : 8192;
  const std::size_t group = queries > kTileQueries ? 2 * kTileQueries : kTileQueries;
  launch(queries == 1              ? sum_runs<1, true>
         : queries <= kTileQueries ? sum_runs<1, false>
                                   : sum_runs<2, false>,
         divide_up(queries, group) * scan.slab.blocks * scan.layers.runs(length) * kWarp, kThreads,
         scan, length, sums.data());
  Lists rows{Buffer<Entry>(queries * slots), slots};
  launch(score_sums, queries * slots, kThreads, scan, sums.data(), rows.entries.data());
  return rows;
}

Lists score_best_blocks(const Scan& scan, std::size_t count) {
  const std::size_t queries = scan.queries.count, blocks = scan.slab.blocks;
  Lists chosen{{}, blocks};
  if (blocks > count) {
    chosen.entries = Buffer<Entry>(queries * blocks);
    const std::size_t group = queries > kTileQueries ? 2 * kTileQueries : kTileQueries;
    launch(queries > kTileQueries ? best_of_blocks<2> : best_of_blocks<1>,
           divide_up(queries, group) * blocks * kWarp, kThreads, scan, chosen.entries.data());
    chosen = select_best(scan.slab, chosen, queries, count);
  }
  Lists rows{Buffer<Entry>(queries * chosen.length * kBlockRows), chosen.length * kBlockRows};
  launch(rows_of_blocks, queries * chosen.length * kWarp, kThreads, scan, chosen.entries.data(),
         chosen.length, rows.entries.data());
  return rows;
}

}  // namespace

std::size_t shortlist_room(const Slab& slab, const Layout& layout, std::size_t count) {
  if (is_scanned_by_runs(layout)) return slab.slots() * layout.layers();
  return slab.blocks + std::min<std::size_t>(slab.blocks, count) * kBlockRows;
}

Lists shortlist(const Slab& slab, const Layout& layout, const Codes& queries,
                std::span<const float> layer_weights, std::size_t count) {
  const Buffer<Term> terms(queries.count * layout.layers());
  const Scan scan{slab, Layers(layout, layer_weights), queries, terms.data()};
  launch(make_terms, terms.size() * kWarp, kThreads, scan, Nibbles(layout), terms.data());
  return select_best(
      slab, is_scanned_by_runs(layout) ? score_by_runs(scan) : score_best_blocks(scan, count),
      queries.count, count);
}

}  // namespace sketchtex::cuda
