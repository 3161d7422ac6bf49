#pragma once

#include <span>
#include <vector>

#include "saliency/table.h"
#include "sketchtex/absorbing.h"

namespace sketchtex::photo {

// The most doubles in a factor or a result.
inline constexpr std::size_t kMaxValues = 250'000'000;

// The factor of J - H, where H holds the weights among the nodes, and the diagonal J the sum of
// each node's weights, both in H and to absorbing nodes.
//
// It is a banded LU, so it is quickest when edges join nodes with near numbers. Each pivot is
// summed from what is left of its row (Grassmann, Taksar and Heyman, 1985). Nothing is ever
// subtracted, so it stays accurate where a Cholesky factor would lose a weak exit to rounding.
class Chain {
 public:
  // `exits` holds each node's total weight to absorbing nodes. Every node must be able to reach
  // one.
  Chain(std::span<const Edge> edges, std::vector<double> exits);

  // Replaces Z, [nodes, any], by (J - H)^-1 Z.
  void solve(Table<double>& right) const;

 private:
  // Row i is used from first_[i] up to end_[i]. Entry (i, j) lies at i * stride_ + j: rows overlap
  // outside the band, and a column keeps its place in a vector from row to row.
  std::vector<std::size_t> first_, end_;
  std::size_t stride_;
  LineVector<double> band_;
  std::vector<double> inverse_pivots_;
};

}  // namespace sketchtex::photo
