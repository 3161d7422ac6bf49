#pragma once

#include <filesystem>

namespace sketchtex {

inline constexpr const char* kHiddenIndex = ".sketchtex";

// Where an index's images are now, from where they were and where that was as seen from the index.
// An index inside its folder moves with it; another is asked where the folder was first.
std::filesystem::path indexed_folder(const std::filesystem::path& index,
                                     const std::filesystem::path& recorded,
                                     const std::filesystem::path& from_index);

}  // namespace sketchtex
