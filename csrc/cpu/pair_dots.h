#pragma once

#include "cpu/host_scanner.h"

namespace sketchtex::cpu {

// As HostScanner::pair_dots, from the row-major codes.
void pair_dots(const Gallery& gallery, const Codes& queries, std::span<const Pair> pairs,
               std::span<std::int64_t> out);

}  // namespace sketchtex::cpu
