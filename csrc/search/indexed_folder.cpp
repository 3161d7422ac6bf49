#include "search/indexed_folder.h"

#include <algorithm>

namespace sketchtex {

std::filesystem::path indexed_folder(const std::filesystem::path& index,
                                     const std::filesystem::path& recorded,
                                     const std::filesystem::path& from_index) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path beside =
      (fs::weakly_canonical(fs::absolute(index, ignored), ignored) / from_index).lexically_normal();
  const bool inside =
      index.filename() == kHiddenIndex &&
      std::ranges::all_of(from_index, [](const fs::path& part) { return part == ".."; });
  return inside || (!fs::is_directory(recorded, ignored) && fs::is_directory(beside, ignored))
             ? beside
             : recorded;
}

}  // namespace sketchtex
