#pragma once

#include <cub/block/block_scan.cuh>

namespace cub {

template <class T, unsigned kThreads>
struct BlockReduce : BlockScan<T, kThreads> {
  using BlockScan<T, kThreads>::BlockScan;

  // As in CUB, only the first thread gets the sum.
  T Sum(T value) {
    T before;
    this->ExclusiveSum(value, before);
    return threadIdx.x == 0 ? this->room.sums[kThreads] : T{};
  }
};

}  // namespace cub
