#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>

namespace sketchtex {

// Counts of 8-bit values.
class Histogram {
 public:
  Histogram() = default;

  // Neighbours are often equal, so they go to separate counters, which do not wait for each other.
  explicit Histogram(std::span<const std::uint8_t> values) {
    constexpr std::size_t kLanes = 8;
    std::uint32_t lanes[256][kLanes] = {};
    std::size_t i = 0;
    for (; i + kLanes <= values.size(); i += kLanes) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) ++lanes[values[i + lane]][lane];
    }
    for (std::size_t v = 0; v < counts_.size(); ++v)
      counts_[v] = std::accumulate(lanes[v], lanes[v] + kLanes, 0u);
    for (; i < values.size(); ++i) add(values[i]);
  }

  void add(int value) { ++counts_[static_cast<std::size_t>(value)]; }

  // How many are at least `least`.
  double count(int least = 0) const {
    return std::accumulate(counts_.begin() + least, counts_.end(), 0.0);
  }

  // The value below which this share of those at least `least` lie.
  int quantile(double share, int least = 0) const {
    double left = share * count(least);
    int value = least;
    while (value < 255 && (left -= counts_[static_cast<std::size_t>(value)]) >= 0) ++value;
    return value;
  }

 private:
  std::array<std::uint32_t, 256> counts_{};
};

}  // namespace sketchtex
