// Choosing rows: by id, by range, and the best of a list.
//
// The best are found by radix selection. An entry's key is 16 bytes, highest first: its score, its
// id and its slot, the last two inverted. A block narrows down the lowest key to keep, a byte at a
// time, and stops once no tie is left, so ids are seldom read. CUB's own selection takes no such
// keys and no segments.
#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "cuda/kernels.h"
#include "cuda/warp.cuh"

namespace sketchtex::cuda {
namespace {

constexpr unsigned kThreads = 256;  // one for each value of a byte
constexpr std::size_t kTileEntries = 4096;

__global__ void flag_items(Slab slab, const std::int64_t* ids, std::size_t count,
                           std::uint32_t* out) {
  if (thread_index() >= slab.slots()) return;
  const auto slot = static_cast<std::uint32_t>(thread_index());
  const std::int64_t id = slab.id(slot);
  std::size_t low = 0;
  for (std::size_t high = count; low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (ids[middle] < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const unsigned flags =
      __ballot_sync(kAllLanes, low < count && ids[low] == id && slab.wants(slot));
  if (lane() == 0) out[slot / kWarp] = flags;
}

__global__ void list_range(Slab slab, std::size_t first, std::size_t count, Entry* out) {
  if (thread_index() >= count) return;
  const auto slot = static_cast<std::uint32_t>(first + thread_index());
  out[thread_index()] = entry_of(slab.wants(slot), 0, slot);
}

__device__ inline std::uint32_t key_word(const Slab& slab, const Entry& entry, unsigned word) {
  if (word == 0) {
    const std::uint32_t bits = __float_as_uint(entry.score + 0.0f);  // The sum turns -0 into 0.
    return bits >> 31 ? ~bits : bits | 0x80000000;
  }
  if (word == 3) return ~entry.slot;
  const std::uint64_t id = static_cast<std::uint64_t>(slab.id(entry.slot)) ^ 0x7FFFFFFFFFFFFFFF;
  return static_cast<std::uint32_t>(word == 1 ? id >> 32 : id);
}

// The sign of an entry's key less `bound`, over their first `bytes`.
__device__ inline int compare(const Slab& slab, const Entry& entry, const std::uint32_t* bound,
                              unsigned bytes) {
  for (unsigned word = 0; 4 * word < bytes; ++word) {
    const unsigned unused = 4 * word + 4 > bytes ? 8 * (4 * word + 4 - bytes) : 0;
    const std::uint32_t ours = key_word(slab, entry, word) >> unused,
                        theirs = bound[word] >> unused;
    if (ours != theirs) return ours > theirs ? 1 : -1;
  }
  return 0;
}

// A block for each `tile` entries of each list. Writes [lists, tiles, count].
__global__ void __launch_bounds__(kThreads)
    select_in_tiles(Slab slab, const Entry* lists, std::size_t length, std::size_t tile,
                    unsigned count, Entry* out) {
  using PrefixSums = cub::BlockScan<unsigned, kThreads>;
  __shared__ typename PrefixSums::TempStorage room;
  __shared__ unsigned histogram[kThreads], next_missing, written;
  __shared__ std::uint32_t bound[4];

  const std::size_t tiles = divide_up(length, tile), first = blockIdx.x % tiles * tile;
  const Entry* entries = lists + blockIdx.x / tiles * length + first;
  const std::size_t size = length - first < tile ? length - first : tile;
  if (threadIdx.x < 4) bound[threadIdx.x] = 0;
  if (threadIdx.x == 0) written = 0;

  // Entries above the bound are kept, and `missing` more must come from those that equal it.
  unsigned bytes = 0;
  for (unsigned missing = count; missing > 0 && bytes < 16; ++bytes) {
    const unsigned shift = 24 - bytes % 4 * 8;
    histogram[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x == 0) next_missing = 0;  // It stays so if there are too few entries.
    for (std::size_t i = threadIdx.x; i < size; i += kThreads) {
      const Entry entry = entries[i];
      if (entry.empty() || compare(slab, entry, bound, bytes) != 0) continue;
      atomicAdd(&histogram[key_word(slab, entry, bytes / 4) >> shift & 0xFF], 1u);
    }
    __syncthreads();
    const unsigned digit = kThreads - 1 - threadIdx.x, equal = histogram[digit];
    unsigned above;
    PrefixSums(room).ExclusiveSum(equal, above);
    if (above < missing && missing <= above + equal) {
      bound[bytes / 4] |= digit << shift;
      next_missing = missing == above + equal ? 0 : missing - above;
    }
    __syncthreads();
    missing = next_missing;
  }

  out += std::size_t{blockIdx.x} * count;
  for (std::size_t i = threadIdx.x; i < size; i += kThreads) {
    const Entry entry = entries[i];
    if (!entry.empty() && compare(slab, entry, bound, bytes) >= 0)
      out[atomicAdd(&written, 1u)] = entry;
  }
  __syncthreads();
  for (unsigned i = written + threadIdx.x; i < count; i += kThreads) out[i] = {};
}

}  // namespace

Buffer<std::uint32_t> flag_among(const Slab& slab, const Buffer<std::int64_t>& sorted_ids) {
  Buffer<std::uint32_t> flags(std::size_t{slab.blocks} * kMaskWords);
  launch(flag_items, slab.slots(), kThreads, slab, sorted_ids.data(), sorted_ids.size(),
         flags.data());
  return flags;
}

Lists list_slots(const Slab& slab, std::size_t first, std::size_t count) {
  Lists list{Buffer<Entry>(count), count, true};
  launch(list_range, count, kThreads, slab, first, count, list.entries.data());
  return list;
}

Lists select_best(const Slab& slab, Lists lists, std::size_t queries, std::size_t count) {
  const std::size_t tile = std::max(kTileEntries, 4 * count);
  while (lists.length > count) {
    const std::size_t tiles = divide_up(lists.length, tile);
    Lists fewer{Buffer<Entry>(queries * tiles * count), tiles * count};
    launch(select_in_tiles, queries * tiles * kThreads, kThreads, slab, lists.entries.data(),
           lists.length, tile, static_cast<unsigned>(count), fewer.entries.data());
    lists = fewer;
  }
  return lists;
}

}  // namespace sketchtex::cuda
