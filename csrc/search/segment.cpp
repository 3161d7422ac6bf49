#include "sketchtex/segment.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "search/mapped_file.h"
#include "search/segment_format.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// A score that is not a number would have no place in a ranking. As bit patterns, negative values
// and NaNs are larger than any number, and the loop vectorises.
bool are_sane(std::span<const float> scales) {
  std::uint32_t largest = 0;
  for (const float scale : scales) largest = std::max(largest, std::bit_cast<std::uint32_t>(scale));
  return largest <= std::bit_cast<std::uint32_t>(1e6f);
}

}  // namespace

Segment::Segment(const std::filesystem::path& path, const Layout& layout)
    : file_(std::make_unique<MappedFile>(path)), layout_(layout) {
  const std::string name = path.filename().string();
  const std::byte* bytes = file_->data();
  SegmentHeader header;
  if (file_->size() < sizeof header) throw Error(name + " is cut short");
  std::memcpy(&header, bytes, sizeof header);
  if (header.magic != SegmentHeader::kMagic) throw Error(name + " is not a segment");
  if (header.version != kFormatVersion) {
    throw Error(name + " has format " + std::to_string(header.version) +
                ", and this release reads " + std::to_string(kFormatVersion));
  }
  const SegmentSections at(layout, header.rows);
  const auto words = layout_words(layout);
  if (file_->size() != at.end) throw Error(name + " has the wrong size");
  if (std::memcmp(bytes + sizeof header, words.data(), words.size() * sizeof words[0]) != 0) {
    throw Error(name + " holds another model's layers");
  }
  rows_ = header.rows;
  padded_rows_ = at.padded_rows;
  blocks_ = at.blocks;
  plane_bytes_ = at.plane_bytes;
  ids_ = reinterpret_cast<const std::int64_t*>(bytes + at.ids);
  boxes_ = reinterpret_cast<const Box*>(bytes + at.boxes);
  scales_ = reinterpret_cast<const float*>(bytes + at.scales);
  codes_ = reinterpret_cast<const std::int8_t*>(bytes + at.codes);
  high_ = reinterpret_cast<const std::uint8_t*>(bytes + at.high);
  low_ = reinterpret_cast<const std::uint8_t*>(bytes + at.low);
  if (!are_sane({scales_, layout.layers() * padded_rows_})) throw Error(name + " has been altered");
}

Segment::~Segment() = default;

std::size_t segment_bytes(const Layout& layout, std::size_t rows) {
  return SegmentSections(layout, rows).end;
}

}  // namespace sketchtex
