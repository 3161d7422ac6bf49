// Exact sums of the 8-bit codes on the tensor cores, and the scores that follow from them.
//
// A warp takes 16 rows, a group of queries and a run of features; a lane reads 16 bytes of every
// 64. 127 * 127 * 8,192 is far below 2^31, and runs are added in 64 bits.
#include "cuda/kernels.h"
#include "cuda/warp.cuh"
#include "search/scoring.h"

namespace sketchtex::cuda {
namespace {

constexpr unsigned kThreads = 128;
constexpr unsigned kTileRows = 16;
constexpr std::uint32_t kRunLength = 8192;

struct Pairs {
  Slab slab;
  Layers layers;
  Codes queries;
  const Entry* lists;
  std::size_t length, stride;

  __device__ Entry entry(std::size_t query, std::size_t place) const {
    return place < length ? lists[query * stride + place] : Entry{};
  }
};

// `group` queries share a list. Adds to [queries, length, layers].
template <unsigned kTiles>
__global__ void __launch_bounds__(kThreads)
    multiply_codes(const __grid_constant__ Pairs pairs, unsigned group, unsigned long long* out) {
  const std::size_t groups = divide_up(pairs.queries.count, group),
                    row_tiles = divide_up(pairs.length, kTileRows);
  const std::size_t first_query = warp_index() % groups * group, task = warp_index() / groups;
  if (task / row_tiles >= pairs.layers.runs(kRunLength)) return;
  const Run run = pairs.layers.run(static_cast<std::uint32_t>(task / row_tiles), kRunLength);
  const std::size_t left = pairs.queries.count - first_query, columns = left < group ? left : group;
  const std::size_t place = task % row_tiles * kTileRows + quad();

  // Rows and columns that do not exist read the first query, and their sums are dropped.
  const std::size_t dimension = pairs.slab.record.dimension;
  const std::int8_t* spare = pairs.queries.values + first_query * dimension;
  const Entry upper = pairs.entry(first_query, place), lower = pairs.entry(first_query, place + 8);
  const std::int8_t* upper_code = upper.empty() ? spare : pairs.slab.code(upper.slot);
  const std::int8_t* lower_code = lower.empty() ? spare : pairs.slab.code(lower.slot);

  int sums[kTiles][4] = {};
#pragma unroll 4
  for (std::uint32_t step = run.begin; step < run.end; step += 64) {
    const std::uint32_t f = step + 16 * lane_in_quad();
    const uint4 a = load<uint4>(upper_code + f), b = load<uint4>(lower_code + f);
#pragma unroll
    for (unsigned tile = 0; tile < kTiles; ++tile) {
      const unsigned column = tile * kTileQueries + quad();
      const uint4 query = load<uint4>(spare + (column < columns ? column : 0) * dimension + f);
      multiply<true>(sums[tile], {a.x, b.x, a.y, b.y}, {query.x, query.y});
      multiply<true>(sums[tile], {a.z, b.z, a.w, b.w}, {query.z, query.w});
    }
  }
#pragma unroll
  for (unsigned n = 0; n < 4 * kTiles; ++n) {
    const unsigned tile = n / 4, i = n % 4,
                   column = tile * kTileQueries + 2 * lane_in_quad() + i % 2;
    if (column >= columns || (i < 2 ? upper : lower).empty()) continue;
    const std::size_t pair = (first_query + column) * pairs.length + place + i / 2 * 8;
    // Unsigned addition wraps, so it adds negative sums too.
    atomicAdd(out + pair * pairs.layers.count + run.layer,
              static_cast<unsigned long long>(static_cast<long long>(sums[tile][i])));
  }
}

// A thread for each pair. Writes [pairs, layers] and, for SimNet, [pairs, own].
__global__ void make_cosines(const __grid_constant__ Pairs pairs, const std::int64_t* dots,
                             std::size_t own, float* cosines, float* inputs) {
  const std::size_t pair = thread_index(), query = pair / pairs.length, layers = pairs.layers.count;
  if (query >= pairs.queries.count) return;
  const Entry entry = pairs.entry(query, pair % pairs.length);
  for (std::size_t l = 0; l < layers; ++l) {
    const float scale =
        entry.empty() ? 0 : pairs.slab.scales(entry.slot / kBlockRows, l)[entry.slot % kBlockRows];
    const float cosine =
        cosine_of(dots[pair * layers + l], pairs.queries.scales[query * layers + l], scale);
    cosines[pair * layers + l] = cosine;
    if (l < own) inputs[pair * own + l] = cosine;
  }
}

__global__ void make_scores(const __grid_constant__ Pairs pairs, const float* cosines,
                            std::size_t own, const float* simnet, float colour_share, Entry* out) {
  const std::size_t pair = thread_index(), query = pair / pairs.length, place = pair % pairs.length;
  if (query >= pairs.queries.count) return;
  const Entry entry = pairs.entry(query, place);
  const float score = score_of(cosines + pair * pairs.layers.count, own, pairs.layers.weights,
                               simnet ? simnet + pair : nullptr, colour_share);
  out[pair] = entry_of(!entry.empty(), score, entry.slot, static_cast<std::uint32_t>(place));
}

// A thread for each of `count` best entries of each query.
__global__ void gather_cosines(const __grid_constant__ Pairs pairs, const float* cosines,
                               const Entry* best, std::size_t count, float* out) {
  const std::size_t query = thread_index() / count, layers = pairs.layers.count;
  if (query >= pairs.queries.count) return;
  const float* own = cosines + (query * pairs.length + best[thread_index()].pair) * layers;
  for (std::size_t l = 0; l < layers; ++l) out[thread_index() * layers + l] = own[l];
}

Buffer<float> run_simnet(const Ranking& ranking, const Buffer<float>& inputs, std::size_t count) {
  if (ranking.simnet_on_device) {
    Buffer<float> scores(count);
    ranking.simnet({inputs.data(), inputs.size()}, {scores.data(), count});
    return scores;
  }
  std::vector<float> scores(count);
  ranking.simnet(inputs.to_host(), scores);
  return Buffer<float>::of(scores);
}

}  // namespace

Buffer<std::int64_t> code_dots(const Slab& slab, const Layout& layout, const Codes& queries,
                               const Lists& lists) {
  const Pairs pairs{slab,         Layers(layout), queries, lists.entries.data(),
                    lists.length, lists.stride()};
  auto dots = Buffer<std::int64_t>::zeros(queries.count * lists.length * layout.layers());
  const bool wide = lists.shared && queries.count > kTileQueries;
  const unsigned group = wide ? 4 * kTileQueries : lists.shared ? kTileQueries : 1;
  const std::size_t warps = divide_up(queries.count, group) * divide_up(lists.length, kTileRows) *
                            pairs.layers.runs(kRunLength);
  launch(wide ? multiply_codes<4> : multiply_codes<1>, warps * kWarp, kThreads, pairs, group,
         reinterpret_cast<unsigned long long*>(dots.data()));
  return dots;
}

Rescored rescore(const Slab& slab, const Layout& layout, const Codes& queries,
                 const Ranking& ranking, const Lists& lists, std::size_t count) {
  const Pairs pairs{slab,         Layers(layout, ranking.weights),
                    queries,      lists.entries.data(),
                    lists.length, lists.stride()};
  const std::size_t total = queries.count * lists.length, own = ranking.weights.size();
  const Buffer<std::int64_t> dots = code_dots(slab, layout, queries, lists);
  const Buffer<float> cosines(total * layout.layers()), inputs(total * own);
  launch(make_cosines, total, kThreads, pairs, dots.data(), own, cosines.data(), inputs.data());
  const Buffer<float> simnet =
      ranking.simnet ? run_simnet(ranking, inputs, total) : Buffer<float>();
  const Lists scored{Buffer<Entry>(total), lists.length};
  launch(make_scores, total, kThreads, pairs, cosines.data(), own, simnet.data(),
         ranking.colour_share, scored.entries.data());

  const Lists best = select_best(slab, scored, queries.count, count);
  const Buffer<float> kept(queries.count * best.length * layout.layers());
  launch(gather_cosines, queries.count * best.length, kThreads, pairs, cosines.data(),
         best.entries.data(), best.length, kept.data());
  return {best, kept};
}

}  // namespace sketchtex::cuda
