#pragma once

#include <array>
#include <cstdint>
#include <numeric>

namespace sketchtex {

// Counts of 8-bit values.
class Histogram {
 public:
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
