#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "sketchtex/codes.h"
#include "sketchtex/layout.h"

namespace sketchtex {

class MappedFile;

// Left, top, right and bottom of a region, as shares of its image's width and height.
using Box = std::array<float, 4>;

// An immutable, memory-mapped file of codes; docs/index-format.md gives its bytes.
// A row is one region of one item. Rows are stored twice: row-major at 8 bits, and as feature-major
// planes of 4 bits in blocks of 128 rows, so that a scan can skip the features that it does not
// need.
class Segment {
 public:
  static constexpr std::uint32_t kFormatVersion = 1;
  static constexpr std::size_t kBlockRows = 128;

  // Checks the header and the file's size against `layout`, and the range of the scales.
  Segment(const std::filesystem::path& path, const Layout& layout);
  ~Segment();

  const Layout& layout() const { return layout_; }
  std::size_t rows() const { return rows_; }
  // A last few rows may lie in no block.
  std::size_t blocks() const { return blocks_; }

  std::span<const std::int64_t> ids() const { return {ids_, rows_}; }
  const Box& box(std::size_t row) const { return boxes_[row]; }
  const std::int8_t* code(std::size_t row) const { return codes_ + row * layout_.dimension(); }
  // One per row, padded with zeros to a whole block.
  const float* scales(std::size_t layer) const { return scales_ + layer * padded_rows_; }
  std::size_t scale_stride() const { return padded_rows_; }
  const std::uint8_t* high_plane(std::size_t block) const { return high_ + block * plane_bytes_; }
  // Sparse layouts only.
  const std::uint8_t* low_plane(std::size_t block) const { return low_ + block * plane_bytes_; }

 private:
  std::unique_ptr<MappedFile> file_;
  Layout layout_;
  std::size_t rows_, padded_rows_, blocks_, plane_bytes_;
  const std::int64_t* ids_;
  const Box* boxes_;
  const float* scales_;
  const std::int8_t* codes_;
  const std::uint8_t *high_, *low_;
};

// The size of the file that holds this many rows.
std::size_t segment_bytes(const Layout& layout, std::size_t rows);

void write_segment(const std::filesystem::path& path, const Layout& layout, const Codes& codes,
                   std::span<const std::int64_t> ids, std::span<const Box> boxes);

}  // namespace sketchtex
