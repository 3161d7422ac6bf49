// Long codes go a slice at a time and in row order. The queries' slices then stay in cache, and a
// row that many queries want is read once.
#include "cpu/pair_dots.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "sketchtex/cpu.h"

namespace sketchtex::cpu {

void pair_dots(const Gallery& gallery, const Codes& queries, std::span<const Pair> pairs,
               std::span<std::int64_t> out) {
  if (pairs.empty()) return;
  const Layout& layout = gallery.layout();
  const Kernels& kernel = kernels();
  const std::size_t layers = layout.layers(), dimension = layout.dimension();
  const std::size_t slice =
      std::clamp<std::size_t>(8192 / queries.count, 64, kMaxFeatures / kLineBytes) * kLineBytes;
  const std::size_t slices = divide_up(dimension, slice);
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  if (slices > 1) std::ranges::sort(order, {}, [&](std::size_t p) { return pairs[p].row; });
  std::vector<const std::int8_t*> codes;
  for (const std::size_t p : order) {
    const auto [segment, row] = gallery.place(pairs[p].row);
    codes.push_back(segment->code(row));
  }

  std::ranges::fill(out, 0);
  // With several slices, threads would meet at a pair, so each sums apart.
  std::vector<std::vector<std::int64_t>> apart(slices > 1 ? thread_count() : 0);
  const std::size_t per_task = slices >= 4 * thread_count()
                                   ? pairs.size()
                                   : divide_up(std::size_t{1} << 19, std::min(slice, dimension));
  const std::size_t runs = divide_up(pairs.size(), per_task);
  parallel_for(slices * runs, [&](std::size_t task, std::size_t worker) {
    if (slices > 1) apart[worker].resize(out.size());
    std::int64_t* sums = slices > 1 ? apart[worker].data() : out.data();
    const std::size_t from = task / runs * slice, first = task % runs * per_task;
    const std::size_t last = std::min(pairs.size(), first + per_task);
    for (std::size_t l = 0; l < layers; ++l) {
      const std::size_t begin = std::max(from, layout.begin(l)),
                        end = std::min(from + slice, layout.end(l));
      if (begin >= end) continue;
      for (std::size_t i = first, next = first; i < last; ++i) {
        while (next + 1 < last && (next <= i || codes[next] == codes[i])) ++next;
        const std::int8_t* query = queries.values + pairs[order[i]].query * dimension;
        sums[order[i] * layers + l] +=
            kernel.row_dot(query + begin, codes[i] + begin, end - begin, codes[next] + begin);
      }
    }
  });
  for (const auto& sums : apart) std::ranges::transform(sums, out, out.begin(), std::plus());
}

}  // namespace sketchtex::cpu
