#pragma once

#include <cuda_runtime.h>

namespace cub {

template <class T, unsigned kThreads>
struct BlockScan {
  struct TempStorage {
    T sums[kThreads + 1];
  };
  TempStorage& room;

  explicit BlockScan(TempStorage& storage) : room(storage) {}

  void ExclusiveSum(T value, T& before) {
    room.sums[threadIdx.x + 1] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
      room.sums[0] = 0;
      for (unsigned i = 0; i < kThreads; ++i) room.sums[i + 1] += room.sums[i];
    }
    __syncthreads();
    before = room.sums[threadIdx.x];
  }
};

}  // namespace cub
