#include "sketchtex/codes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cpu/kernels.h"
#include "search/rounding.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

// Compares bit patterns, which the compiler can vectorise, and by which NaN is largest of all.
float largest_magnitude(std::span<const float> values) {
  std::int32_t largest = 0;
  for (const float value : values)
    largest = std::max(largest, std::bit_cast<std::int32_t>(value) & 0x7FFFFFFF);
  return std::bit_cast<float>(largest);
}

// Returns the scale.
float quantise_layer(std::span<const float> values, std::size_t positions,
                     std::int8_t* __restrict codes) {
  const float largest = largest_magnitude(values);
  if (!std::isfinite(largest)) throw Error(kNotFinite);
  const float gain = code_gain(largest);
  for (std::size_t i = 0; i < values.size(); ++i) codes[i] = code_of(values[i], gain);
  const cpu::Kernels& kernels = cpu::kernels();
  constexpr std::size_t kChunk = 4096;
  double squares = 0, code_squares = 0;
  for (std::size_t at = 0; at < values.size(); at += kChunk) {
    const std::size_t n = std::min(kChunk, values.size() - at);
    squares += kernels.float_dot(&values[at], &values[at], n);
    code_squares += kernels.row_dot(codes + at, codes + at, n, codes + at);
  }
  return static_cast<float>(std::sqrt(squared_scale(squares, code_squares, positions)));
}

}  // namespace

void unit_vectors(const Layout& layout, const FeatureMaps& maps, std::span<float> out) {
  if (maps.shapes != layout.shapes() || out.size() != maps.images * layout.dimension()) {
    throw Error("The feature maps do not have the layers that the model states.");
  }
  for (std::size_t image = 0; image < maps.images; ++image) {
    float* vector = &out[image * layout.dimension()];
    for (std::size_t l = 0; l < layout.layers(); ++l) {
      const LayerShape& shape = layout.shapes()[l];
      cpu::kernels().normalise(maps.map(l, image), shape.channels, shape.positions,
                               vector + layout.begin(l));
      std::fill(vector + layout.begin(l) + shape.size(), vector + layout.end(l), 0.0f);
    }
  }
}

void blend(const Layout& layout, std::span<const float> vectors, std::span<const float> weights,
           std::span<float> out) {
  if (out.size() != layout.dimension() || vectors.size() != weights.size() * out.size()) {
    throw Error("A blend needs one weight for each vector.");
  }
  std::ranges::fill(out, 0.0f);
  for (std::size_t v = 0; v < weights.size(); ++v) {
    const float weight = weights[v];
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += weight * vectors[v * out.size() + i];
  }
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    const LayerShape& shape = layout.shapes()[l];
    float* layer = &out[layout.begin(l)];
    cpu::kernels().normalise(layer, shape.channels, shape.positions, layer);
  }
}

void quantise(const Layout& layout, std::span<const float> vectors, std::span<std::int8_t> values,
              std::span<float> scales) {
  const std::size_t count = scales.size() / layout.layers();
  if (vectors.size() != count * layout.dimension() || values.size() != vectors.size()) {
    throw Error("The vectors do not have the length that the model states.");
  }
  for (std::size_t v = 0; v < count; ++v) {
    for (std::size_t l = 0; l < layout.layers(); ++l) {
      const std::size_t at = v * layout.dimension() + layout.begin(l);
      scales[v * layout.layers() + l] =
          quantise_layer(vectors.subspan(at, layout.end(l) - layout.begin(l)),
                         layout.shapes()[l].positions, &values[at]);
    }
  }
}

std::vector<float> dequantise(const Layout& layout, const std::int8_t* values, const float* scales,
                              std::size_t scale_stride) {
  std::vector<float> vector(layout.dimension());
  for (std::size_t l = 0; l < layout.layers(); ++l) {
    const float scale =
        scales[l * scale_stride] * std::sqrt(static_cast<float>(layout.shapes()[l].positions));
    for (std::size_t i = layout.begin(l); i < layout.end(l); ++i) vector[i] = scale * values[i];
  }
  return vector;
}

}  // namespace sketchtex
