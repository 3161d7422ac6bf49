// Damages a valid segment, then opens, searches and merges it. Each step must work or throw Error.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <new>
#include <random>
#include <string>

#include "fuzz/damage.h"
#include "search/mapped_file.h"
#include "sketchtex/error.h"
#include "sketchtex/search.h"

namespace sketchtex {
namespace {

constexpr std::align_val_t kPage{4096};
std::string file_content;

struct Case {
  Layout layout;
  std::vector<std::int8_t> values;
  std::vector<float> scales;
  std::string file;
};

// The segment that `write` writes.
std::string written(const std::function<void(const std::filesystem::path&)>& write) {
  const auto path =
      std::filesystem::temp_directory_path() / ("sketchtex-fuzz-" + std::to_string(getpid()));
  write(path);
  std::string content(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content));
  std::filesystem::remove(path);
  return content;
}

const Case& valid_case(bool sparse, std::size_t rows) {
  static std::map<std::pair<bool, std::size_t>, Case> cases;
  if (const auto found = cases.find({sparse, rows}); found != cases.end()) return found->second;
  Case made{Layout({{5, 4}, {70, 1}, {9, 1}}, sparse), {}, {}, {}};
  std::minstd_rand random(rows + 1);
  std::vector<float> vectors((rows + 2) * made.layout.dimension());
  for (float& value : vectors) value = static_cast<float>(random() % 9) / 64 - 0.06f;
  if (sparse) std::ranges::replace_if(vectors, [](float value) { return value < 0; }, 0.0f);
  made.values.resize(vectors.size());
  made.scales.resize((rows + 2) * made.layout.layers());
  quantise(made.layout, vectors, made.values, made.scales);
  std::vector<std::int64_t> ids(rows);
  for (std::size_t row = 0; row < rows; ++row) ids[row] = static_cast<std::int64_t>(row * 2 / 3);
  made.file = written([&](const auto& path) {
    write_segment(path, made.layout, {rows, made.values.data(), made.scales.data()}, ids,
                  std::vector<Box>(rows, {0, 0, 1, 1}));
  });
  return cases.emplace(std::pair{sparse, rows}, std::move(made)).first->second;
}

void run(FuzzedDataProvider& input) {
  const bool sparse = input.ConsumeBool();
  const Case& valid = valid_case(
      sparse, input.PickValueInArray<std::size_t>({0, 1, 15, 16, 127, 128, 143, 144, 300}));
  SearchOptions options;
  options.k = input.ConsumeIntegralInRange<std::size_t>(1, 40);
  options.exact = input.ConsumeBool();
  options.shortlist_factor = input.PickValueInArray({1.0f, 3.0f});
  options.alternatives = input.ConsumeIntegralInRange<std::size_t>(1, 2);
  options.expansion_rounds = input.ConsumeIntegralInRange<std::size_t>(0, 2);
  if (input.ConsumeBool()) options.among = {{0, 1, 5, 90, input.ConsumeIntegral<std::int64_t>()}};
  const Ranking ranking{{0.4f, 0.6f}, nullptr, input.PickValueInArray({0.0f, 0.4f})};
  const std::vector<std::int64_t> dead{input.ConsumeIntegral<std::int8_t>(), 3};
  const bool merge = input.ConsumeIntegralInRange(0, 7) == 7;
  file_content = valid.file;
  damage(file_content, input);

  std::shared_ptr<const Segment> segment;
  try {
    segment = std::make_shared<Segment>("damaged.seg", valid.layout);
    require(file_content.size() == segment_bytes(valid.layout, segment->rows()));
    const auto gallery = std::make_shared<Gallery>(
        valid.layout, std::vector<GalleryPart>{{segment, dead}, {segment, {}}});
    const Codes queries{2, valid.values.data(), valid.scales.data()};
    for (const auto& hits : search(*make_cpu_scanner(gallery), queries, ranking, options)) {
      require(hits.size() <= options.k);
      for (const Hit& hit : hits) {
        require(std::isfinite(hit.score) && gallery->live().at(hit.row));
        gallery->vector(gallery->row_of(hit.id, hit.box));
      }
      if (!hits.empty()) gallery->rows_of(std::vector{hits[0].id});
    }
    if (merge) written([&](const auto& path) { gallery->write_merged(path); });
  } catch (const Error&) {
    require(file_content != valid.file);
  }
}

}  // namespace

// In place of the library's own: ASan sees a read past the end of the heap, but not of a mapping.
MappedFile::MappedFile(const std::filesystem::path&)
    : data_(operator new(file_content.size(), kPage)), size_(file_content.size()) {
  std::ranges::copy(file_content, static_cast<char*>(data_));
}

MappedFile::~MappedFile() { operator delete(data_, kPage); }

}  // namespace sketchtex

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  sketchtex::run(input);
  return 0;
}
