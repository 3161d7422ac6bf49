#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <system_error>

#include "search/nibbles.h"
#include "search/segment_format.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// Writes whole 2 MB pieces, which lets Linux keep the file in huge pages.
class SectionWriter {
 public:
  explicit SectionWriter(const std::filesystem::path& path)
      : path_(path), file_(path, std::ios::binary) {}

  template <class T>
  void write(const T* values, std::size_t count = 1) {
    const char* bytes = reinterpret_cast<const char*>(values);
    for (std::size_t left = count * sizeof(T); left > 0;) {
      const std::size_t n = std::min(left, kPiece - pending_.size());
      pending_.insert(pending_.end(), bytes, bytes + n);
      bytes += n;
      left -= n;
      if (pending_.size() == kPiece) flush();
    }
  }

  void pad_to(std::size_t offset) {
    const std::vector<char> zeros(offset - written_ - pending_.size());
    write(zeros.data(), zeros.size());
  }

  void flush() {
    if (file_) file_.write(pending_.data(), static_cast<std::streamsize>(pending_.size())).flush();
    if (!file_) {
      throw Error("Cannot write " + path_.string() + ": " + std::generic_category().message(errno) +
                  ".");
    }
    written_ += pending_.size();
    pending_.clear();
  }

 private:
  static constexpr std::size_t kPiece = std::size_t{2} << 20;

  std::filesystem::path path_;
  std::ofstream file_;
  std::vector<char> pending_;
  std::size_t written_ = 0;
};

// Transposes one block's codes into a plane, a tile of features at a time.
template <class Nibble>
void write_plane(SectionWriter& file, std::size_t dimension, std::span<const RowSource> block,
                 Nibble nibble) {
  constexpr std::size_t kTile = 256;
  const std::int8_t zeros[kTile] = {};
  std::uint8_t packed[cpu::kLineBytes][kTile], lines[kTile][cpu::kLineBytes];
  for (std::size_t first = 0; first < dimension; first += kTile) {
    const std::size_t n = std::min(kTile, dimension - first);
    const auto codes = [&](std::size_t r) {
      return r < block.size() ? block[r].code + first : zeros;
    };
    for (std::size_t r = 0; r < cpu::kLineBytes; ++r) {
      const std::int8_t *lower = codes(r), *upper = codes(r + 64);
      std::uint8_t* bytes = packed[cpu::line_byte(r)];
      for (std::size_t f = 0; f < n; ++f) {
        bytes[f] = static_cast<std::uint8_t>(nibble(lower[f]) | nibble(upper[f]) << 4);
      }
    }
    for (std::size_t f = 0; f < n; ++f) {
      for (std::size_t b = 0; b < cpu::kLineBytes; ++b) lines[f][b] = packed[b][f];
    }
    file.write(lines, n);
  }
}

}  // namespace

void write_rows(const std::filesystem::path& path, const Layout& layout,
                std::span<const RowSource> rows) {
  if (rows.size() > std::numeric_limits<std::uint32_t>::max())
    throw Error("A segment holds under 2^32 rows.");
  const SegmentSections at(layout, rows.size());
  SectionWriter file(path);
  const SegmentHeader header{.rows = static_cast<std::uint32_t>(rows.size())};
  const auto words = layout_words(layout);
  file.write(&header);
  file.write(words.data(), words.size());
  file.pad_to(at.ids);
  for (const RowSource& row : rows) file.write(&row.id);
  file.pad_to(at.boxes);
  for (const RowSource& row : rows) file.write(&row.box);
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    file.pad_to(at.scales + l * at.padded_rows * sizeof(float));
    for (const RowSource& row : rows) file.write(row.scales + l * row.scale_stride);
  }
  file.pad_to(at.codes);
  for (const RowSource& row : rows) file.write(row.code, layout.dimension());

  const Nibbles nibbles(layout);
  const auto write_planes = [&](auto nibble) {
    for (std::size_t b = 0; b < at.blocks; ++b) {
      write_plane(file, layout.dimension(), rows.subspan(b * Segment::kBlockRows), nibble);
    }
  };
  write_planes([nibbles](std::int8_t code) { return nibbles.high(code); });
  if (layout.sparse()) write_planes([nibbles](std::int8_t code) { return nibbles.low(code); });
  file.flush();
}

void write_segment(const std::filesystem::path& path, const Layout& layout, const Codes& codes,
                   std::span<const std::int64_t> ids, std::span<const Box> boxes) {
  if (ids.size() != codes.count || boxes.size() != codes.count) {
    throw Error("A segment needs one id and one box for each code.");
  }
  std::int8_t least = 0;
  for (std::size_t i = 0; i < codes.count * layout.dimension(); ++i)
    least = std::min(least, codes.values[i]);
  if (least < (layout.sparse() ? 0 : -127)) {
    throw Error("Gallery codes lie in -127..127, and those of a sparse model in 0..127.");
  }
  std::vector<RowSource> rows;
  for (std::size_t r = 0; r < codes.count; ++r) {
    rows.push_back({ids[r], boxes[r], codes.values + r * layout.dimension(),
                    codes.scales + r * layout.layers(), 1});
  }
  write_rows(path, layout, rows);
}

}  // namespace sketchtex
