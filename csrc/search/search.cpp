#include "sketchtex/search.h"

#include <algorithm>
#include <unordered_set>

#include "search/expansion.h"
#include "search/scoring.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// A small k still gets the shortlist of this one.
constexpr std::size_t kSmallestK = 20;

RowSearch pass_for(const Gallery& gallery, const SearchOptions& options) {
  // However an item's regions rank, this many rows hold k items.
  const auto rows_for = [&](std::size_t k) {
    return std::min(k, gallery.rows() + 1) * gallery.most_rows_per_item();
  };
  const auto length = static_cast<std::size_t>(
      static_cast<double>(rows_for(std::max(options.k, kSmallestK))) * options.shortlist_factor);
  return {rows_for(options.k), options.exact || length >= gallery.rows() ? 0 : length,
          options.among ? &*options.among : nullptr};
}

std::vector<std::vector<Hit>> rank(const Scanner& scanner, const Codes& queries,
                                   const Ranking& ranking, const SearchOptions& options,
                                   Pool* pool) {
  RowSearch pass = pass_for(scanner.gallery(), options);
  pass.pool = pool;
  std::vector<std::vector<Hit>> found = scanner.best_rows(queries, ranking, pass);

  std::vector<std::vector<Hit>> merged(queries.count / options.alternatives);
  for (std::size_t q = 0; q < queries.count; ++q) {
    for (Hit& hit : found[q]) {
      hit.alternative = q % options.alternatives;
      merged[q / options.alternatives].push_back(std::move(hit));
    }
  }
  for (std::vector<Hit>& hits : merged) keep_best_items(hits, options.k);
  return merged;
}

// Keeps each group's first hit, up to k. Returns whether more hits could have given more groups.
bool collapse(std::vector<Hit>& hits, std::size_t asked, const SearchOptions& options) {
  std::vector<std::int64_t> ids;
  for (const Hit& hit : hits) ids.push_back(hit.id);
  const auto groups = options.groups(ids);
  std::unordered_set<std::int64_t> seen;
  std::vector<Hit> firsts;
  for (Hit& hit : hits) {
    const std::int64_t group = groups.contains(hit.id) ? groups.at(hit.id) : hit.id;
    if (firsts.size() < options.k && seen.insert(group).second) firsts.push_back(std::move(hit));
  }
  hits = std::move(firsts);
  return hits.size() < options.k && ids.size() == asked;
}

// Asks for four times as many until k groups have come back, or every item has.
std::vector<std::vector<Hit>> rank_groups(const Scanner& scanner, const Codes& queries,
                                          const Ranking& ranking, const SearchOptions& options,
                                          Pool* pool) {
  const Layout& layout = scanner.gallery().layout();
  std::vector<std::vector<Hit>> best(queries.count / options.alternatives);
  std::vector<bool> is_short(best.size(), true);
  for (SearchOptions wider = options; std::ranges::count(is_short, true) > 0; wider.k *= 4) {
    // Neighbours that are both short share a scan.
    for (std::size_t first = 0, end; first < best.size(); first = end + 1) {
      for (end = first; end < best.size() && is_short[end];) ++end;
      if (end == first) continue;
      const Codes some =
          queries.part(layout, first * options.alternatives, (end - first) * options.alternatives);
      std::ranges::move(rank(scanner, some, ranking, wider, wider.k == options.k ? pool : nullptr),
                        &best[first]);
      for (std::size_t q = first; q < end; ++q) is_short[q] = collapse(best[q], wider.k, options);
    }
  }
  return best;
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
  if (options.expansion_rounds > 0 && queries.on_device)
    throw Error("A query that is to be expanded must be in host memory.");
  if (queries.count == 0) return {};

  // Only expanded queries get pools. A photo's best hits owe too much to details that a few
  // features cannot predict.
  // A filter, a colour or a large k asks for other rows than the expansion finds.
  const bool own_pool = options.among || ranking.colour_share > 0 || options.k > 2 * kExpansionHits;
  const Pool empty{pass_for(gallery, options).shortlist};
  Pool pool = own_pool ? Pool{0} : empty;
  OwnedCodes expanded;
  Codes current = queries;
  for (std::size_t round = 0; round < options.expansion_rounds; ++round) {
    SearchOptions first;
    first.k = kExpansionHits;
    first.exact = options.exact;
    first.shortlist_factor = options.shortlist_factor;
    const auto hits = rank(scanner, current, {ranking.weights, nullptr}, first, &pool);
    expanded = expand(gallery, queries, hits, ranking.weights);
    current = expanded.view();
  }
  if (own_pool) pool = empty;
  return (options.groups ? rank_groups : rank)(scanner, current, ranking, options,
                                               options.expansion_rounds > 0 ? &pool : nullptr);
}

}  // namespace sketchtex
