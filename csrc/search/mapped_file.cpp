#include "search/mapped_file.h"

#include "sketchtex/error.h"

#if defined(_WIN32)
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace sketchtex {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code failure;
  size_ = std::filesystem::file_size(path, failure);
  if (!failure) {
#if defined(_WIN32)
    const HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                    nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
    const HANDLE mapping = CreateFileMappingW(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
    data_ = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    CloseHandle(mapping);
    CloseHandle(file);
#else
    if (const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0) {
      void* mapped = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file, 0);
      if (mapped != MAP_FAILED) data_ = mapped;
      close(file);
    }
#if defined(MADV_HUGEPAGE)
    if (data_) madvise(data_, size_, MADV_HUGEPAGE);
#endif
#endif
  }
  if (!data_) throw Error(path.filename().string() + " is missing, empty or unreadable");
}

MappedFile::~MappedFile() {
#if defined(_WIN32)
  UnmapViewOfFile(data_);
#else
  munmap(data_, size_);
#endif
}

}  // namespace sketchtex
