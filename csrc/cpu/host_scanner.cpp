#include "cpu/host_scanner.h"

#include <algorithm>

#include "cpu/pool.h"
#include "search/scoring.h"
#include "search/top_k.h"
#include "sketchtex/error.h"

namespace sketchtex::cpu {
namespace {

// Pairs scored at a time, which bounds a search's memory.
constexpr std::size_t kPairsAtOnce = std::size_t{1} << 17;

// Turns exact dot products into scores, and keeps each query's best rows with their cosines.
class Collector {
 public:
  Collector(const Gallery& gallery, const Codes& queries, const Ranking& ranking, std::size_t rows)
      : gallery_(gallery),
        queries_(queries),
        ranking_(ranking),
        rows_(rows),
        kept_(queries.count) {}

  // `pairs` come in order of query; `dots` is [pairs, layers].
  void add(std::span<const Pair> pairs, std::span<const std::int64_t> dots) {
    if (pairs.empty()) return;
    const std::size_t layers = gallery_.layout().layers();
    std::vector<float> cosines(dots.size());
    std::vector<std::int64_t> ids(pairs.size());
    for (std::size_t p = 0; p < pairs.size(); ++p) {
      const Gallery::Place place = gallery_.place(pairs[p].row);
      ids[p] = place.id();
      for (std::size_t l = 0; l < layers; ++l) {
        cosines[p * layers + l] =
            cosine_of(dots[p * layers + l], queries_.scales[pairs[p].query * layers + l],
                      place.segment->scales(l)[place.row]);
      }
    }
    const std::vector<float> scores = score(cosines);
    for (std::size_t p = 0; p < pairs.size();) {
      const std::size_t query = pairs[p].query;
      TopK top(rows_);  // Its "rows" are places in `pairs`.
      for (; p < pairs.size() && pairs[p].query == query; ++p) top.offer({scores[p], ids[p], p});
      for (const Candidate& best : top.best()) {
        kept_[query].push_back(hit_of(gallery_, pairs[best.row].row, best.score,
                                      {&cosines[best.row * layers], ranking_.weights.size()}));
      }
      if (kept_[query].size() > 2 * rows_) keep_best_items(kept_[query], rows_);
    }
  }

  std::vector<std::vector<Hit>> take() { return std::move(kept_); }

 private:
  std::vector<float> score(std::span<const float> cosines) const {
    const std::size_t layers = gallery_.layout().layers(), own = ranking_.weights.size();
    std::vector<float> scores(cosines.size() / layers);
    if (ranking_.simnet) {
      std::vector<float> inputs(scores.size() * own);
      for (std::size_t p = 0; p < scores.size(); ++p)
        std::copy_n(&cosines[p * layers], own, &inputs[p * own]);
      ranking_.simnet(inputs, scores);
    }
    for (std::size_t p = 0; p < scores.size(); ++p) {
      const float* pair = &cosines[p * layers];
      scores[p] = score_of(pair, own, ranking_.weights.data(),
                           ranking_.simnet ? &scores[p] : nullptr, ranking_.colour_share);
    }
    return scores;
  }

  const Gallery& gallery_;
  const Codes& queries_;
  const Ranking& ranking_;
  std::size_t rows_;
  std::vector<std::vector<Hit>> kept_;
};

void score_every_row(const HostScanner& scanner, const Codes& queries,
                     std::span<const std::uint8_t> wanted, Collector& collector) {
  const std::size_t layers = scanner.gallery().layout().layers();
  const std::size_t step =
      std::max<std::size_t>(1, kPairsAtOnce / queries.count / Segment::kBlockRows) *
      Segment::kBlockRows;
  for (std::size_t first = 0; first < wanted.size(); first += step) {
    const std::size_t count = std::min(step, wanted.size() - first);
    std::vector<std::int64_t> dots(queries.count * count * layers);
    scanner.range_dots(queries, first, count, dots);
    std::vector<Pair> pairs;
    for (std::size_t q = 0; q < queries.count; ++q) {
      for (std::size_t r = 0; r < count; ++r) {
        if (!wanted[first + r]) continue;
        for (std::size_t l = 0; l < layers; ++l)
          dots[pairs.size() * layers + l] = dots[(q * count + r) * layers + l];
        pairs.push_back({q, first + r});
      }
    }
    collector.add(pairs, std::span(dots).first(pairs.size() * layers));
  }
}

void score_shortlist(const HostScanner& scanner, const Codes& queries, const Ranking& ranking,
                     std::span<const std::uint8_t> wanted, const RowSearch& search,
                     Collector& collector) {
  const Gallery& gallery = scanner.gallery();
  const std::vector<float> weights = coarse_weights(ranking, gallery.layout().layers());
  const Layout& layout = gallery.layout();
  const bool pooled = search.pool && is_pooled(gallery);
  const std::vector<Pair> shortlist =
      pooled ? shortlist_from_pool(scanner, queries, weights, wanted, search.shortlist,
                                   ranking.simnet != nullptr, *search.pool)
             : scanner.shortlist(queries, weights, wanted, search.shortlist, false);
  for (std::size_t first = 0; first < shortlist.size(); first += kPairsAtOnce) {
    const auto pairs =
        std::span(shortlist).subspan(first, std::min(kPairsAtOnce, shortlist.size() - first));
    std::vector<std::int64_t> dots(pairs.size() * layout.layers());
    scanner.pair_dots(queries, pairs, dots);
    collector.add(pairs, dots);
  }
}

}  // namespace

const Predictor& HostScanner::predictor() const {
  const std::lock_guard lock(making_);
  if (!predictor_) predictor_.emplace(gallery());
  return *predictor_;
}

std::vector<std::vector<Hit>> HostScanner::best_rows(const Codes& queries, const Ranking& ranking,
                                                     const RowSearch& search) const {
  if (queries.on_device || ranking.simnet_on_device)
    throw Error("A scan on the CPU cannot use GPU memory.");
  const auto filtered =
      search.among ? gallery().live_among(*search.among) : std::vector<std::uint8_t>();
  const std::span<const std::uint8_t> wanted = search.among ? filtered : gallery().live();
  Collector collector(gallery(), queries, ranking, search.rows);
  if (search.shortlist == 0) {
    score_every_row(*this, queries, wanted, collector);
  } else {
    score_shortlist(*this, queries, ranking, wanted, search, collector);
  }
  return collector.take();
}

}  // namespace sketchtex::cpu
