#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sketchtex/codes.h"

namespace sketchtex::cpu {

// For each query and layer, the smallest magnitude worth reading. Layers of weight zero are left
// out, and so are the least weighty values, up to `dropped_energy` of the weighted sum of squares.
std::vector<int> choose_floors(const Layout& layout, const Codes& queries,
                               std::span<const float> layer_weights, float dropped_energy);

// Consecutive features of one layer.
struct Run {
  std::size_t layer, first, size;
};

std::vector<Run> runs_of(const Layout& layout, std::size_t length);

// For each query, the features of one run that reach its floor, padded to fours with weight zero.
class FeatureLists {
 public:
  // Adds the values that it keeps to `totals`, which is [queries, layers].
  void choose(const Layout& layout, const Codes& queries, std::span<const int> floors,
              const Run& run, std::span<std::int32_t> totals);
  // Adds to [queries, 128]. Meanwhile it fetches the same lines of the plane `next`.
  void add_dots(const std::uint8_t* plane, const std::uint8_t* next, std::int32_t* sums) const;

 private:
  std::vector<std::uint32_t> features_;
  std::vector<std::int8_t> weights_;
  std::vector<std::pair<std::size_t, std::size_t>> lists_;  // start and length
};

struct PlaneSums {
  std::vector<std::int32_t> dots;    // [planes, layers, queries, 128]
  std::vector<std::int32_t> totals;  // [queries, layers]: the sum of the query values read
};

// Dot products of the queries with the nibbles of each plane, reading only the lines of features
// whose magnitude reaches its floor.
PlaneSums sparse_scan(const Layout& layout, const Codes& queries, std::span<const int> floors,
                      std::span<const std::uint8_t* const> planes);

}  // namespace sketchtex::cpu
