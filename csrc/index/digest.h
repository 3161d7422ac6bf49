#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sketchtex {

// In hexadecimal.
std::string sha256(std::string_view bytes);
std::string sha256_of_file(const std::filesystem::path& path);

std::string read_file(const std::filesystem::path& path);

}  // namespace sketchtex
