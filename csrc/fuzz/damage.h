#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdlib>
#include <string>

namespace sketchtex {

// Perhaps changes its length, and overwrites runs of it with the rest of the input.
inline void damage(std::string& file, FuzzedDataProvider& input) {
  if (input.ConsumeIntegralInRange(0, 15) == 15) {
    file.resize(input.ConsumeIntegralInRange<std::size_t>(0, 2 * file.size()));
  }
  while (input.remaining_bytes() > 0 && !file.empty()) {
    // Half of the edits go to the header.
    const std::size_t reach = input.ConsumeBool() ? file.size() : std::min(file.size(), 128ul);
    const auto at = input.ConsumeIntegralInRange<std::size_t>(0, reach - 1);
    const std::string bytes = input.ConsumeBytesAsString(input.ConsumeIntegralInRange(1, 8));
    const std::size_t length = bytes.size() << input.ConsumeIntegralInRange(0, 11);
    for (std::size_t i = 0; i < length && at + i < file.size(); ++i) {
      file[at + i] = bytes[i % bytes.size()];
    }
  }
}

inline void require(bool promise) {
  if (!promise) std::abort();
}

}  // namespace sketchtex
