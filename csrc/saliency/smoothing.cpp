#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "saliency/ranking.h"
#include "saliency/stages.h"

namespace sketchtex::photo {
namespace {

constexpr std::size_t kClusters = 8;
constexpr int kRounds = 10;
constexpr double kOwnShare = 0.4;

using Members = std::vector<std::size_t>;

// k-means. It starts from evenly spaced ranks of lightness, so it needs no random numbers.
std::array<Members, kClusters> clusters_of(const Table<double>& colours) {
  const std::size_t n = colours.rows();
  Members order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return colours[i][0]; });
  double centres[kClusters][3];
  for (std::size_t k = 0; k < kClusters; ++k)
    std::copy_n(colours[order[(2 * k + 1) * n / (2 * kClusters)]], 3, centres[k]);

  std::array<Members, kClusters> clusters;
  for (int round = 0; round < kRounds; ++round) {
    for (Members& members : clusters) members.clear();
    for (std::size_t i = 0; i < n; ++i) {
      double least = HUGE_VAL;
      std::size_t nearest = 0;
      for (std::size_t k = 0; k < kClusters; ++k) {
        const double distance = squared_distance(colours[i], centres[k]);
        nearest = distance < least ? k : nearest;
        least = std::min(least, distance);
      }
      clusters[nearest].push_back(i);
    }
    for (std::size_t k = 0; k < kClusters; ++k) {
      if (clusters[k].empty()) continue;
      double total[3] = {};
      for (const std::size_t i : clusters[k]) {
        for (int c = 0; c < 3; ++c) total[c] += colours[i][c];
      }
      for (int c = 0; c < 3; ++c) centres[k][c] = total[c] / std::ssize(clusters[k]);
    }
  }
  return clusters;
}

double summed_variance(const Table<double>& colours) {
  const auto n = static_cast<double>(colours.rows());
  double mean[3] = {}, variance = 0;
  for (std::size_t i = 0; i < colours.rows(); ++i) {
    for (int c = 0; c < 3; ++c) mean[c] += colours[i][c] / n;
  }
  for (std::size_t i = 0; i < colours.rows(); ++i)
    variance += squared_distance(colours[i], mean) / n;
  return variance;
}

}  // namespace

Values smooth_in_clusters(const Values& values, const Table<double>& colours) {
  const double falloff = -0.5 / summed_variance(colours);
  Values sums(values.size()), weights(values.size()), smoothed = values;
  for (const Members& members : clusters_of(colours)) {
    for (std::size_t m = 0; m < members.size(); ++m) {
      const std::size_t i = members[m];
      double sum = sums[i], total = weights[i];
      for (const std::size_t j : std::span(members).subspan(m + 1)) {
        const double weight =
            std::exp(static_cast<float>(falloff * squared_distance(colours[i], colours[j])));
        sum += weight * values[j], total += weight;
        sums[j] += weight * values[i], weights[j] += weight;
      }
      if (total > 0) smoothed[i] = kOwnShare * values[i] + (1 - kOwnShare) * sum / total;
    }
  }
  return scaled(std::move(smoothed));
}

}  // namespace sketchtex::photo
