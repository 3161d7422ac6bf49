// The two ends of a pass that runs in other processes, each over some of a gallery's segments.
// A row travels as its segment and its place there, since each end numbers the rows its own way.

#include <ranges>

#include "python/bindings.h"
#include "search/scoring.h"
#include "sketchtex/error.h"

namespace sketchtex::python {
namespace {

// Places [hits, 3] of query, segment and row; scores [hits]; cosines [hits, the model's layers].
using Found = std::tuple<Array<std::int64_t>, Array<float>, Array<float>>;

// Expansion, alternatives and groups are worked out above a scanner, and so once for all shards.
class RemoteScanner final : public Scanner {
 public:
  RemoteScanner(std::shared_ptr<const Gallery> gallery, py::function ask)
      : Scanner(std::move(gallery)), ask_(std::move(ask)) {}

  std::vector<std::vector<Hit>> best_rows(const Codes& queries, const Ranking& ranking,
                                          const RowSearch& search) const override {
    if (queries.on_device) throw Error("A query for other processes must be in host memory.");
    const py::gil_scoped_acquire acquire;
    const Layout& layout = gallery().layout();
    py::object among = py::none();
    if (search.among) among = Array<std::int64_t>(std::ssize(*search.among), search.among->data());
    // The shards keep the rows, so ours only notes that it is filled. An empty one is a new one.
    std::optional<std::pair<std::size_t, std::size_t>> pool;
    if (search.pool) {
      pools_ += search.pool->rows.empty();
      search.pool->rows.resize(queries.count);
      pool = {pools_, search.pool->longest_shortlist};
    }
    const py::object replies =
        ask_(Array<std::int8_t>({queries.count, layout.dimension()}, queries.values),
             Array<float>({queries.count, layout.layers()}, queries.scales), ranking.weights,
             static_cast<bool>(ranking.simnet), ranking.colour_share, search.rows, search.shortlist,
             among, pool);

    std::vector<std::vector<Hit>> hits(queries.count);
    for (const py::handle reply : replies) add(reply.cast<Found>(), ranking.weights.size(), hits);
    return hits;
  }

  void range_dots(const Codes&, std::size_t, std::size_t, std::span<std::int64_t>) const override {
    throw Error("Shards return only their best rows.");
  }

 private:
  void add(const Found& found, std::size_t layers, std::vector<std::vector<Hit>>& hits) const {
    const auto places = values_of(std::get<0>(found));
    const auto scores = values_of(std::get<1>(found)), cosines = values_of(std::get<2>(found));
    if (places.size() != 3 * scores.size() || cosines.size() != layers * scores.size())
      throw Error("A shard's reply has the wrong shape.");
    const auto& segments = gallery().segments();
    for (std::size_t h = 0; h < scores.size(); ++h) {
      const auto query = static_cast<std::size_t>(places[3 * h]),
                 segment = static_cast<std::size_t>(places[3 * h + 1]),
                 row = static_cast<std::size_t>(places[3 * h + 2]);
      if (query >= hits.size() || segment >= segments.size() || row >= segments[segment]->rows())
        throw Error("A shard's reply names a row that the gallery lacks.");
      hits[query].push_back(hit_of(gallery(), gallery().first_row(segment) + row, scores[h],
                                   cosines.subspan(h * layers, layers)));
    }
  }

  py::function ask_;
  mutable std::size_t pools_ = 0;  // The GIL guards it.
};

Found packed(const Gallery& gallery, const std::vector<std::vector<Hit>>& hits,
             std::size_t layers) {
  std::vector<std::int64_t> places;
  std::vector<float> scores, cosines;
  const auto numbers = std::views::iota(std::size_t{0}, gallery.segments().size());
  for (std::size_t query = 0; query < hits.size(); ++query) {
    for (const Hit& hit : hits[query]) {
      const std::size_t segment = *std::ranges::partition_point(
          numbers, [&](std::size_t s) { return gallery.first_row(s + 1) <= hit.row; });
      for (const std::size_t part : {query, segment, hit.row - gallery.first_row(segment)})
        places.push_back(static_cast<std::int64_t>(part));
      scores.push_back(hit.score);
      cosines.insert(cosines.end(), hit.cosines.begin(), hit.cosines.end());
    }
  }
  return {Array<std::int64_t>({scores.size(), std::size_t{3}}, places.data()),
          Array<float>(std::ssize(scores), scores.data()),
          Array<float>({scores.size(), layers}, cosines.data())};
}

}  // namespace

void bind_remote_scanner(py::module_& module) {
  module.def(
      "remote_scanner",
      [](std::shared_ptr<Gallery> gallery, py::function ask) -> std::unique_ptr<Scanner> {
        return std::make_unique<RemoteScanner>(std::move(gallery), std::move(ask));
      },
      py::arg("gallery").none(false), py::arg("ask"));

  py::class_<Pool>(module, "Pool").def(py::init<std::size_t>());
  module.def("best_rows", [](const Scanner& scanner, const Array<std::int8_t>& values,
                             const Array<float>& scales, const std::vector<float>& weights,
                             const py::object& simnet, float colour_share, std::size_t rows,
                             std::size_t shortlist, const std::optional<Array<std::int64_t>>& among,
                             Pool* pool) {
    const Gallery& gallery = scanner.gallery();
    const Codes queries = view_codes(gallery.layout(), values, scales);
    const Ranking ranking{weights, call_python(simnet, weights.size()), colour_share};
    std::vector<std::int64_t> ids;
    if (among) ids.assign(among->data(), among->data() + among->size());
    const auto hits = unlocked([&] {
      auto found = scanner.best_rows(
          queries, ranking,
          {std::min(rows, gallery.rows()), shortlist < gallery.rows() ? shortlist : 0,
           among ? &ids : nullptr, pool});
      for (std::vector<Hit>& own : found) keep_best_items(own, rows);
      return found;
    });
    return packed(gallery, hits, weights.size());
  });
}

}  // namespace sketchtex::python
