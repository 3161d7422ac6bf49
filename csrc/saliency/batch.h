#pragma once

#include <span>
#include <vector>

#include "cpu/parallel.h"
#include "sketchtex/image.h"

namespace sketchtex::photo {

template <class Convert>
std::vector<Image> each_on_a_thread(std::span<const ImageView> photos, Convert convert) {
  std::vector<Image> results(photos.size());
  cpu::parallel_for(photos.size(),
                    [&](std::size_t i, std::size_t) { results[i] = convert(photos[i]); });
  return results;
}

}  // namespace sketchtex::photo
