#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sketchtex/codes.h"
#include "sketchtex/gallery.h"

namespace sketchtex {

struct Pair {
  std::size_t query;
  std::size_t row;
};

// The arithmetic of a search, on one device. Every back end returns the same integers.
// Methods may be called from many threads at once.
class Scanner {
 public:
  explicit Scanner(std::shared_ptr<const Gallery> gallery) : gallery_(std::move(gallery)) {}
  virtual ~Scanner() = default;

  const Gallery& gallery() const { return *gallery_; }

  // For each query, the `count` rows flagged in `wanted` whose coarse cosines have the highest
  // weighted sum, and any that have no coarse code. Pairs come in order of query.
  virtual std::vector<Pair> shortlist(const Codes& queries, std::span<const float> layer_weights,
                                      std::span<const std::uint8_t> wanted,
                                      std::size_t count) const = 0;

  // Writes [pairs, layers]: exact dot products of the 8-bit codes.
  virtual void pair_dots(const Codes& queries, std::span<const Pair> pairs,
                         std::span<std::int64_t> out) const = 0;

  // Writes [queries, count, layers]: the same, for the rows from `first` on.
  virtual void range_dots(const Codes& queries, std::size_t first, std::size_t count,
                          std::span<std::int64_t> out) const = 0;

 private:
  std::shared_ptr<const Gallery> gallery_;
};

std::unique_ptr<Scanner> make_cpu_scanner(std::shared_ptr<const Gallery> gallery);

}  // namespace sketchtex
