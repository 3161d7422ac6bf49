#include "saliency/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sketchtex::photo {
namespace {

// In fifths of a sorted row: those that the first pass leaves out, and that the second sums.
constexpr std::size_t kBackgroundFifths = 4, kForegroundFifths = 2;

Values exits_of(std::span<const Edge> edges, const Values& grip) {
  Values exits(grip.size());
  for (const Edge& edge : edges) exits[edge.from] += edge.weight * grip[edge.to];
  return exits;
}

// The sum of each row's values from the `first` largest up to the `end` largest.
Values sum_of_ranks(const Table<double>& rows, std::size_t first, std::size_t end) {
  Table<float> sorted(rows.columns(), rows.rows());
  for (std::size_t j = 0; j < rows.columns(); ++j) {
    for (std::size_t i = 0; i < rows.rows(); ++i) sorted[j][i] = static_cast<float>(rows[i][j]);
  }
  loops().sort_columns(sorted[0], sorted.rows(), sorted.stride());
  Values sums(rows.rows());
  for (std::size_t rank = first; rank < end; ++rank) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += sorted[rank][i];
  }
  return sums;
}

}  // namespace

Values scaled(Values values) {
  const auto [least, most] = std::ranges::minmax(values);
  for (double& value : values) value = most > least ? (value - least) / (most - least) : 0;
  return values;
}

Ranking::Ranking(std::span<const Edge> edges, const Values& grip)
    : edges_(edges), grip_(grip), chain_(edges, exits_of(edges, grip)) {}

Table<double> Ranking::absorbed_by(const Values& grip) const {
  std::vector<std::size_t> columns(grip.size());
  std::size_t copies = 0;
  for (std::size_t node = 0; node < grip.size(); ++node) {
    if (grip[node] > 0) columns[node] = copies++;
  }
  Table<double> right(grip.size(), copies);
  for (const Edge& edge : edges_) right[edge.from][columns[edge.to]] += edge.weight * grip[edge.to];
  chain_.solve(right);
  return right;
}

Values Ranking::first_pass() const {
  const Table<double> rows = probabilities();
  Values values = sum_of_ranks(rows, rows.columns() * kBackgroundFifths / 5, rows.columns());
  // The paper's exp(1 - b) z, where b is the rest of a row that sums to 1.
  for (double& z : values) z *= std::exp(z);
  return scaled(std::move(values));
}

Values Ranking::second_pass(const Values& first) const {
  const double mean = std::accumulate(first.begin(), first.end(), 0.0) / std::ssize(first);
  Values foreground(first.size());
  std::ranges::transform(first, foreground.begin(), [&](double value) { return value >= mean; });
  const Table<double> rows = absorbed_by(foreground);
  return scaled(
      sum_of_ranks(rows, 0, std::max<std::size_t>(1, rows.columns() * kForegroundFifths / 5)));
}

}  // namespace sketchtex::photo
