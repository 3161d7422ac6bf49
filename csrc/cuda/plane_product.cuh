// One warp multiplies a block's 4-bit plane by one or two tiles of queries, on the tensor cores.
//
// A plane has a 64-byte line for each feature. Quad g reads bytes 8g to 8g + 7 of the lines, and
// its lane t takes eight features of every 32. Each byte is one multiplication: its low nibble is
// row g, and its high nibble, left in place and so 16 times too large, is row g + 8. 240 * 127 *
// 65,536 is below 2^31, so a run has at most that many features.
#pragma once

#include "cuda/slab.h"
#include "cuda/warp.cuh"

namespace sketchtex::cuda {

inline constexpr std::uint32_t kLongestRun = 65536;

// Consecutive queries, as the columns of a multiplication. Past `count`, columns are zero.
struct Columns {
  const std::int8_t* values;
  std::size_t dimension;
  unsigned count;
};

// The row of a lane's sum [byte][i].
__device__ inline unsigned row_of(unsigned byte, unsigned i) {
  return static_cast<unsigned>(cpu::line_byte(8 * quad() + byte)) + i / 2 * 64;
}

// The column of a lane's sum [tile][byte][i].
__device__ inline unsigned column_of(unsigned tile, unsigned i) {
  return tile * kTileQueries + 2 * lane_in_quad() + i % 2;
}

// out[j] gets byte j of each of a, b, c and d.
__device__ inline void transpose_bytes(unsigned a, unsigned b, unsigned c, unsigned d,
                                       unsigned* out) {
  const unsigned ab01 = __byte_perm(a, b, 0x5140), ab23 = __byte_perm(a, b, 0x7362);
  const unsigned cd01 = __byte_perm(c, d, 0x5140), cd23 = __byte_perm(c, d, 0x7362);
  out[0] = __byte_perm(ab01, cd01, 0x5410);
  out[1] = __byte_perm(ab01, cd01, 0x7632);
  out[2] = __byte_perm(ab23, cd23, 0x5410);
  out[3] = __byte_perm(ab23, cd23, 0x7632);
}

// A lane's share of 32 features. With kSkip there is one query, and its zeros' lines are not read.
template <unsigned kTiles, bool kSkip>
struct PlaneStep {
  uint2 lines[8], queries[kTiles];

  __device__ PlaneStep(const std::uint8_t* plane, const Columns& columns, std::uint32_t feature) {
    feature += 8 * lane_in_quad();
#pragma unroll
    for (unsigned tile = 0; tile < kTiles; ++tile) {
      // With kSkip every quad needs the query; the columns that repeat it are ignored.
      const unsigned column = kSkip ? 0 : tile * kTileQueries + quad();
      queries[tile] = column < columns.count
                          ? load<uint2>(columns.values + column * columns.dimension + feature)
                          : uint2{0, 0};
    }
    plane += std::size_t{feature} * cpu::kLineBytes + 8 * quad();
#pragma unroll
    for (unsigned i = 0; i < 8; ++i) {
      const bool needed =
          !kSkip || ((i < 4 ? queries[0].x : queries[0].y) >> i % 4 * 8 & 0xFF) != 0;
      lines[i] = needed ? load<uint2>(plane + i * cpu::kLineBytes) : uint2{0, 0};
    }
  }

  __device__ void add_to(int (&sums)[kTiles][8][4]) const {
    unsigned first[8], second[8];
    transpose_bytes(lines[0].x, lines[1].x, lines[2].x, lines[3].x, first);
    transpose_bytes(lines[0].y, lines[1].y, lines[2].y, lines[3].y, first + 4);
    transpose_bytes(lines[4].x, lines[5].x, lines[6].x, lines[7].x, second);
    transpose_bytes(lines[4].y, lines[5].y, lines[6].y, lines[7].y, second + 4);
    constexpr unsigned kLow = 0x0F0F0F0F;
#pragma unroll
    for (unsigned byte = 0; byte < 8; ++byte) {
      const uint4 nibbles{first[byte] & kLow, first[byte] & ~kLow, second[byte] & kLow,
                          second[byte] & ~kLow};
#pragma unroll
      for (unsigned tile = 0; tile < kTiles; ++tile)
        multiply<false>(sums[tile][byte], nibbles, queries[tile]);
    }
  }
};

// Adds to sums[tile][byte][i]; those with i of 2 or 3 are 16 times too large.
template <unsigned kTiles, bool kSkip>
__device__ inline void plane_product(const std::uint8_t* plane, const Columns& columns,
                                     const Run& run, int (&sums)[kTiles][8][4]) {
  static_assert(Layout::kAlignment == 64);
#pragma unroll 1
  for (std::uint32_t feature = run.begin; feature < run.end; feature += 64) {
    // Both steps' loads are in flight before either is used.
    const PlaneStep<kTiles, kSkip> first(plane, columns, feature),
        second(plane, columns, feature + 32);
    first.add_to(sums);
    second.add_to(sums);
  }
}

}  // namespace sketchtex::cuda
