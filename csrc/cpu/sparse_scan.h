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

struct PlaneSums {
  std::vector<std::int32_t> dots;    // [planes, layers, queries, 128]
  std::vector<std::int32_t> totals;  // [queries, layers]: the sum of the query values read
};

// Dot products of the queries with the nibbles of each plane, reading only the lines of features
// whose magnitude reaches its floor.
PlaneSums sparse_scan(const Layout& layout, const Codes& queries, std::span<const int> floors,
                      std::span<const std::uint8_t* const> planes);

}  // namespace sketchtex::cpu
