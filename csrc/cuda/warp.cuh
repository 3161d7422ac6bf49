// What the 32 lanes of a warp do together.
#pragma once

#include "cuda/runtime.h"

namespace sketchtex::cuda {

inline constexpr unsigned kAllLanes = 0xFFFFFFFF;
// The columns of one multiplication on the tensor cores; we put a query in each.
inline constexpr unsigned kTileQueries = 8;

__device__ inline std::size_t thread_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline std::size_t warp_index() { return thread_index() / kWarp; }
__device__ inline unsigned lane() { return threadIdx.x % kWarp; }
// A warp is eight quads of four lanes.
__device__ inline unsigned quad() { return lane() / 4; }
__device__ inline unsigned lane_in_quad() { return lane() % 4; }

// The sum over the lanes that are a multiple of `apart` from this one.
template <class T>
__device__ inline T sum_across(T value, unsigned apart = 1) {
  for (unsigned step = kWarp / 2; step >= apart; step /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, static_cast<int>(step));
  }
  return value;
}

// Reads memory that no running kernel writes.
template <class Vector>
__device__ inline Vector load(const void* from) {
  return __ldg(static_cast<const Vector*>(from));
}

__device__ inline void prefetch([[maybe_unused]] const void* from) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(from)));
#endif
}

// sums [16, 8] += a [16, 32] * b [32, 8], on bytes; b is signed. As PTX's mma.m16n8k32 has it, lane
// t of quad g holds:
//   a.x, a.y   rows g and g + 8, columns 4t to 4t + 3      b.x   column g, rows 4t to 4t + 3
//   a.z, a.w   the same rows, 16 columns on                b.y   the same column, 16 rows on
//   sums       row g, columns 2t and 2t + 1; then row g + 8
#define SKETCHTEX_MMA_16(a_type)                                                         \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32." a_type                           \
               ".s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])              \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
#define SKETCHTEX_MMA_8(a_type)                               \
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32." a_type \
               ".s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"      \
               : "+r"(first), "+r"(second)                    \
               : "r"(a), "r"(b))

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
// Turing multiplies a quarter of that at a time.
template <bool kSigned>
__device__ inline void multiply_quarter(int& first, int& second, unsigned a, unsigned b) {
  if constexpr (kSigned) {
    SKETCHTEX_MMA_8("s8");
  } else {
    SKETCHTEX_MMA_8("u8");
  }
}
#endif

template <bool kSigned>
__device__ inline void multiply([[maybe_unused]] int (&sums)[4], [[maybe_unused]] uint4 a,
                                [[maybe_unused]] uint2 b) {
#ifndef __CUDACC__
  emulator::mma_m16n8k32(sums, a, b, kSigned);
#elif __CUDA_ARCH__ >= 800
  if constexpr (kSigned) {
    SKETCHTEX_MMA_16("s8");
  } else {
    SKETCHTEX_MMA_16("u8");
  }
#elif defined(__CUDA_ARCH__)
  multiply_quarter<kSigned>(sums[0], sums[1], a.x, b.x);
  multiply_quarter<kSigned>(sums[2], sums[3], a.y, b.x);
  multiply_quarter<kSigned>(sums[0], sums[1], a.z, b.y);
  multiply_quarter<kSigned>(sums[2], sums[3], a.w, b.y);
#endif
}

#undef SKETCHTEX_MMA_16
#undef SKETCHTEX_MMA_8

}  // namespace sketchtex::cuda
