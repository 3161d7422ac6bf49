#include "cpu/pool.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "search/scoring.h"
#include "search/top_k.h"

namespace sketchtex::cpu {
namespace {

// A smaller gallery is scanned in full, in about a millisecond.
constexpr std::size_t kFewestPooledRows = std::size_t{1} << 17;
// `python -m bench million` measures the recall that these give.
constexpr std::size_t kSmallestPool = 3000, kRowsPerPooled = 333, kPooledPerListed = 4;
constexpr std::size_t kRowsPerTask = 512;

// The weighted sums of one query's 8-bit cosines with rows that lie far apart.
void score_rows(const Gallery& gallery, const Codes& queries, std::size_t query,
                std::span<const float> weights, std::span<const std::size_t> rows,
                std::span<float> scores) {
  constexpr std::size_t kFetchAhead = 6;
  const Layout& layout = gallery.layout();
  const Kernels& kernel = kernels();
  std::vector<Gallery::Place> places;
  for (const std::size_t row : rows) places.push_back(gallery.place(row));
  // In a loop of their own, these loads overlap.
  std::vector<float> scales(rows.size() * layout.layers());
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    for (std::size_t r = 0; r < rows.size() && weights[l] != 0; ++r)
      scales[r * layout.layers() + l] = places[r].segment->scales(l)[places[r].row];
  }
  const std::int8_t* values = queries.values + query * layout.dimension();
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const Gallery::Place own = places[r], next = places[std::min(r + kFetchAhead, rows.size() - 1)];
    scores[r] = 0;
    for (std::size_t l = 0; l < layout.layers(); ++l) {
      if (weights[l] == 0) continue;
      const std::size_t at = layout.begin(l);
      const std::int32_t dot =
          kernel.row_dot(values + at, own.segment->code(own.row) + at, layout.end(l) - at,
                         next.segment->code(next.row) + at);
      scores[r] += weights[l] * cosine_of(dot, queries.scales[query * layout.layers() + l],
                                          scales[r * layout.layers() + l]);
    }
  }
}

}  // namespace

bool is_pooled(const Gallery& gallery) {
  const Layout& layout = gallery.layout();
  return gallery.rows() >= kFewestPooledRows && !layout.sparse() &&
         layout.dimension() <= Predictor::kLargestDimension;
}

std::vector<Pair> shortlist_from_pool(const HostScanner& scanner, const Codes& queries,
                                      std::span<const float> weights,
                                      std::span<const std::uint8_t> wanted, std::size_t length,
                                      Pool& pool) {
  const Gallery& gallery = scanner.gallery();
  if (pool.rows.empty()) {
    const std::size_t size =
        std::max({kSmallestPool, gallery.rows() / kRowsPerPooled,
                  kPooledPerListed * std::max(length, pool.longest_shortlist)});
    const OwnedCodes stand_ins = scanner.predictor().stand_ins(queries, weights);
    const std::vector<float> ones(weights.size(), 1);
    pool.rows.resize(queries.count);
    for (const auto& [query, row] : scanner.shortlist(stand_ins.view(), ones, wanted, size, true))
      pool.rows[query].push_back(row);
  }
  std::vector<Pair> shortlist;
  for (std::size_t q = 0; q < queries.count; ++q) {
    const std::span<const std::size_t> rows = pool.rows[q];
    std::vector<float> scores(rows.size());
    parallel_for(divide_up(rows.size(), kRowsPerTask), [&](std::size_t task, std::size_t) {
      const std::size_t first = task * kRowsPerTask,
                        count = std::min(kRowsPerTask, rows.size() - first);
      score_rows(gallery, queries, q, weights, rows.subspan(first, count),
                 std::span(scores).subspan(first, count));
    });
    TopK top(length);
    for (std::size_t r = 0; r < rows.size(); ++r) {
      if (scores[r] >= top.floor() && wanted[rows[r]])
        top.offer({scores[r], gallery.place(rows[r]).id(), rows[r]});
    }
    for (const Candidate& best : top.best()) shortlist.push_back({q, best.row});
  }
  return shortlist;
}

}  // namespace sketchtex::cpu
