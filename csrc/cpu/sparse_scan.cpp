// A task is a run of features. It lists the ones that each query needs, then takes that list
// through every plane, so the lists never leave the cache and any number of threads can share a
// small gallery.
#include "cpu/sparse_scan.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "sketchtex/cpu.h"

namespace sketchtex::cpu {
namespace {

constexpr int kKeepNone = 128;
// Smaller layers cost little to scan, and a sample of them says too little.
constexpr std::size_t kSmallestPruned = 4096;

void raise_floors(const Layout& layout, const std::int8_t* values, const float* scales,
                  std::span<const float> layer_weights, float dropped_energy,
                  std::span<int> floors) {
  // A sample is enough for a histogram. The stride is a prime that divides no usual map width.
  constexpr std::size_t kStride = 67;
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
      if (floors[l] == kKeepNone || layout.shapes()[l].size() < kSmallestPruned) continue;
      if (least == floors.size() || square(l, floors[l]) < square(least, floors[least])) least = l;
    }
    if (least == floors.size()) return;
    budget -= counts[least][floors[least]] * square(least, floors[least]);
    if (budget <= 0) return;
    ++floors[least];
  }
}

// One thread's sums, and its lists for the run in hand.
struct Worker {
  PlaneSums sums;
  FeatureLists lists;
};

}  // namespace

std::vector<int> choose_floors(const Layout& layout, const Codes& queries,
                               std::span<const float> layer_weights, float dropped_energy) {
  const std::size_t layers = layout.layers();
  std::vector<int> floors(queries.count * layers);
  for (std::size_t i = 0; i < floors.size(); ++i)
    floors[i] = layer_weights[i % layers] == 0 ? kKeepNone : 1;
  if (dropped_energy <= 0) return floors;
  parallel_for(queries.count, [&](std::size_t q, std::size_t) {
    raise_floors(layout, queries.values + q * layout.dimension(), queries.scales + q * layers,
                 layer_weights, dropped_energy, std::span(floors).subspan(q * layers, layers));
  });
  return floors;
}

void FeatureLists::choose(const Layout& layout, const Codes& queries, std::span<const int> floors,
                          const Run& run, std::span<std::int32_t> totals) {
  lists_.clear();
  for (std::size_t q = 0, start = 0; q < queries.count; ++q) {
    if (const std::size_t room = start + run.size; features_.size() < room) {
      features_.resize(room);
      weights_.resize(room);
    }
    const std::int8_t* values = queries.values + q * layout.dimension();
    std::uint32_t* __restrict kept = &features_[start];
    std::int8_t* __restrict kept_values = &weights_[start];
    const int floor = floors[q * layout.layers() + run.layer];
    std::size_t n = floor == kKeepNone
                        ? 0
                        : kernels().select(values + run.first, run.size, floor,
                                           static_cast<std::uint32_t>(run.first), kept);
    std::int32_t total = 0;
    for (std::size_t j = 0; j < n; ++j) total += kept_values[j] = values[kept[j]];
    totals[q * layout.layers() + run.layer] += total;
    for (; n % 4 != 0; ++n) kept[n] = kept[n - 1], kept_values[n] = 0;
    lists_.emplace_back(start, n);
    start += n;
  }
}

void FeatureLists::add_dots(const std::uint8_t* plane, const std::uint8_t* next,
                            std::int32_t* sums) const {
  const Kernels& kernel = kernels();
  for (const auto& [start, n] : lists_) {
    if (n > 0) kernel.plane_dots(plane, next, &features_[start], n, &weights_[start], 0, 1, sums);
    sums += kLineRows;
  }
}

std::vector<Run> runs_of(const Layout& layout, std::size_t length) {
  std::vector<Run> runs;
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    for (std::size_t first = layout.begin(l); first < layout.end(l); first += length) {
      runs.push_back({l, first, std::min(length, layout.end(l) - first)});
    }
  }
  return runs;
}

PlaneSums sparse_scan(const Layout& layout, const Codes& queries, std::span<const int> floors,
                      std::span<const std::uint8_t* const> planes) {
  // With many queries, a run of one plane must stay in the second-level cache.
  const std::vector<Run> runs = runs_of(layout, queries.count == 1 ? 8192 : 2048);
  const std::size_t layers = layout.layers(), per_layer = queries.count * kLineRows;
  const auto allocate = [&](PlaneSums& sums) {
    sums.dots.resize(planes.size() * layers * per_layer);
    sums.totals.resize(queries.count * layers);
  };
  std::vector<Worker> workers(thread_count());
  parallel_for(runs.size(), [&](std::size_t task, std::size_t number) {
    Worker& worker = workers[number];
    allocate(worker.sums);
    worker.lists.choose(layout, queries, floors, runs[task], worker.sums.totals);
    for (std::size_t p = 0; p < planes.size(); ++p) {
      std::int32_t* sums = &worker.sums.dots[(p * layers + runs[task].layer) * per_layer];
      worker.lists.add_dots(planes[p], planes[std::min(p + 1, planes.size() - 1)], sums);
    }
  });

  PlaneSums& all = workers[0].sums;
  allocate(all);
  for (const Worker& worker : std::span(workers).subspan(1)) {
    std::ranges::transform(worker.sums.dots, all.dots, all.dots.begin(), std::plus());
    std::ranges::transform(worker.sums.totals, all.totals, all.totals.begin(), std::plus());
  }
  return std::move(all);
}

}  // namespace sketchtex::cpu
