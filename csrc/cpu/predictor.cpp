#include "cpu/predictor.h"

#include <algorithm>
#include <cmath>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "search/nibbles.h"
#include "search/rounding.h"

namespace sketchtex::cpu {
namespace {

constexpr std::size_t kStripe = Layout::kAlignment;
constexpr std::size_t kSampleRows = 8192, kAdjacentRows = 4;
constexpr int kSweeps = 4;

// Writes 8-bit codes of the values, and returns what they must be multiplied by.
float to_codes(std::span<const float> values, std::int8_t* codes) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  const float gain = code_gain(largest);
  for (std::size_t i = 0; i < values.size(); ++i) codes[i] = code_of(values[i], gain);
  return gain == 0 ? 0 : 1 / gain;
}

}  // namespace

Predictor::Predictor(const Gallery& gallery)
    : layout_(gallery.layout()),
      covariance_(layout_.dimension() * layout_.dimension()),
      noise_(layout_.dimension()) {
  const std::size_t dimension = layout_.dimension();
  std::vector<Gallery::Place> sample;
  for (std::size_t n = 0; n < kSampleRows; ++n) {
    sample.push_back(
        gallery.place((n - n % kAdjacentRows) * gallery.rows() / kSampleRows + n % kAdjacentRows));
  }
  // Feature-major and centred, at 8 bits, so that the integer kernel gives each covariance.
  std::vector<std::int8_t> columns(dimension * kSampleRows);
  std::vector<float> scales(dimension);
  const auto step = static_cast<float>(Nibbles(layout_).step);
  parallel_for(dimension / kStripe, [&](std::size_t stripe, std::size_t) {
    const std::size_t first = stripe * kStripe;
    std::size_t layer = 0;
    while (layout_.end(layer) <= first) ++layer;
    std::vector<float> values(kSampleRows), row_scales;
    std::vector<std::int8_t> codes;
    for (const auto& [segment, row] : sample) {
      const float scale = segment->scales(layer)[row];
      row_scales.push_back(scale >= 0 && scale <= 1 ? scale : 0);  // A damaged one must not spread.
      codes.insert(codes.end(), segment->code(row) + first, segment->code(row) + first + kStripe);
    }
    const float noise = kernels().float_dot(row_scales.data(), row_scales.data(), kSampleRows) /
                        kSampleRows * step * step / 12;
    for (std::size_t f = 0; f < kStripe; ++f) {
      float total = 0;
      for (std::size_t n = 0; n < kSampleRows; ++n)
        total += values[n] = codes[n * kStripe + f] * row_scales[n];
      for (float& value : values) value -= total / kSampleRows;
      scales[first + f] = to_codes(values, &columns[(first + f) * kSampleRows]);
      noise_[first + f] = noise + 1e-20f;
    }
  });
  parallel_for(dimension, [&](std::size_t f, std::size_t) {
    const std::int8_t* own = &columns[f * kSampleRows];
    for (std::size_t g = 0; g <= f; ++g) {
      const auto sum =
          static_cast<float>(kernels().row_dot(own, &columns[g * kSampleRows], kSampleRows, own));
      covariance_[f * dimension + g] = covariance_[g * dimension + f] =
          sum * scales[f] * scales[g] / kSampleRows;
    }
  });
}

// Coordinate descent within the stripes chosen so far, each of which was the most promising.
std::vector<float> Predictor::regress(std::span<const float> query, float unexplained) const {
  const std::size_t dimension = layout_.dimension();
  const Kernels& kernel = kernels();
  const auto row = [&](std::size_t f) { return &covariance_[f * dimension]; };
  const auto variance = [&](std::size_t f) { return row(f)[f] + noise_[f]; };
  // `left` is the query less the fit, so row(f) times it is f's covariance with the error.
  std::vector<float> fit(dimension), left(query.begin(), query.end());
  const auto pull = [&](std::size_t f) {
    return kernel.float_dot(row(f), left.data(), dimension) - noise_[f] * fit[f];
  };
  float error = 0;
  for (std::size_t f = 0; f < dimension; ++f) error += query[f] * pull(f);

  std::vector<bool> chosen(dimension / kStripe);
  for (const float allowed = unexplained * error; error > allowed;) {
    std::vector<float> promise(chosen.size());
    for (std::size_t f = 0; f < dimension; ++f) {
      if (const float own = chosen[f / kStripe] ? 0 : pull(f); own != 0)
        promise[f / kStripe] += own * own / variance(f);
    }
    const auto best = std::ranges::max_element(promise);
    if (*best == 0) break;
    chosen[static_cast<std::size_t>(best - promise.begin())] = true;
    for (std::size_t n = 0; n < kSweeps * dimension; ++n) {
      if (const std::size_t f = n % dimension; chosen[f / kStripe]) {
        const float change = pull(f) / variance(f);
        fit[f] += change, left[f] -= change, error -= change * change * variance(f);
      }
    }
  }
  return fit;
}

OwnedCodes Predictor::stand_ins(const Codes& queries, std::span<const std::size_t> chosen,
                                std::span<const float> layer_weights, float unexplained) const {
  const std::size_t dimension = layout_.dimension(), layers = layout_.layers();
  OwnedCodes out{chosen.size(), std::vector<std::int8_t>(chosen.size() * dimension),
                 std::vector<float>(chosen.size() * layers)};
  parallel_for(chosen.size(), [&](std::size_t n, std::size_t) {
    const std::size_t q = chosen[n];
    std::vector<float> query(dimension);
    for (std::size_t l = 0; l < layers; ++l) {
      for (std::size_t f = layout_.begin(l); f < layout_.end(l); ++f) {
        query[f] =
            layer_weights[l] * queries.scales[q * layers + l] * queries.values[q * dimension + f];
      }
    }
    const std::vector<float> fit = regress(query, unexplained);
    for (std::size_t l = 0; l < layers; ++l) {
      const std::size_t first = layout_.begin(l);
      out.scales[n * layers + l] = to_codes(std::span(fit).subspan(first, layout_.end(l) - first),
                                            &out.values[n * dimension + first]);
    }
  });
  return out;
}

}  // namespace sketchtex::cpu
