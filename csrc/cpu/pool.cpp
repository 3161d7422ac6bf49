#include "cpu/pool.h"

#include <algorithm>
#include <unordered_set>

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
constexpr std::size_t kScannedPerPooled = 2;
// The share of the scores' variance that a first scan may leave unexplained, and a second one.
constexpr float kUnexplained[] = {0.05f, 0.01f};
// The second is made if over this share of a pool's leading rows came from the first's worse half.
constexpr float kMostMispredicted = 0.02f;
constexpr std::size_t kPooledPerLeading = 20;
// With more than this share of a shortlist from its worse half, a pool's query has left it behind.
constexpr float kMostFromEdge = 0.25f;
// A large gallery has many near ties, which SimNet orders otherwise than its linear fit does.
constexpr std::size_t kLongerForSimnet = 3;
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

std::span<const Candidate> first_of(std::span<const Candidate> best, std::size_t count) {
  return best.first(std::min(best.size(), count));
}

// Whether so many of the best come from the worse half of `size` rows that more may lie beyond.
bool reaches_edge(std::span<const Candidate> best, std::size_t size, float most) {
  const auto from_edge =
      std::ranges::count_if(best, [&](const Candidate& own) { return 2 * own.row >= size; });
  return static_cast<float>(from_edge) > most * static_cast<float>(best.size());
}

// Scans for the pools of the `chosen` queries, and leaves each best first. Where a few features
// turn out to predict the best rows badly, it scans again with most of them.
void fill(const HostScanner& scanner, const Codes& queries, std::vector<std::size_t> chosen,
          std::span<const float> weights, std::span<const std::uint8_t> wanted, std::size_t size,
          Pool& pool) {
  const std::vector<float> ones(weights.size(), 1);
  const std::size_t scanned = kScannedPerPooled * size;
  for (const float unexplained : kUnexplained) {
    if (chosen.empty()) return;
    const OwnedCodes stand_ins =
        scanner.predictor().stand_ins(queries, chosen, weights, unexplained);
    std::vector<std::vector<std::size_t>> found(chosen.size());
    for (const auto& [n, row] : scanner.shortlist(stand_ins.view(), ones, wanted, scanned, true))
      found[n].push_back(row);
    std::vector<std::size_t> unsure;
    for (std::size_t n = 0; n < chosen.size(); ++n) {
      std::vector<std::size_t>& rows = pool.rows[chosen[n]];
      // A moved query's own hits owe much to detail that the scan misses, so the old pool competes.
      if (!rows.empty()) {
        const std::unordered_set<std::size_t> fresh(found[n].begin(), found[n].end());
        std::erase_if(rows, [&](std::size_t row) { return fresh.contains(row); });
      }
      const std::size_t kept = rows.size();
      found[n].insert(found[n].begin(), rows.begin(), rows.end());
      rows.clear();
      const auto best = best_of(scanner.gallery(), queries, chosen[n], weights, found[n], size);
      for (const Candidate& own : best) rows.push_back(found[n][own.row]);
      const auto leading = first_of(best, size / kPooledPerLeading);
      if (reaches_edge(leading, scanned + 2 * kept, kMostMispredicted)) unsure.push_back(chosen[n]);
    }
    chosen = unsure;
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
                                      bool for_simnet, Pool& pool) {
  const Gallery& gallery = scanner.gallery();
  const std::size_t size = std::max({kSmallestPool, gallery.rows() / kRowsPerPooled,
                                     kPooledPerListed * std::max(length, pool.longest_shortlist)});
  const std::size_t count = for_simnet ? kLongerForSimnet * length : length;
  pool.rows.resize(queries.count);
  std::vector<std::vector<std::size_t>> listed(queries.count);
  std::vector<std::size_t> stale;
  for (std::size_t q = 0; q < queries.count; ++q) {
    const auto best = best_of(gallery, queries, q, weights, pool.rows[q], count);
    for (const Candidate& own : best) listed[q].push_back(pool.rows[q][own.row]);
    if (best.empty() || reaches_edge(first_of(best, length), size, kMostFromEdge))
      stale.push_back(q);
  }
  fill(scanner, queries, stale, weights, wanted, size, pool);
  for (const std::size_t q : stale) {
    listed[q] = pool.rows[q];
    listed[q].resize(std::min(count, listed[q].size()));
  }
  std::vector<Pair> shortlist;
  for (std::size_t q = 0; q < queries.count; ++q) {
    for (const std::size_t row : listed[q]) shortlist.push_back({q, row});
  }
  return shortlist;
}

}  // namespace sketchtex::cpu
