#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "sketchtex/segment.h"

namespace sketchtex {

// A segment, and the items in it that have since been removed or replaced.
struct GalleryPart {
  std::shared_ptr<const Segment> segment;
  std::vector<std::int64_t> dead_ids;
};

// One unchanging state of an index. Rows are numbered through the segments, in order.
class Gallery {
 public:
  struct Place {
    const Segment* segment;
    std::size_t row;

    std::int64_t id() const { return segment->ids()[row]; }
  };

  Gallery(Layout layout, std::vector<GalleryPart> parts);

  const Layout& layout() const { return layout_; }
  const std::vector<std::shared_ptr<const Segment>>& segments() const { return segments_; }
  std::size_t first_row(std::size_t segment) const { return first_rows_[segment]; }
  std::size_t rows() const { return first_rows_.back(); }
  Place place(std::size_t row) const;
  // An item's rows are adjacent; this is the longest such run.
  std::size_t most_rows_per_item() const { return most_rows_per_item_; }

  // A flag per row: it is live.
  const std::vector<std::uint8_t>& live() const { return live_; }
  // A flag per row: it is live and belongs to one of these items.
  std::vector<std::uint8_t> live_among(std::span<const std::int64_t> ids) const;

  // The unit vector that a row's code stands for.
  std::vector<float> vector(std::size_t row) const;
  // An item's live row with this box; with none, its first, which is its centre square.
  std::size_t row_of(std::int64_t id, const std::optional<Box>& box = {}) const;
  // Each item's live rows, from the first to past the last, found in one pass.
  std::vector<std::pair<std::size_t, std::size_t>> rows_of(std::span<const std::int64_t> ids) const;

  // Writes the live rows as one new segment.
  void write_merged(const std::filesystem::path& path) const;

 private:
  Layout layout_;
  std::vector<std::shared_ptr<const Segment>> segments_;
  std::vector<std::size_t> first_rows_{0};
  std::vector<std::uint8_t> live_;
  std::size_t most_rows_per_item_ = 1;
};

}  // namespace sketchtex
