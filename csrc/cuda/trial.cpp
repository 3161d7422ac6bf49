#include "cuda/trial.h"

#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cuda/runtime.h"
#include "search/expansion.h"
#include "search/scoring.h"
#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

void require(bool same, const std::string& what) {
  if (!same) throw Error("The GPU's " + what + " differ from the CPU's; use --device cpu.");
}

bool close(std::span<const float> a, std::span<const float> b, float tolerance) {
  return std::ranges::equal(a, b, [=](float x, float y) { return std::abs(x - y) <= tolerance; });
}

// Random maps, with values that 16 bits hold exactly.
struct Sample {
  std::vector<std::vector<float>> values;
  FeatureMaps maps;

  Sample(const std::vector<LayerShape>& shapes, std::size_t images, bool sparse,
         std::mt19937& random)
      : maps{images, shapes, {}} {
    std::uniform_int_distribution<int> any(-255, 255);
    for (const LayerShape& shape : shapes) {
      for (float& value : values.emplace_back(images * shape.size())) {
        value = static_cast<float>(sparse ? std::max(0, any(random) - 100) : any(random)) / 64;
      }
      maps.layers.push_back(values.back().data());
    }
  }

  std::vector<float> vectors(const Layout& layout) const {
    std::vector<float> made(maps.images * layout.dimension());
    sketchtex::unit_vectors(layout, maps, made);
    return made;
  }

  OwnedCodes codes(const Layout& layout) const {
    OwnedCodes made{maps.images, std::vector<std::int8_t>(maps.images * layout.dimension()),
                    std::vector<float>(maps.images * layout.layers())};
    sketchtex::quantise(layout, vectors(layout), made.values, made.scales);
    return made;
  }
};

template <class T>
struct Uploaded {
  std::vector<Buffer<T>> buffers;
  DeviceMaps maps;

  explicit Uploaded(const Sample& sample) : maps{sample.maps.images, sample.maps.shapes, {}} {
    for (const std::vector<float>& layer : sample.values) {
      buffers.push_back(Buffer<T>::of(std::vector<T>(layer.begin(), layer.end())));
      maps.layers.push_back({buffers.back().data(), sizeof(T) == 2});
    }
  }
};

struct TemporaryFolder {
  std::filesystem::path path;

  TemporaryFolder() {
    std::error_code error;
    path = std::filesystem::temp_directory_path(error) /
           ("sketchtex-" + std::to_string(std::random_device()()));
    if (error || !std::filesystem::create_directory(path, error)) {
      throw Error(
          "Checking the GPU needs a temporary folder; set TMPDIR to one that can be written.");
    }
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

// Ids are shuffled and pass 32 bits; every seventh is dead.
std::shared_ptr<Gallery> make_gallery(const Trial& trial, const Layout& layout,
                                      const std::filesystem::path& folder, std::mt19937& random,
                                      std::vector<std::int64_t>& ids) {
  ids.resize(std::reduce(trial.segment_rows.begin(), trial.segment_rows.end()));
  std::iota(ids.begin(), ids.end(), (std::int64_t{1} << 32) - 50);
  std::ranges::shuffle(ids, random);
  std::vector<std::int64_t> dead;
  std::ranges::copy_if(ids, std::back_inserter(dead), [](std::int64_t id) { return id % 7 == 0; });
  const OwnedCodes one = Sample(trial.shapes, 1, trial.sparse, random).codes(layout);
  std::vector<GalleryPart> parts;
  std::size_t first = 0;
  for (const std::size_t rows : trial.segment_rows) {
    OwnedCodes codes = Sample(trial.shapes, rows, trial.sparse, random).codes(layout);
    for (std::size_t row = 0; row < rows && trial.all_tied; ++row) {
      std::ranges::copy(one.values, &codes.values[row * layout.dimension()]);
      std::ranges::copy(one.scales, &codes.scales[row * layout.layers()]);
    }
    const std::filesystem::path path = folder / std::to_string(parts.size());
    write_segment(path, layout, codes.view(), std::span(ids).subspan(first, rows),
                  std::vector<Box>(rows));
    parts.push_back({std::make_shared<Segment>(path, layout), dead});
    first += rows;
  }
  return std::make_shared<Gallery>(layout, std::move(parts));
}

template <class T>
void try_cosines(const Layout& layout, const Sample& a, const Sample& b) {
  const Uploaded<T> first(a), second(b);
  std::vector<float> expected(a.maps.images * b.maps.images * layout.layers());
  sketchtex::layer_cosines(a.maps, b.maps, expected);
  const Buffer<float> cosines(expected.size());
  layer_cosines(first.maps, second.maps, false, cosines.data());
  require(close(cosines.to_host(), expected, 1e-5f), "cosines");

  FeatureMaps some = b.maps;
  DeviceMaps some_there = second.maps;
  some.images = some_there.images = a.maps.images;
  expected.resize(a.maps.images * layout.layers());
  paired_cosines(a.maps, some, expected);
  const Buffer<float> paired(expected.size());
  layer_cosines(first.maps, some_there, true, paired.data());
  require(close(paired.to_host(), expected, 1e-5f), "paired cosines");

  const Buffer<float> vectors(a.maps.images * layout.dimension());
  unit_vectors(layout, first.maps, vectors.data());
  require(close(vectors.to_host(), a.vectors(layout), 1e-5f), "unit vectors");
}

}  // namespace

void try_scans(const Trial& trial) {
  std::mt19937 random(1);
  const Layout layout(trial.shapes, trial.sparse);
  const TemporaryFolder folder;
  std::vector<std::int64_t> ids;
  const auto gallery = make_gallery(trial, layout, folder.path, random, ids);
  const OwnedCodes queries =
      Sample(trial.shapes, trial.queries, trial.sparse, random).codes(layout);
  const auto here = make_cpu_scanner(gallery), there = make_scanner(gallery);

  const std::size_t first = gallery->rows() / 5, count = gallery->rows() - first;
  std::vector<std::int64_t> expected(trial.queries * count * layout.layers()), sums = expected;
  here->range_dots(queries.view(), first, count, expected);
  there->range_dots(queries.view(), first, count, sums);
  require(sums == expected, "integer sums");

  const auto compare = [&](const Ranking& ranking, const RowSearch& search) {
    // The coarse scans need not agree with each other, but each must keep the truly best rows.
    auto ours = there->best_rows(queries.view(), ranking, search);
    auto best = here->best_rows(queries.view(), ranking, {search.rows, 0, search.among});
    for (std::size_t q = 0; q < trial.queries; ++q) {
      keep_best_items(ours[q], search.rows);
      keep_best_items(best[q], search.rows);
      require(std::ranges::equal(ours[q], best[q],
                                 [](const Hit& a, const Hit& b) {
                                   return a.row == b.row && a.score == b.score &&
                                          a.cosines == b.cosines;
                                 }),
              search.shortlist == 0 ? "exact hits" : "hits");
    }
  };
  std::vector<float> weights(layout.layers());
  std::iota(weights.begin(), weights.end(), 1.0f);
  compare({weights, nullptr}, {trial.rows, trial.shortlist, nullptr});
  weights.pop_back();
  ids.resize(ids.size() * 3 / 4);
  compare({weights, nullptr, 0.25f}, {trial.rows, trial.shortlist, &ids});
  const SimNet lowest_first = [&](std::span<const float> cosines, std::span<float> scores) {
    for (std::size_t p = 0; p < scores.size(); ++p) scores[p] = -cosines[p * weights.size()];
  };
  compare({weights, lowest_first}, {trial.rows, 0, &ids});
}

void try_floats(const std::vector<LayerShape>& shapes, std::size_t queries, std::size_t images) {
  std::mt19937 random(2);
  const Layout layout(shapes, false);
  const Sample a(shapes, queries, true, random), b(shapes, images, false, random);
  try_cosines<float>(layout, a, b);
  try_cosines<__half>(layout, a, b);

  const std::vector<float> vectors = b.vectors(layout), weights{1, -0.5f};
  const auto there = Buffer<float>::of(vectors);
  std::vector<float> expected(layout.dimension());
  sketchtex::blend(layout, std::span(vectors).first(2 * layout.dimension()), weights, expected);
  const Buffer<float> blended(layout.dimension());
  blend(layout, std::vector<const float*>{there.data(), there.data() + layout.dimension()}, weights,
        blended.data());
  require(close(blended.to_host(), expected, 1e-5f), "blends");

  const OwnedCodes codes = b.codes(layout);
  const Buffer<std::int8_t> values(codes.values.size());
  const Buffer<float> scales(codes.scales.size());
  quantise(layout, there.data(), images, values.data(), scales.data());
  require(values.to_host() == codes.values && close(scales.to_host(), codes.scales, 1e-7f),
          "codes");
}

void self_check() {
  stream();
  // Each of these takes other kernels: one query or many, dense or sparse, few blocks or many.
  for (const std::size_t queries : {1, 9}) {
    try_scans({{{64, 1}, {64, 1}}, false, {1500, 3}, queries, 10, 1});
    try_floats({{24, 1}, {5, 37}}, queries / 2 + 1, 5);
  }
  for (const std::size_t queries : {1, 2, 9}) try_scans({{{8, 24}, {64, 1}}, true, {140}, queries});
}

}  // namespace sketchtex::cuda
