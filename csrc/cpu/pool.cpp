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
constexpr std::size_t kSmallestPool = 1000, kRowsPerPooled = 1000, kPooledPerListed = 4;
constexpr float kScannedPerPooled = 2.5f;
// With more than this share of a shortlist from its worse half, a pool's query has left it behind.
constexpr float kMostFromEdge = 0.25f;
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

// The best `count` of these rows, as their places in `rows`, in order.
std::vector<Candidate> best_of(const Gallery& gallery, const Codes& queries, std::size_t query,
                               std::span<const float> weights, std::span<const std::size_t> rows,
                               std::size_t count) {
  std::vector<float> scores(rows.size());
  parallel_for(divide_up(rows.size(), kRowsPerTask), [&](std::size_t task, std::size_t) {
    const std::size_t first = task * kRowsPerTask, n = std::min(kRowsPerTask, rows.size() - first);
    score_rows(gallery, queries, query, weights, rows.subspan(first, n),
               std::span(scores).subspan(first, n));
  });
  TopK top(count);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    if (scores[r] >= top.floor()) top.offer({scores[r], gallery.place(rows[r]).id(), r});
  }
  std::vector<Candidate> best = top.best();
  std::ranges::sort(best, [](const auto& a, const auto& b) { return ranks_before(a, b); });
  return best;
}

// Scans for the pools of the `chosen` queries, and leaves each best first.
void fill(const HostScanner& scanner, const Codes& queries, std::span<const std::size_t> chosen,
          std::span<const float> weights, std::span<const std::uint8_t> wanted, std::size_t size,
          Pool& pool) {
  const OwnedCodes stand_ins = scanner.predictor().stand_ins(queries, chosen, weights);
  const std::vector<float> ones(weights.size(), 1);
  const auto scanned = static_cast<std::size_t>(kScannedPerPooled * static_cast<float>(size));
  std::vector<std::vector<std::size_t>> found(chosen.size());
  for (const auto& [n, row] : scanner.shortlist(stand_ins.view(), ones, wanted, scanned, true))
    found[n].push_back(row);
  for (std::size_t n = 0; n < chosen.size(); ++n) {
    std::vector<std::size_t>& rows = pool.rows[chosen[n]] = {};
    for (const Candidate& best :
         best_of(scanner.gallery(), queries, chosen[n], weights, found[n], size))
      rows.push_back(found[n][best.row]);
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
  const std::size_t size = std::max({kSmallestPool, gallery.rows() / kRowsPerPooled,
                                     kPooledPerListed * std::max(length, pool.longest_shortlist)});
  pool.rows.resize(queries.count);
  std::vector<std::vector<std::size_t>> listed(queries.count);
  std::vector<std::size_t> stale;
  for (std::size_t q = 0; q < queries.count; ++q) {
    float from_edge = 0;
    for (const Candidate& best : best_of(gallery, queries, q, weights, pool.rows[q], length)) {
      listed[q].push_back(pool.rows[q][best.row]);
      from_edge += 2 * best.row >= size;
    }
    if (listed[q].empty() || from_edge > kMostFromEdge * static_cast<float>(length))
      stale.push_back(q);
  }
  if (!stale.empty()) fill(scanner, queries, stale, weights, wanted, size, pool);
  for (const std::size_t q : stale) {
    listed[q] = pool.rows[q];
    listed[q].resize(std::min(length, listed[q].size()));
  }
  std::vector<Pair> shortlist;
  for (std::size_t q = 0; q < queries.count; ++q) {
    for (const std::size_t row : listed[q]) shortlist.push_back({q, row});
  }
  return shortlist;
}

}  // namespace sketchtex::cpu
