// The integer loops, written once over a `Simd` type that supplies a few intrinsics.
//
// Dot-product instructions add four adjacent bytes into one 32-bit lane. So plane_dots loads the
// lines of four features and interleaves them, which puts each row's four values side by side.
// A call covers at most kMaxFeatures values, which bounds every lane below 2^31.
#pragma once

#include <string.h>

#include "cpu/float_loops.h"
#include "cpu/kernels.h"

// Accumulators stay in registers only if the loops over them are unrolled.
#define SKETCHTEX_UNROLL _Pragma("GCC unroll 4")

namespace sketchtex::cpu {
namespace {

template <class Simd>
std::int32_t row_dot(const std::int8_t* a, const std::int8_t* b, std::size_t n,
                     const std::int8_t* next) {
  constexpr std::size_t kChains = kLineBytes / Simd::kBytes;
  typename Simd::Sums sums[kChains];
  for (auto& sum : sums) sum = Simd::zero();
  for (std::size_t i = 0; i < n; i += kLineBytes) {
    Simd::fetch(next + i);
    for (std::size_t c = 0; c < kChains; ++c) {
      const std::size_t at = i + c * Simd::kBytes;
      sums[c] = Simd::add(sums[c], Simd::dot_signed(Simd::load(a + at), Simd::load(b + at)));
    }
  }
  std::int32_t lanes[kLineBytes / 4] = {};
  for (std::size_t c = 0; c < kChains; ++c) Simd::add_to(lanes + c * Simd::kBytes / 4, sums[c]);
  std::int32_t total = 0;
  for (const std::int32_t lane : lanes) total += lane;
  return total;
}

// One vector's width of each line, against kQueries queries.
template <class Simd, std::size_t kQueries>
void plane_tile(const std::uint8_t* plane, const std::uint8_t* next, const std::uint32_t* features,
                std::size_t n, const std::int8_t* weights, std::size_t stride, std::int32_t* sums) {
  using Bytes = typename Simd::Bytes;
  typename Simd::Sums low[kQueries][4], high[kQueries][4];
  for (std::size_t q = 0; q < kQueries; ++q) {
    for (std::size_t v = 0; v < 4; ++v) low[q][v] = high[q][v] = Simd::zero();
  }
  for (std::size_t j = 0; j < n; j += 4) {
    Bytes lines[4], pairs[4], fours[4];
    for (std::size_t f = 0; f < 4; ++f) {
      const std::size_t at = features[j + f] * kLineBytes;
      lines[f] = Simd::load(plane + at);
      Simd::fetch(next + at);
    }
    Simd::zip8(lines[0], lines[1], pairs[0], pairs[2]);
    Simd::zip8(lines[2], lines[3], pairs[1], pairs[3]);
    Simd::zip16(pairs[0], pairs[1], fours[0], fours[1]);
    Simd::zip16(pairs[2], pairs[3], fours[2], fours[3]);
    SKETCHTEX_UNROLL
    for (std::size_t q = 0; q < kQueries; ++q) {
      std::int32_t four_weights;
      memcpy(&four_weights, weights + q * stride + j, 4);
      const Bytes repeated = Simd::repeat(four_weights);
      SKETCHTEX_UNROLL
      for (std::size_t v = 0; v < 4; ++v) {
        Simd::dot_nibbles(fours[v], repeated, low[q][v], high[q][v]);
      }
    }
  }
  SKETCHTEX_UNROLL
  for (std::size_t q = 0; q < kQueries; ++q) {
    SKETCHTEX_UNROLL
    for (std::size_t v = 0; v < 4; ++v) {
      Simd::finish_nibbles(low[q][v], high[q][v]);
      Simd::add_to(sums + q * kLineRows + 16 * v, low[q][v]);
      Simd::add_to(sums + q * kLineRows + 16 * v + 64, high[q][v]);
    }
  }
}

template <class Simd>
void plane_dots(const std::uint8_t* plane, const std::uint8_t* next, const std::uint32_t* features,
                std::size_t n, const std::int8_t* weights, std::size_t stride, std::size_t queries,
                std::int32_t* sums) {
  for (std::size_t q = 0; q < queries;) {
    const bool whole = q + Simd::kQueryTile <= queries;
    const auto tile = whole ? plane_tile<Simd, Simd::kQueryTile> : plane_tile<Simd, 1>;
    for (std::size_t j = 0; j < n; j += Simd::kTileFeatures) {
      const std::size_t count = n - j < Simd::kTileFeatures ? n - j : Simd::kTileFeatures;
      for (std::size_t byte = 0; byte < kLineBytes; byte += Simd::kBytes) {
        tile(plane + byte, next, features + j, count, weights + q * stride + j, stride,
             sums + q * kLineRows + byte / 4);
      }
    }
    q += whole ? Simd::kQueryTile : 1;
  }
}

template <class Simd>
std::size_t select(const std::int8_t* values, std::size_t n, int floor, std::uint32_t first,
                   std::uint32_t* out) {
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < n; i += kLineBytes) {
    std::uint64_t flags = 0;
    for (std::size_t byte = 0; byte < kLineBytes; byte += Simd::kBytes) {
      flags |= Simd::exceeds(Simd::load(values + i + byte), static_cast<std::int8_t>(floor - 1))
               << byte;
    }
    count += Simd::write_set_bits(flags, first + i, out + count);
  }
  return count;
}

struct ScalarBits {
  // Writes first + b for each set bit b, and returns how many.
  static std::size_t write_set_bits(std::uint64_t flags, std::uint32_t first, std::uint32_t* out) {
    std::size_t count = 0;
    for (; flags != 0; flags &= flags - 1) {
      out[count++] = first + static_cast<std::uint32_t>(__builtin_ctzll(flags));
    }
    return count;
  }
};

template <class Simd>
constexpr Kernels make_kernels(const char* name) {
  return {name,       row_dot<Simd>, plane_dots<Simd>, select<Simd>,
          add_scores, reaching,      normalise,        float_dot};
}

}  // namespace
}  // namespace sketchtex::cpu
