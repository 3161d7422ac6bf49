#include "sketchtex/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "search/expansion.h"
#include "search/top_k.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// Pairs scored at a time, which bounds a search's memory.
constexpr std::size_t kPairsAtOnce = std::size_t{1} << 17;
// A small k still gets the shortlist of this one.
constexpr std::size_t kSmallestK = 20;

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
        cosines[p * layers + l] = static_cast<float>(dots[p * layers + l]) *
                                  queries_.scales[pairs[p].query * layers + l] *
                                  place.segment->scales(l)[place.row];
      }
    }
    const std::vector<float> scores = score(cosines);
    for (std::size_t p = 0; p < pairs.size();) {
      const std::size_t query = pairs[p].query;
      TopK top(rows_);  // Its "rows" are places in `pairs`.
      for (; p < pairs.size() && pairs[p].query == query; ++p) top.offer({scores[p], ids[p], p});
      for (const Candidate& best : top.best()) {
        const auto [segment, row] = gallery_.place(pairs[best.row].row);
        const float* own = &cosines[best.row * layers];
        kept_[query].push_back({best.id,
                                pairs[best.row].row,
                                0,
                                best.score,
                                segment->box(row),
                                {own, own + ranking_.weights.size()}});
      }
      if (kept_[query].size() > 2 * rows_) keep_best_items(kept_[query], rows_);
    }
  }

  std::vector<std::vector<Hit>> hits(const SearchOptions& options) {
    std::vector<std::vector<Hit>> merged(queries_.count / options.alternatives);
    for (std::size_t q = 0; q < queries_.count; ++q) {
      for (Hit& hit : kept_[q]) {
        hit.alternative = q % options.alternatives;
        merged[q / options.alternatives].push_back(std::move(hit));
      }
    }
    for (std::vector<Hit>& found : merged) keep_best_items(found, options.k);
    return merged;
  }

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
      if (!ranking_.simnet)
        scores[p] = std::inner_product(pair, pair + own, ranking_.weights.begin(), 0.0f);
      if (ranking_.colour_share > 0)
        scores[p] = std::lerp(scores[p], pair[own], ranking_.colour_share);
    }
    return scores;
  }

  // Sorts, and keeps only the best row of each of the first `count` items.
  static void keep_best_items(std::vector<Hit>& hits, std::size_t count) {
    std::ranges::stable_sort(hits, ranks_before,
                             [](const Hit& hit) { return Candidate{hit.score, hit.id, hit.row}; });
    std::unordered_set<std::int64_t> seen;
    std::vector<Hit> best;
    for (Hit& hit : hits) {
      if (best.size() < count && seen.insert(hit.id).second) best.push_back(std::move(hit));
    }
    hits = std::move(best);
  }

  const Gallery& gallery_;
  const Codes& queries_;
  const Ranking& ranking_;
  std::size_t rows_;
  std::vector<std::vector<Hit>> kept_;
};

void score_every_row(const Scanner& scanner, const Codes& queries,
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

void score_shortlist(const Scanner& scanner, const Codes& queries, const Ranking& ranking,
                     std::span<const std::uint8_t> wanted, std::size_t length,
                     Collector& collector) {
  const std::size_t layers = scanner.gallery().layout().layers();
  std::vector<float> weights = ranking.weights;
  for (float& weight : weights) weight *= 1 - ranking.colour_share;
  weights.push_back(ranking.colour_share);
  weights.resize(layers);
  const std::vector<Pair> shortlist = scanner.shortlist(queries, weights, wanted, length);
  for (std::size_t first = 0; first < shortlist.size(); first += kPairsAtOnce) {
    const auto pairs =
        std::span(shortlist).subspan(first, std::min(kPairsAtOnce, shortlist.size() - first));
    std::vector<std::int64_t> dots(pairs.size() * layers);
    scanner.pair_dots(queries, pairs, dots);
    collector.add(pairs, dots);
  }
}

std::vector<std::vector<Hit>> rank(const Scanner& scanner, const Codes& queries,
                                   const Ranking& ranking, const SearchOptions& options) {
  const Gallery& gallery = scanner.gallery();
  const auto filtered =
      options.among ? gallery.live_among(*options.among) : std::vector<std::uint8_t>();
  const std::span<const std::uint8_t> wanted = options.among ? filtered : gallery.live();
  // However an item's regions rank, this many rows hold k items.
  const auto rows_for = [&](std::size_t k) {
    return std::min(k, gallery.rows() + 1) * gallery.most_rows_per_item();
  };
  const auto length = static_cast<std::size_t>(
      static_cast<double>(rows_for(std::max(options.k, kSmallestK))) * options.shortlist_factor);

  Collector collector(gallery, queries, ranking, rows_for(options.k));
  if (options.exact || length >= gallery.rows()) {
    score_every_row(scanner, queries, wanted, collector);
  } else {
    score_shortlist(scanner, queries, ranking, wanted, length, collector);
  }
  return collector.hits(options);
}

}  // namespace

std::vector<std::vector<Hit>> search(const Scanner& scanner, const Codes& queries,
                                     const Ranking& ranking, const SearchOptions& options) {
  const Gallery& gallery = scanner.gallery();
  if (options.k == 0) throw Error("k must be at least 1.");
  if (options.alternatives == 0 || queries.count % options.alternatives != 0) {
    throw Error("Every query needs the same number of alternatives.");
  }
  if (!(options.shortlist_factor >= 1 && options.shortlist_factor <= 1000)) {
    throw Error("The shortlist factor must be from 1 to 1,000.");
  }
  if (ranking.weights.empty() ||
      ranking.weights.size() + (ranking.colour_share > 0) > gallery.layout().layers()) {
    throw Error("The ranking needs one weight for each of the model's layers.");
  }
  if (options.expansion_rounds > 10) throw Error("A query is expanded at most 10 times.");
  if (queries.count == 0) return {};

  OwnedCodes expanded;
  Codes current = queries;
  for (std::size_t round = 0; round < options.expansion_rounds; ++round) {
    SearchOptions first;
    first.k = kExpansionHits;
    first.exact = options.exact;
    first.shortlist_factor = options.shortlist_factor;
    const auto hits = rank(scanner, current, {ranking.weights, nullptr}, first);
    expanded = expand(gallery, queries, hits, ranking.weights);
    current = expanded.view();
  }
  return rank(scanner, current, ranking, options);
}

}  // namespace sketchtex
