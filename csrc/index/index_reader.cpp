#include "sketchtex/index_reader.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "index/catalogue.h"
#include "index/digest.h"
#include "search/indexed_folder.h"
#include "sketchtex/cuda.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

namespace fs = std::filesystem;

fs::path find_index(const fs::path& place) {
  std::error_code error;
  for (const fs::path& index : {place, place / kHiddenIndex}) {
    if (fs::is_regular_file(index / Catalogue::kFile, error))
      return fs::weakly_canonical(fs::absolute(index, error), error);
  }
  throw Error(place.string() + " has no index; make one with: sketchtex index FOLDER");
}

// A file that has been touched is read in full against its hash.
bool is_intact(const fs::path& path, const SegmentRecord& record) {
  std::error_code error;
  const auto modified = std::chrono::file_clock::to_sys(fs::last_write_time(path, error));
  const bool untouched =
      !error && modified.time_since_epoch() == std::chrono::nanoseconds(record.modified_ns) &&
      fs::file_size(path, error) == static_cast<std::uintmax_t>(record.size);
  return untouched || sha256_of_file(path) == record.sha256;
}

// What one commit holds.
struct State {
  Settings settings;
  fs::path folder;
  std::size_t items = 0;
  std::map<std::string, std::shared_ptr<const Segment>> segments;
  std::unique_ptr<Scanner> scanner;
};

}  // namespace

class IndexReader::Parts {
 public:
  Parts(const fs::path& place, Device device)
      : index_(find_index(place)),
        device_(device),
        catalogue_(index_),
        opened_(read([&] { return catalogue_.settings(); })),
        manifest_(read_own_model()) {
    if (device == Device::kCuda) cuda::self_check();
    state();
  }

  const Manifest& manifest() const { return manifest_; }
  const std::string& fingerprint() const { return opened_.model_fingerprint; }

  std::shared_ptr<const State> state() {
    return read([&] {
      if (!state_ || state_->settings.version != catalogue_.version()) state_ = load();
      return state_;
    });
  }

  std::vector<std::vector<Match>> search(const CodedQueries& queries, const Request& request) {
    if (request.k < 1 || request.k > kMaxHits) throw Error("k must be from 1 to 100,000.");
    if (queries.codes.count > 0 && !(queries.codes.values && queries.codes.scales))
      throw Error("The codes are null.");
    for (auto current = state();;) {
      if (auto matches = name(*current, rank(*current, queries, request)))
        return std::move(*matches);
      // A commit has removed one of the hits.
      const auto former = std::exchange(current, state());
      if (former == current) catalogue_.damaged("its codes and catalogue disagree");
    }
  }

 private:
  template <class Query>
  std::invoke_result_t<Query> read(Query query) {
    const std::lock_guard lock(mutex_);
    const Database::Reading reading = catalogue_.reading();
    return query();
  }

  Manifest read_own_model() const {
    if (sketchtex::model_fingerprint(index_ / opened_.model_folder) != opened_.model_fingerprint)
      catalogue_.damaged("its copy of the model has been altered");
    return Manifest::read(index_ / opened_.model_folder);
  }

  std::shared_ptr<const State> load() const {
    const auto next = std::make_shared<State>();
    next->settings = catalogue_.settings();
    if (next->settings.model_fingerprint != opened_.model_fingerprint) catalogue_.replaced();
    next->folder = indexed_folder(index_, next->settings.folder, next->settings.folder_from_index);
    std::vector<GalleryPart> parts;
    for (SegmentRecord& record : catalogue_.segments()) {
      const bool known = state_ && state_->segments.contains(record.file);
      next->segments[record.file] = known ? state_->segments.at(record.file) : open(record);
      next->items += static_cast<std::size_t>(record.items) - record.dead_ids.size();
      parts.push_back({next->segments[record.file], std::move(record.dead_ids)});
    }
    const auto gallery = std::make_shared<Gallery>(manifest_.layout, std::move(parts));
    next->scanner =
        device_ == Device::kCuda ? cuda::make_scanner(gallery) : make_cpu_scanner(gallery);
    return next;
  }

  std::shared_ptr<const Segment> open(const SegmentRecord& record) const {
    const fs::path path = index_ / "segments" / record.file;
    try {
      if (is_intact(path, record)) return std::make_shared<Segment>(path, manifest_.layout);
    } catch (const Error& error) {
      catalogue_.damaged(error.what());
    }
    catalogue_.damaged(record.file + " has been altered");
  }

  std::vector<std::vector<Hit>> rank(const State& current, const CodedQueries& queries,
                                     const Request& request) {
    const SearchPlan plan =
        plan_search(manifest_.scoring, queries.simnet != nullptr, queries.by_colour);
    SearchOptions options{request.k,
                          request.exact,
                          plan.shortlist_factor,
                          {},
                          queries.any_angle ? kAngles : 1,
                          plan.expansion_rounds};
    if (!request.tags.empty())
      options.among = read([&] { return catalogue_.ids_with_tags(request.tags); });
    if (request.grouped && current.settings.has_groups) {
      options.groups = [&](const std::vector<std::int64_t>& ids) {
        std::map<std::int64_t, std::int64_t> groups;
        for (const auto& [id, item] : read([&] { return catalogue_.items(ids); }))
          groups[id] = item.group;
        return groups;
      };
    }
    return sketchtex::search(*current.scanner, queries.codes,
                             {plan.weights, queries.simnet, plan.colour_share}, options);
  }

  std::optional<std::vector<std::vector<Match>>> name(const State& current,
                                                      const std::vector<std::vector<Hit>>& found) {
    std::vector<std::int64_t> ids;
    for (const std::vector<Hit>& hits : found) {
      for (const Hit& hit : hits) ids.push_back(hit.id);
    }
    const auto items = read([&] { return catalogue_.items(ids); });
    std::vector<std::vector<Match>> matches(found.size());
    for (std::size_t q = 0; q < found.size(); ++q) {
      for (const Hit& hit : found[q]) {
        if (!items.contains(hit.id)) return std::nullopt;
        const ItemRecord& item = items.at(hit.id);
        matches[q].push_back({hit.id, item.name.empty() ? fs::path() : current.folder / item.name,
                              item.key, hit.shown_score(), hit.cosines, hit.box, hit.degrees()});
      }
    }
    return matches;
  }

  const fs::path index_;
  const Device device_;
  std::mutex mutex_;  // for the catalogue and the state; scans run outside it
  const Catalogue catalogue_;
  const Settings opened_;
  const Manifest manifest_;
  std::shared_ptr<const State> state_;
};

IndexReader::IndexReader(const fs::path& place, Device device)
    : parts_(std::make_unique<Parts>(place, device)) {}
IndexReader::IndexReader(IndexReader&&) noexcept = default;
IndexReader& IndexReader::operator=(IndexReader&&) noexcept = default;
IndexReader::~IndexReader() = default;

const Manifest& IndexReader::manifest() const { return parts_->manifest(); }
const std::string& IndexReader::model_fingerprint() const { return parts_->fingerprint(); }
std::size_t IndexReader::size() const { return parts_->state()->items; }

std::vector<float> IndexReader::vector(std::int64_t id) const {
  const auto state = parts_->state();
  const Gallery& gallery = state->scanner->gallery();
  return gallery.vector(gallery.row_of(id));
}

std::vector<std::vector<Match>> IndexReader::search(const CodedQueries& queries,
                                                    const Request& request) const {
  return parts_->search(queries, request);
}

}  // namespace sketchtex
