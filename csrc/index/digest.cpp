#include "index/digest.h"

#include <openssl/evp.h>

#include "search/mapped_file.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

std::string_view text_of(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.data()), file.size()};
}

}  // namespace

std::string sha256(std::string_view bytes) {
  unsigned char digest[32];
  if (!EVP_Digest(bytes.data(), bytes.size(), digest, nullptr, EVP_sha256(), nullptr))
    throw Error("OpenSSL could not work out a SHA-256 hash.");
  std::string hex;
  for (const unsigned char byte : digest)
    hex += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return hex;
}

std::string sha256_of_file(const std::filesystem::path& path) {
  return sha256(text_of(MappedFile(path)));
}

std::string read_file(const std::filesystem::path& path) {
  return std::string(text_of(MappedFile(path)));
}

}  // namespace sketchtex
