// What the library's tests share. They print only what fails.
#pragma once

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <source_location>
#include <string>
#include <thread>
#include <vector>

namespace checks {

namespace fs = std::filesystem;

inline std::atomic<int> failures = 0;

inline void expect(bool good, const std::string& detail = "",
                   std::source_location at = std::source_location::current()) {
  if (!good)
    std::printf("%s:%u failed. %s\n", at.file_name(), at.line(), detail.c_str()), ++failures;
}

template <class Exception, class Work>
void expect_error(const std::string& words, Work work,
                  std::source_location at = std::source_location::current()) {
  try {
    work();
    expect(false, "Nothing was thrown.", at);
  } catch (const Exception& error) {
    expect(std::string(error.what()).find(words) != std::string::npos, error.what(), at);
  }
}

// A stored index, copied so that a test may change it.
struct IndexCopy {
  fs::path path =
      fs::temp_directory_path() / ("sketchtex-test-" + std::to_string(std::random_device()()));

  explicit IndexCopy(const fs::path& stored) {
    fs::copy(stored, path, fs::copy_options::recursive);
  }
  IndexCopy(const IndexCopy&) = delete;
  ~IndexCopy() { fs::remove_all(path); }

  fs::path segment() const { return fs::directory_iterator(path / "segments")->path(); }
};

inline void flip_byte(const fs::path& path, std::size_t at) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto place = static_cast<std::streamoff>(at);
  const int byte = file.seekg(place).get();
  file.seekp(place).put(static_cast<char>(~byte));
}

template <class Work>
void on_eight_threads(Work work) {
  std::vector<std::jthread> threads;
  for (int t = 0; t < 8; ++t) threads.emplace_back(work);
}

// Smooth colours, which the stored index's tiny model takes for a photo.
inline std::vector<std::uint8_t> gradient(int side) {
  std::vector<std::uint8_t> pixels;
  for (int i = 0; i < side * side; ++i) {
    for (const int level : {i % side, i / side, (i * 7) % side})
      pixels.push_back(static_cast<std::uint8_t>(255 * level / side));
  }
  return pixels;
}

}  // namespace checks
