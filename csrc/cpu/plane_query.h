#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cpu/kernels.h"
#include "sketchtex/codes.h"

namespace sketchtex::cpu {

// Queries arranged for scanning planes: only the features that they need, in runs that fit a cache.
// Sparse queries each get their own list of features; dense ones share one.
class PlaneQueries {
 public:
  // Leaves out any layer whose weight is zero. From sparse queries it also leaves out the least
  // weighty values, up to `dropped_energy` of their weighted sum of squares.
  PlaneQueries(const Layout& layout, const Codes& queries, std::span<const float> layer_weights,
               float dropped_energy);

  // Writes [queries, 128]: one layer's dot products with the nibbles of a plane.
  void dots(const std::uint8_t* plane, std::size_t layer, std::int32_t* sums) const;

  // The sum of the values kept in one layer of one query.
  std::int32_t total(std::size_t query, std::size_t layer) const {
    return totals_[query * layout_.layers() + layer];
  }

 private:
  struct Group {
    std::size_t first_query = 0, queries = 0;
    std::vector<std::uint32_t> features;
    std::vector<std::int8_t> weights;     // [queries, features]
    std::vector<std::size_t> run_starts;  // into `features`; one more than there are runs
  };

  void gather(Group& group, const Codes& queries, std::span<const int> floors);

  const Layout& layout_;
  const Kernels& kernels_;
  std::size_t count_;
  std::vector<std::size_t> first_runs_;  // for each layer, and one more
  std::vector<Group> groups_;
  std::vector<std::int32_t> totals_;
};

}  // namespace sketchtex::cpu
