#pragma once

#include "cpu/host_scanner.h"

namespace sketchtex::cpu {

// Whether a pool is the quicker way to search this gallery.
bool is_pooled(const Gallery& gallery);

// A scan of a few features fills the pool, and the 8-bit codes of the pool choose the shortlist.
// It holds `length` rows for each query, or more `for_simnet`.
// `wanted` must stay the same for as long as the pool is used.
std::vector<Pair> shortlist_from_pool(const HostScanner& scanner, const Codes& queries,
                                      std::span<const float> weights,
                                      std::span<const std::uint8_t> wanted, std::size_t length,
                                      bool for_simnet, Pool& pool);

}  // namespace sketchtex::cpu
