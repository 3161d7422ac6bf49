#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "cpu/kernels.h"
#include "sketchtex/segment.h"

namespace sketchtex {

static_assert(std::endian::native == std::endian::little, "Segment files are little-endian.");

struct SegmentHeader {
  static constexpr std::array<char, 8> kMagic{'S', 'K', 'T', 'X', 'S', 'E', 'G', '\n'};

  std::array<char, 8> magic = kMagic;
  std::uint32_t version = Segment::kFormatVersion;
  std::uint32_t rows = 0;
};

// What follows the header: the sparse flag, the count of layers, and each one's channels and
// positions.
inline std::vector<std::uint32_t> layout_words(const Layout& layout) {
  std::vector<std::uint32_t> words{layout.sparse(), static_cast<std::uint32_t>(layout.layers())};
  for (const LayerShape& shape : layout.shapes()) {
    words.push_back(static_cast<std::uint32_t>(shape.channels));
    words.push_back(static_cast<std::uint32_t>(shape.positions));
  }
  return words;
}

// The byte offset of each section. All follow from the layout and the count of rows.
struct SegmentSections {
  // A block costs as much to scan as about this many rows, so fewer are left out of the planes.
  static constexpr std::size_t kFewestBlockRows = 16;

  std::size_t padded_rows, blocks, plane_bytes;
  std::size_t ids, boxes, scales, codes, high, low, end;

  SegmentSections(const Layout& layout, std::size_t rows) {
    const auto round_up = [](std::size_t n, std::size_t unit) {
      return (n + unit - 1) / unit * unit;
    };
    padded_rows = round_up(rows, Segment::kBlockRows);
    blocks = (rows + Segment::kBlockRows - kFewestBlockRows) / Segment::kBlockRows;
    plane_bytes = layout.dimension() * cpu::kLineBytes;
    ids = round_up(sizeof(SegmentHeader) + layout_words(layout).size() * sizeof(std::uint32_t), 64);
    boxes = ids + round_up(rows * sizeof(std::int64_t), 64);
    scales = boxes + round_up(rows * sizeof(Box), 64);
    codes = scales + layout.layers() * padded_rows * sizeof(float);
    high = codes + rows * layout.dimension();
    low = high + blocks * plane_bytes;
    end = low + (layout.sparse() ? blocks * plane_bytes : 0);
  }
};

// One row to write; its layers' scales lie `scale_stride` floats apart.
struct RowSource {
  std::int64_t id;
  Box box;
  const std::int8_t* code;
  const float* scales;
  std::size_t scale_stride;
};

void write_rows(const std::filesystem::path& path, const Layout& layout,
                std::span<const RowSource> rows);

}  // namespace sketchtex
