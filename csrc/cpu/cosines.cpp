#include "sketchtex/cosines.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "sketchtex/cpu.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// Gallery images that share one pass over the queries.
constexpr std::size_t kMaxTile = 8;
// Floats are summed this many at a time, and those sums in double precision. A chunk of each
// image in the tile fits the first-level cache.
constexpr std::size_t kChunk = 1024;

}  // namespace

void layer_cosines(const FeatureMaps& queries, const FeatureMaps& gallery, std::span<float> out) {
  if (queries.shapes != gallery.shapes) {
    throw Error("The queries and the gallery must have the same layers, channels and positions.");
  }
  const std::size_t layers = queries.shapes.size();
  if (out.size() != queries.images * gallery.images * layers) {
    throw Error("The output must hold one value for each query, image and layer.");
  }
  if (out.empty()) return;
  const cpu::Kernels& kernels = cpu::kernels();
  const std::size_t tile = std::min(kMaxTile, queries.images);
  std::vector<std::vector<float>> scratch(thread_count());

  for (std::size_t layer = 0; layer < layers; ++layer) {
    const auto shape = queries.shapes[layer];
    const std::size_t size = shape.size();
    if (size == 0) throw Error("A layer needs at least one channel and one position.");
    std::vector<float> unit_queries(queries.images * size);
    cpu::parallel_for(queries.images, [&](std::size_t q, std::size_t) {
      kernels.normalise(queries.map(layer, q), shape.channels, shape.positions,
                        &unit_queries[q * size]);
    });
    // Small maps go many to a task.
    const std::size_t per_task = std::max(tile, kMaxTile * kChunk / size);
    cpu::parallel_for(cpu::divide_up(gallery.images, per_task), [&](std::size_t task,
                                                                    std::size_t worker) {
      const std::size_t first = task * per_task, count = std::min(per_task, gallery.images - first);
      std::vector<float>& units = scratch[worker];
      units.resize(count * size);
      for (std::size_t i = 0; i < count; ++i) {
        kernels.normalise(gallery.map(layer, first + i), shape.channels, shape.positions,
                          &units[i * size]);
      }
      std::vector<double> sums(queries.images * count);
      for (std::size_t at = 0; at < size; at += kChunk) {
        const std::size_t n = std::min(kChunk, size - at);
        for (std::size_t q = 0; q < queries.images; ++q) {
          for (std::size_t i = 0; i < count; ++i) {
            sums[q * count + i] +=
                kernels.float_dot(&unit_queries[q * size + at], &units[i * size + at], n);
          }
        }
      }
      for (std::size_t q = 0; q < queries.images; ++q) {
        for (std::size_t i = 0; i < count; ++i) {
          out[(q * gallery.images + first + i) * layers + layer] =
              static_cast<float>(sums[q * count + i] / static_cast<double>(shape.positions));
        }
      }
    });
  }
}

void paired_cosines(const FeatureMaps& first, const FeatureMaps& second, std::span<float> out) {
  const std::size_t layers = first.shapes.size();
  if (first.images != second.images || out.size() != first.images * layers) {
    throw Error("Pairs need as many images on each side, and room for one value in each layer.");
  }
  const auto one = [](const FeatureMaps& maps, std::size_t image) {
    FeatureMaps single{1, maps.shapes, {}};
    for (std::size_t l = 0; l < maps.shapes.size(); ++l)
      single.layers.push_back(maps.map(l, image));
    return single;
  };
  cpu::parallel_for(first.images, [&](std::size_t pair, std::size_t) {
    layer_cosines(one(first, pair), one(second, pair), out.subspan(pair * layers, layers));
  });
}

}  // namespace sketchtex
