// The steps of a search on the GPU. Queries are in GPU memory, and aligned to 16 bytes.
#pragma once

#include "cuda/runtime.h"
#include "cuda/slab.h"
#include "sketchtex/scanner.h"

namespace sketchtex::cuda {

// `length` entries for each query or, if `shared`, for all of them. Some may be empty.
struct Lists {
  Buffer<Entry> entries;
  std::size_t length = 0;
  bool shared = false;

  std::size_t stride() const { return shared ? 0 : length; }
};

// The slab's wanted slots that hold one of these items, as a mask.
Buffer<std::uint32_t> flag_among(const Slab& slab, const Buffer<std::int64_t>& sorted_ids);

// One shared list of the wanted slots in a range.
Lists list_slots(const Slab& slab, std::size_t first, std::size_t count);

// For each query, the `count` wanted rows whose coarse cosines have the highest weighted sum.
Lists shortlist(const Slab& slab, const Layout& layout, const Codes& queries,
                std::span<const float> layer_weights, std::size_t count);

// The entries that `shortlist` holds at once for each query.
std::size_t shortlist_room(const Slab& slab, const Layout& layout, std::size_t count);

// The best `count` of each list, in no order. Ties go to the lower id, then the lower slot.
Lists select_best(const Slab& slab, Lists lists, std::size_t queries, std::size_t count);

// [queries, length, layers]: exact dot products of the 8-bit codes. Empty entries get zeros.
Buffer<std::int64_t> code_dots(const Slab& slab, const Layout& layout, const Codes& queries,
                               const Lists& lists);

struct Rescored {
  Lists best;
  Buffer<float> cosines;  // [queries, best.length, layers]
};

// The best `count` of each list by their 8-bit codes and the ranking.
Rescored rescore(const Slab& slab, const Layout& layout, const Codes& queries,
                 const Ranking& ranking, const Lists& lists, std::size_t count);

}  // namespace sketchtex::cuda
