// From feature maps to a query's 8-bit code, without leaving the GPU.
#include <algorithm>
#include <cmath>
#include <cub/block/block_reduce.cuh>

#include "cuda/map_tiles.cuh"
#include "cuda/slab.h"
#include "search/rounding.h"
#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

constexpr unsigned kThreads = 128;
constexpr unsigned kLayerThreads = 512;

// A warp for each tile of each image. Vectors lie `dimension` apart, and one may be its own input.
template <class T>
__global__ void normalise(MapTiles tiles, const T* maps, std::size_t images, std::size_t dimension,
                          float* vectors) {
  const std::size_t image = warp_index() / tiles.count();
  if (image >= images) return;
  const T* map = maps + image * tiles.size();
  const std::size_t first = tiles.first(warp_index() % tiles.count());
  float squares = 0;
#pragma unroll 8
  for (std::size_t at = first; at < tiles.size(); at += tiles.step())
    squares += widen(map[at]) * widen(map[at]);
  const float factor = inverse_length(tiles.sum_over_channels(squares));
  for (std::size_t at = first; at < tiles.size(); at += tiles.step()) {
    vectors[image * dimension + at] = widen(map[at]) * factor;
  }
}

template <class T>
void normalise_layer(const Layout& layout, std::size_t layer, const void* maps, std::size_t images,
                     float* vectors) {
  const MapTiles tiles(layout.shapes()[layer]);
  launch(normalise<T>, images * tiles.count() * kWarp, kThreads, tiles, static_cast<const T*>(maps),
         images, layout.dimension(), vectors + layout.begin(layer));
}

__global__ void add_weighted(const float* vector, float weight, std::size_t size, float* out) {
  if (thread_index() < size) out[thread_index()] += weight * vector[thread_index()];
}

struct Positions {
  std::size_t of_layer[Layout::kMaxLayers];
};

// A block for each layer of each vector. A layer that is not finite gets a scale of NaN.
__global__ void __launch_bounds__(kLayerThreads)
    quantise_layers(const __grid_constant__ Layers layers,
                    const __grid_constant__ Positions positions, const float* vectors,
                    std::int8_t* codes, float* scales) {
  using Sum = cub::BlockReduce<double, kLayerThreads>;
  __shared__ typename Sum::TempStorage rooms[2];
  __shared__ unsigned largest_bits;  // By their bits, NaN is largest of all.
  const Run run = layers.whole(blockIdx.x % layers.count);
  const std::size_t start = std::size_t{blockIdx.x / layers.count} * layers.offsets[layers.count];

  if (threadIdx.x == 0) largest_bits = 0;
  __syncthreads();
  unsigned bits = 0;
  for (std::uint32_t f = run.begin + threadIdx.x; f < run.end; f += kLayerThreads) {
    const unsigned own = __float_as_uint(vectors[start + f]) & 0x7FFFFFFF;
    bits = own > bits ? own : bits;
  }
  atomicMax(&largest_bits, bits);
  __syncthreads();
  if (largest_bits >= 0x7F800000) {
    if (threadIdx.x == 0) scales[blockIdx.x] = NAN;
    return;
  }

  const float gain = code_gain(__uint_as_float(largest_bits));
  float squares = 0;
  int code_squares = 0;  // at most 2^20 / 512 * 127^2
  for (std::uint32_t f = run.begin + threadIdx.x; f < run.end; f += kLayerThreads) {
    const float value = vectors[start + f];
    const std::int8_t code = code_of(value, gain);
    codes[start + f] = code;
    squares += value * value;
    code_squares += code * code;
  }
  const double all_squares = Sum(rooms[0]).Sum(static_cast<double>(squares));
  const double all_code_squares = Sum(rooms[1]).Sum(static_cast<double>(code_squares));
  if (threadIdx.x == 0) {
    scales[blockIdx.x] = static_cast<float>(
        sqrt(squared_scale(all_squares, all_code_squares, positions.of_layer[run.layer])));
  }
}

}  // namespace

void unit_vectors(const Layout& layout, const DeviceMaps& maps, float* out) {
  if (maps.shapes != layout.shapes())
    throw Error("The feature maps do not have the layers that the model states.");
  fill_with_zeros(out, maps.images * layout.dimension() * sizeof(float));
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    const auto [values, half] = maps.layers[l];
    (half ? normalise_layer<__half> : normalise_layer<float>)(layout, l, values, maps.images, out);
  }
}

void blend(const Layout& layout, std::span<const float* const> vectors,
           std::span<const float> host_weights, float* out) {
  if (vectors.size() != host_weights.size())
    throw Error("A blend needs one weight for each vector.");
  fill_with_zeros(out, layout.dimension() * sizeof(float));
  for (std::size_t v = 0; v < vectors.size(); ++v) {
    launch(add_weighted, layout.dimension(), kThreads, vectors[v], host_weights[v],
           layout.dimension(), out);
  }
  for (std::size_t l = 0; l < layout.layers(); ++l)
    normalise_layer<float>(layout, l, out + layout.begin(l), 1, out);
}

void quantise(const Layout& layout, const float* vectors, std::size_t count, std::int8_t* values,
              float* scales) {
  Positions positions = {};
  for (std::size_t l = 0; l < layout.layers(); ++l)
    positions.of_layer[l] = layout.shapes()[l].positions;
  std::vector<float> made(count * layout.layers());
  launch(quantise_layers, made.size() * kLayerThreads, kLayerThreads, Layers(layout), positions,
         vectors, values, scales);
  download(made.data(), scales, made.size() * sizeof(float));
  if (std::ranges::any_of(made, [](float scale) { return std::isnan(scale); }))
    throw Error(kNotFinite);
}

}  // namespace sketchtex::cuda
