#include "cpu/plane_query.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "cpu/parallel.h"

namespace sketchtex::cpu {
namespace {

// 256 KB of a plane: it stays in the second-level cache while each query takes its turn.
constexpr std::size_t kRunFeatures = 4096;
constexpr int kKeepNone = 128;

// For each layer, the smallest magnitude that one query keeps.
std::vector<int> choose_floors(const Layout& layout, const std::int8_t* values, const float* scales,
                               std::span<const float> layer_weights, float dropped_energy) {
  std::vector<int> floors(layout.layers());
  for (std::size_t l = 0; l < floors.size(); ++l) floors[l] = layer_weights[l] == 0 ? kKeepNone : 1;
  if (!layout.sparse() || dropped_energy <= 0) return floors;

  // A sample is enough for a histogram. The stride is a prime that divides no usual map width.
  constexpr std::size_t kStride = 31;
  std::vector<std::array<std::uint32_t, 129>> counts(layout.layers());
  const auto square = [&](std::size_t l, int magnitude) {
    const double value = static_cast<double>(layer_weights[l] * scales[l]) * magnitude;
    return value * value;
  };
  double budget = 0;
  for (std::size_t l = 0; l < floors.size(); ++l) {
    for (std::size_t i = layout.begin(l); i < layout.end(l); i += kStride)
      ++counts[l][std::abs(values[i])];
    for (int m = 1; m < kKeepNone; ++m) budget += dropped_energy * counts[l][m] * square(l, m);
  }
  for (;;) {
    std::size_t least = floors.size();
    for (std::size_t l = 0; l < floors.size(); ++l) {
      // Small layers cost little to scan, and their sample says too little.
      if (floors[l] == kKeepNone || layout.shapes()[l].size() < kRunFeatures) continue;
      if (least == floors.size() || square(l, floors[l]) < square(least, floors[least])) least = l;
    }
    if (least == floors.size()) return floors;
    budget -= counts[least][floors[least]] * square(least, floors[least]);
    if (budget <= 0) return floors;
    ++floors[least];
  }
}

}  // namespace

PlaneQueries::PlaneQueries(const Layout& layout, const Codes& queries,
                           std::span<const float> layer_weights, float dropped_energy)
    : layout_(layout),
      kernels_(kernels()),
      count_(queries.count),
      first_runs_{0},
      groups_(layout.sparse() ? queries.count : 1),
      totals_(queries.count * layout.layers()) {
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    first_runs_.push_back(first_runs_.back() +
                          divide_up(layout.end(l) - layout.begin(l), kRunFeatures));
  }
  parallel_for(groups_.size(), [&](std::size_t g, std::size_t) {
    groups_[g].first_query = g;
    groups_[g].queries = count_ / groups_.size();
    gather(groups_[g], queries,
           choose_floors(layout, queries.values + g * layout.dimension(),
                         queries.scales + g * layout.layers(), layer_weights, dropped_energy));
  });
}

void PlaneQueries::gather(Group& group, const Codes& queries, std::span<const int> floors) {
  const std::int8_t* values = queries.values + group.first_query * layout_.dimension();
  std::vector<std::size_t> kept_in_run;
  std::uint32_t kept[kRunFeatures + 4];
  for (std::size_t l = 0; l < layout_.layers(); ++l) {
    for (std::size_t first = layout_.begin(l); first < layout_.end(l); first += kRunFeatures) {
      const std::size_t size = std::min(kRunFeatures, layout_.end(l) - first);
      std::size_t n = 0;
      if (layout_.sparse()) {
        n = kernels_.select(values + first, size, floors[l], static_cast<std::uint32_t>(first),
                            kept);
      } else if (floors[l] != kKeepNone) {
        std::iota(kept, kept + (n = size), static_cast<std::uint32_t>(first));
      }
      kept_in_run.push_back(n);
      // Runs are padded to fours with features of weight zero.
      for (; n % 4 != 0; ++n) kept[n] = kept[n - 1];
      group.run_starts.push_back(group.features.size());
      group.features.insert(group.features.end(), kept, kept + n);
    }
  }
  const std::size_t stride = group.features.size();
  group.run_starts.push_back(stride);
  // After a dense plane's last line comes the next block's first.
  const auto beyond = static_cast<std::uint32_t>(layout_.dimension());
  for (std::size_t i = 0; i < kFetchAhead; ++i) {
    group.features.push_back(stride == 0 ? 0 : beyond + group.features[i % stride]);
  }

  group.weights.resize(group.queries * stride);
  for (std::size_t q = 0; q < group.queries; ++q, values += layout_.dimension()) {
    for (std::size_t l = 0; l < layout_.layers(); ++l) {
      std::int32_t total = 0;
      for (std::size_t run = first_runs_[l]; run < first_runs_[l + 1]; ++run) {
        const std::uint32_t* features = group.features.data() + group.run_starts[run];
        std::int8_t* weights = group.weights.data() + q * stride + group.run_starts[run];
        for (std::size_t j = 0, n = kept_in_run[run]; j < n; ++j)
          total += weights[j] = values[features[j]];
      }
      totals_[(group.first_query + q) * layout_.layers() + l] = total;
    }
  }
}

void PlaneQueries::dots(const std::uint8_t* plane, std::size_t layer, std::int32_t* sums) const {
  std::fill_n(sums, count_ * kLineRows, 0);
  for (std::size_t run = first_runs_[layer]; run < first_runs_[layer + 1]; ++run) {
    for (const Group& group : groups_) {
      const std::size_t start = group.run_starts[run], n = group.run_starts[run + 1] - start;
      if (n == 0) continue;
      kernels_.plane_dots(plane, &group.features[start], n, &group.weights[start],
                          group.run_starts.back(), group.queries,
                          sums + group.first_query * kLineRows);
    }
  }
}

}  // namespace sketchtex::cpu
