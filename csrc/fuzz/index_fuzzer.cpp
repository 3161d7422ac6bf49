// Damages one file of a stored index, then opens and searches it. A damaged segment or model must
// give an Error; so must one flipped bit in a catalogue of format 2, unless the hits stay the same.

#include <unistd.h>

#include <fstream>
#include <optional>
#include <tuple>
#include <vector>

#include "fuzz/damage.h"
#include "index/digest.h"
#include "sketchtex/error.h"
#include "sketchtex/index_reader.h"

namespace sketchtex {
namespace {

namespace fs = std::filesystem;
using Hits = std::vector<std::tuple<std::int64_t, fs::path, std::string, float>>;

std::optional<Hits> hits_of(const fs::path& index, const Request& request) {
  try {
    const IndexReader reader(index);
    const Layout& layout = reader.manifest().layout;
    std::vector<std::int8_t> values(layout.dimension());
    std::vector<float> scales(layout.layers());
    quantise(layout, reader.vector(1), values, scales);
    const auto found = reader.search({{1, values.data(), scales.data()}}, request);
    Hits hits;
    for (const Match& hit : found[0]) hits.emplace_back(hit.id, hit.path, hit.key, hit.score);
    return hits;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A copy of a stored index, for as long as the process lives.
struct Copy {
  fs::path index;
  std::vector<fs::path> files;
  std::optional<Hits> hits;

  explicit Copy(const std::string& name)
      : index(fs::temp_directory_path() / (name + "-" + std::to_string(getpid()))) {
    fs::copy(fs::path(STORED) / name, index, fs::copy_options::recursive);
    for (const auto& entry : fs::recursive_directory_iterator(index)) {
      if (entry.is_regular_file() && entry.file_size() > 0) files.push_back(entry);
    }
    std::ranges::sort(files);  // The catalogue comes first.
    require((hits = hits_of(index, {.k = 99})).has_value());
  }
  ~Copy() { fs::remove_all(index); }
};

void write(const fs::path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

void run(FuzzedDataProvider& input) {
  static const Copy copies[] = {Copy("format-1"), Copy("format-2")};
  const bool sealed = input.ConsumeBool();
  const Copy& copy = copies[sealed];
  const bool in_catalogue = input.ConsumeIntegralInRange(0, 7) < 7;
  const fs::path& path =
      copy.files[in_catalogue ? 0 : input.ConsumeIntegralInRange(1ul, copy.files.size() - 1)];
  const std::string original = read_file(path);
  std::string content = original;
  Request request{.k = 99};
  const bool one_bit = input.ConsumeBool();
  if (one_bit) {
    const auto bit = input.ConsumeIntegralInRange(0ul, 8 * content.size() - 1);
    content[bit / 8] = static_cast<char>(content[bit / 8] ^ 1 << bit % 8);
  } else {
    request = {input.ConsumeIntegralInRange(1ul, 50ul), input.ConsumeBool(), input.ConsumeBool()};
    if (input.ConsumeBool()) request.tags = {"floor", "sale"};
    damage(content, input);
  }
  write(path, content);
  const auto hits = hits_of(copy.index, request);
  write(path, original);
  if (content == original) require(hits.has_value());
  if (content != original && !in_catalogue) require(!hits);
  if (one_bit && sealed) require(!hits || hits == copy.hits);
}

}  // namespace
}  // namespace sketchtex

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  sketchtex::run(input);
  return 0;
}
