#include "sketchtex/gallery.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>

#include "search/segment_format.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

Error departed(std::int64_t id) {
  return Error("Image " + std::to_string(id) + " has changed or left the index; search again.");
}

}  // namespace

Gallery::Gallery(Layout layout, std::vector<GalleryPart> parts) : layout_(std::move(layout)) {
  for (GalleryPart& part : parts) {
    if (!part.segment || part.segment->layout() != layout_) {
      throw Error("Every segment of a gallery must have the gallery's layout.");
    }
    std::ranges::sort(part.dead_ids);
    const auto ids = part.segment->ids();
    for (std::size_t row = 0, run = 0; row < ids.size(); ++row) {
      live_.push_back(!std::ranges::binary_search(part.dead_ids, ids[row]));
      run = row > 0 && ids[row] == ids[row - 1] ? run + 1 : 1;
      most_rows_per_item_ = std::max(most_rows_per_item_, run);
    }
    first_rows_.push_back(live_.size());
    segments_.push_back(std::move(part.segment));
  }
}

Gallery::Place Gallery::place(std::size_t row) const {
  if (row >= rows()) throw Error("The gallery has no row " + std::to_string(row) + ".");
  const auto s =
      static_cast<std::size_t>(std::ranges::upper_bound(first_rows_, row) - first_rows_.begin()) -
      1;
  return {segments_[s].get(), row - first_rows_[s]};
}

std::vector<std::uint8_t> Gallery::live_among(std::span<const std::int64_t> ids) const {
  std::vector<std::int64_t> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  std::vector<std::uint8_t> flags(live_.size());
  // A bit for each remainder of an id turns most rows away with no search.
  constexpr std::uint64_t kBits = 1 << 20;
  std::vector<bool> possible(kBits);
  for (const std::int64_t id : sorted) possible[static_cast<std::uint64_t>(id) % kBits] = true;
  std::size_t row = 0;
  for (const auto& segment : segments_) {
    for (const std::int64_t id : segment->ids()) {
      if (possible[static_cast<std::uint64_t>(id) % kBits] &&
          std::ranges::binary_search(sorted, id))
        flags[row] = live_[row];
      ++row;
    }
  }
  return flags;
}

std::vector<float> Gallery::vector(std::size_t row) const {
  const auto [segment, local] = place(row);
  return dequantise(layout_, segment->code(local), segment->scales(0) + local,
                    segment->scale_stride());
}

std::size_t Gallery::row_of(std::int64_t id, const std::optional<Box>& box) const {
  // A box may have been through JSON, which holds four places of it.
  const auto near = [](float a, float b) { return std::abs(a - b) <= 1e-4f; };
  for (std::size_t s = 0; s < segments_.size(); ++s) {
    const auto ids = segments_[s]->ids();
    for (std::size_t row = 0; row < ids.size(); ++row) {
      if (ids[row] != id || !live_[first_rows_[s] + row]) continue;
      if (!box || std::ranges::equal(*box, segments_[s]->box(row), near))
        return first_rows_[s] + row;
    }
  }
  throw departed(id);
}

std::vector<std::pair<std::size_t, std::size_t>> Gallery::rows_of(
    std::span<const std::int64_t> ids) const {
  std::unordered_map<std::int64_t, std::pair<std::size_t, std::size_t>> found;
  for (const std::int64_t id : ids) found[id];
  std::size_t row = 0;
  for (const auto& segment : segments_) {
    for (const std::int64_t id : segment->ids()) {
      if (const auto own = found.find(id); own != found.end() && live_[row]) {
        auto& [first, end] = own->second;
        if (end == 0) first = row;
        end = row + 1;
      }
      ++row;
    }
  }
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  for (const std::int64_t id : ids) {
    if (found[id].second == 0) throw departed(id);
    ranges.push_back(found[id]);
  }
  return ranges;
}

void Gallery::write_merged(const std::filesystem::path& path) const {
  std::vector<RowSource> sources;
  for (std::size_t row = 0; row < rows(); ++row) {
    if (!live_[row]) continue;
    const auto [segment, local] = place(row);
    sources.push_back({segment->ids()[local], segment->box(local), segment->code(local),
                       segment->scales(0) + local, segment->scale_stride()});
  }
  write_rows(path, layout_, sources);
}

}  // namespace sketchtex
