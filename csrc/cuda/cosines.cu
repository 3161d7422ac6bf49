// The cosine at each position and its mean, in one pass over float or half maps.
//
// A warp takes a tile of positions of kA by kB images, and sums dot products and squares together.
// Tiles are added in double precision, so their order does not show in the result.
#include "cuda/map_tiles.cuh"
#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

constexpr unsigned kThreads = 128;

struct Comparison {
  MapTiles tiles;
  const void *first, *second;
  std::size_t first_images, second_images;  // If paired, there is one first image to each second.
  bool paired;
  double* sums;  // this layer's, `layers` apart
  std::size_t layers;
};

template <class T, unsigned kA, unsigned kB>
__global__ void __launch_bounds__(kThreads) sum_cosines(const Comparison job) {
  constexpr unsigned kDepth = kA * kB == 1 ? 8 : 2;  // channels loaded before any is used
  const std::size_t a_groups = divide_up(job.first_images, kA),
                    b_groups = divide_up(job.second_images, kB);
  // Warps that run together share the second images, which so leave memory once.
  const std::size_t a0 = warp_index() % a_groups * kA, task = warp_index() / a_groups;
  const std::size_t tile = task % job.tiles.count(), b0 = task / job.tiles.count() * kB;
  if (b0 >= b_groups * kB) return;

  // Past the last image, the group's first is read again and its sums are dropped.
  const std::size_t size = job.tiles.size(), step = job.tiles.step();
  const T *a_maps[kA], *b_maps[kB];
#pragma unroll
  for (unsigned a = 0; a < kA; ++a) {
    const std::size_t image = job.paired ? b0 : a0 + a < job.first_images ? a0 + a : a0;
    a_maps[a] = static_cast<const T*>(job.first) + image * size;
  }
#pragma unroll
  for (unsigned b = 0; b < kB; ++b) {
    b_maps[b] =
        static_cast<const T*>(job.second) + (b0 + b < job.second_images ? b0 + b : b0) * size;
  }

  float dots[kA][kB] = {}, a_squares[kA] = {}, b_squares[kB] = {};
  for (std::size_t at = job.tiles.first(tile); at < size; at += kDepth * step) {
    float x[kDepth][kA], y[kDepth][kB];
#pragma unroll
    for (unsigned d = 0; d < kDepth; ++d) {
      const std::size_t i = at + d * step;
#pragma unroll
      for (unsigned a = 0; a < kA; ++a) x[d][a] = i < size ? widen(a_maps[a][i]) : 0;
#pragma unroll
      for (unsigned b = 0; b < kB; ++b) y[d][b] = i < size ? widen(b_maps[b][i]) : 0;
    }
#pragma unroll
    for (unsigned d = 0; d < kDepth; ++d) {
#pragma unroll
      for (unsigned a = 0; a < kA; ++a) a_squares[a] = fmaf(x[d][a], x[d][a], a_squares[a]);
#pragma unroll
      for (unsigned b = 0; b < kB; ++b) b_squares[b] = fmaf(y[d][b], y[d][b], b_squares[b]);
#pragma unroll
      for (unsigned n = 0; n < kA * kB; ++n) {
        dots[n / kB][n % kB] = fmaf(x[d][n / kB], y[d][n % kB], dots[n / kB][n % kB]);
      }
    }
  }

  float a_factors[kA], b_factors[kB];
#pragma unroll
  for (unsigned a = 0; a < kA; ++a)
    a_factors[a] = inverse_length(job.tiles.sum_over_channels(a_squares[a]));
#pragma unroll
  for (unsigned b = 0; b < kB; ++b)
    b_factors[b] = inverse_length(job.tiles.sum_over_channels(b_squares[b]));
#pragma unroll
  for (unsigned n = 0; n < kA * kB; ++n) {
    const unsigned a = n / kB, b = n % kB;
    const float total = sum_across(dots[a][b] * a_factors[a] * b_factors[b]);
    if (lane() == 0 && a0 + a < job.first_images && b0 + b < job.second_images) {
      atomicAdd(job.sums + ((a0 + a) * job.second_images + b0 + b) * job.layers,
                total / static_cast<double>(job.tiles.positions));
    }
  }
}

__global__ void narrow(const double* sums, std::size_t count, float* out) {
  if (thread_index() < count) out[thread_index()] = static_cast<float>(sums[thread_index()]);
}

template <class T>
void compare(const Comparison& job) {
  constexpr unsigned kMany = 4;
  const unsigned group = job.first_images > 1 && job.second_images > 1 ? kMany : 1;
  const std::size_t warps =
      divide_up(job.first_images, group) * divide_up(job.second_images, group) * job.tiles.count();
  launch(group == 1 ? sum_cosines<T, 1, 1> : sum_cosines<T, kMany, kMany>, warps * kWarp, kThreads,
         job);
}

}  // namespace

void layer_cosines(const DeviceMaps& queries, const DeviceMaps& gallery, bool paired, float* out) {
  if (queries.shapes != gallery.shapes || (paired && queries.images != gallery.images)) {
    throw Error("Both sides must have the same layers and, for pairs, as many images.");
  }
  const std::size_t layers = queries.shapes.size(), first_images = paired ? 1 : queries.images;
  const auto sums = Buffer<double>::zeros(first_images * gallery.images * layers);
  for (std::size_t l = 0; l < layers && sums.size() > 0; ++l) {
    const DeviceMaps::Layer first = queries.layers[l], second = gallery.layers[l];
    if (queries.shapes[l].size() == 0)
      throw Error("A layer needs at least one channel and one position.");
    if (first.half != second.half)
      throw Error("On the GPU, a layer must be float32 on both sides or float16 on both.");
    const Comparison job{MapTiles(queries.shapes[l]),
                         first.values,
                         second.values,
                         first_images,
                         gallery.images,
                         paired,
                         sums.data() + l,
                         layers};
    first.half ? compare<__half>(job) : compare<float>(job);
  }
  launch(narrow, sums.size(), kThreads, sums.data(), sums.size(), out);
}

}  // namespace sketchtex::cuda
