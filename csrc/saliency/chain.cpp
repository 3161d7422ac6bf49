#include "saliency/chain.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sketchtex/error.h"

namespace sketchtex::photo {

Chain::Chain(std::span<const Edge> edges, std::vector<double> exits)
    : first_(exits.size()), end_(exits.size()), inverse_pivots_(exits.size()) {
  const std::size_t n = exits.size();
  std::iota(first_.begin(), first_.end(), 0);
  std::iota(end_.begin(), end_.end(), 1);
  for (const Edge& edge : edges) {
    const auto [low, high] = std::minmax(edge.from, edge.to);
    first_[high] = std::min(first_[high], low);
    end_[low] = std::max(end_[low], high + 1);
  }
  std::size_t reach = 0;
  for (std::size_t i = 0; i < n; ++i) {
    if (i > 0) end_[i] = std::max(end_[i], end_[i - 1]);  // Elimination fills this much.
    reach = std::max(reach, end_[i] - i);
  }
  stride_ = round_up(std::min(n, 2 * reach), kLanes);
  if (n * stride_ > kMaxValues) {
    throw Error("The graph is too large and well connected: its factor would take over 2 GB.");
  }
  band_.resize(n * stride_ + n + kLanes);
  for (const Edge& edge : edges) band_[edge.from * stride_ + edge.to] += edge.weight;

  LineVector<double> pivot_row(round_up(n, kLanes));
  for (std::size_t k = 0; k < n; ++k) {
    double* row = &band_[k * stride_];
    // A step from a node to itself, on the diagonal, changes no probability.
    const double inverse = 1 / std::accumulate(row + k + 1, row + end_[k], exits[k]);
    if (!(inverse < 1e290)) throw Error("The weights are too far apart in size to be solved.");
    inverse_pivots_[k] = inverse;
    for (std::size_t j = first_[k]; j < end_[k]; ++j) row[j] *= inverse;
    const std::size_t later = end_[k] - k - 1, from = (k + 1) / kLanes * kLanes;
    pivot_row[k] = 0;
    if (later == 0) continue;
    std::copy_n(row + k + 1, later, &pivot_row[k + 1]);
    double* below = row + stride_;
    const double exit = exits[k] * inverse;
    for (std::size_t r = 0; r < later; ++r) exits[k + 1 + r] += below[r * stride_ + k] * exit;
    loops().eliminate(&pivot_row[from], round_up(end_[k], kLanes) - from, below + k, below + from,
                      stride_, later);
  }
}

void Chain::solve(Table<double>& right) const {
  const auto mix = loops().mix_doubles;
  const std::size_t width = right.stride();
  for (std::size_t i = 0; i < first_.size(); ++i) {
    mix(right[first_[i]], width, &band_[i * stride_ + first_[i]], i - first_[i], inverse_pivots_[i],
        right[i], width);
  }
  for (std::size_t i = first_.size(); i-- > 0;)
    mix(right[i + 1], width, &band_[i * stride_ + i + 1], end_[i] - i - 1, 1, right[i], width);
}

}  // namespace sketchtex::photo
