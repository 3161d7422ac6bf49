#include "sketchtex/c_api.h"

#include <cstring>

#include "checks.h"

namespace {

using namespace checks;

void fails(sketchtex_status expected, const char* words, sketchtex_status status,
           std::source_location at = std::source_location::current()) {
  expect(status == expected && std::strstr(sketchtex_last_error(), words), sketchtex_last_error(),
         at);
}

}  // namespace

int main(int, char** arguments) {
  constexpr sketchtex_status kBad = SKETCHTEX_BAD_ARGUMENT, kFailed = SKETCHTEX_FAILED;
  const IndexCopy copy(fs::path(arguments[1]) / "format-1"),
      damaged(fs::path(arguments[1]) / "format-1");
  const std::string index = copy.path.string(), model = (copy.path / "model").string();
  fs::resize_file(damaged.segment(), 99);

  sketchtex_searcher* searcher = nullptr;
  fails(kBad, "null", sketchtex_open(nullptr, model.c_str(), SKETCHTEX_CPU, &searcher));
  fails(kBad, "null", sketchtex_open(index.c_str(), model.c_str(), SKETCHTEX_CPU, nullptr));
  fails(kBad, "device", sketchtex_open(index.c_str(), model.c_str(), 7, &searcher));
  fails(kFailed, "no model", sketchtex_open(index.c_str(), "", SKETCHTEX_CPU, &searcher));
  fails(kFailed, "damaged",
        sketchtex_open(damaged.path.c_str(), model.c_str(), SKETCHTEX_CPU, &searcher));
  expect(!searcher &&
         sketchtex_open(index.c_str(), model.c_str(), SKETCHTEX_CPU, &searcher) == SKETCHTEX_OK);

  const std::vector<std::uint8_t> pixels = gradient(40);
  const sketchtex_image photo{pixels.data(), pixels.size(), 40, 40, 3};
  const float points[] = {0, 0, 10, 20, 20, 0};
  const sketchtex_stroke stroke{points, 3}, no_points{nullptr, 3}, too_long{points, SIZE_MAX};
  sketchtex_options options = {};
  options.k = 3;
  on_eight_threads([&] {
    sketchtex_hits* hits = nullptr;
    expect(*sketchtex_last_error() == 0);  // The failures above were another thread's.
    expect(sketchtex_search_image(searcher, &photo, &options, &hits) == SKETCHTEX_OK);
    expect(sketchtex_hit_count(hits) == 3 && !sketchtex_hit_at(hits, 3));
    expect(sketchtex_hit_at(hits, 0)->score >= sketchtex_hit_at(hits, 2)->score &&
           std::strstr(sketchtex_hit_at(hits, 2)->path, ".png"));
    sketchtex_free_hits(hits);
    expect(sketchtex_search_strokes(searcher, &stroke, 1, nullptr, &hits) == SKETCHTEX_OK &&
           sketchtex_hit_count(hits) > 3);
    sketchtex_free_hits(hits);
  });

  sketchtex_hits* hits = nullptr;
  fails(kBad, "null", sketchtex_search_image(nullptr, &photo, nullptr, &hits));
  fails(kBad, "null", sketchtex_search_image(searcher, nullptr, nullptr, &hits));
  fails(kBad, "null", sketchtex_search_image(searcher, &photo, nullptr, nullptr));
  for (const sketchtex_image wrong : {sketchtex_image{nullptr, 48, 4, 4, 3},
                                      {pixels.data(), 47, 4, 4, 3},
                                      {pixels.data(), 48, -4, -4, 3},
                                      {pixels.data(), 32, 4, 4, 2},
                                      {pixels.data(), 0, 1 << 16, 1 << 16, 1}}) {
    fails(kBad, "image", sketchtex_search_image(searcher, &wrong, nullptr, &hits));
  }
  fails(kBad, "null", sketchtex_search_strokes(searcher, nullptr, 1, nullptr, &hits));
  fails(kBad, "null", sketchtex_search_strokes(searcher, &no_points, 1, nullptr, &hits));
  fails(kBad, "at most", sketchtex_search_strokes(searcher, &too_long, 1, nullptr, &hits));
  fails(kFailed, "blank", sketchtex_search_strokes(searcher, nullptr, 0, nullptr, &hits));
  options.tag_count = 1;
  fails(kBad, "tag", sketchtex_search_image(searcher, &photo, &options, &hits));
  options.kind = 9;
  fails(kBad, "kind", sketchtex_search_image(searcher, &photo, &options, &hits));
  options.k = SIZE_MAX;
  fails(kBad, "k must", sketchtex_search_image(searcher, &photo, &options, &hits));
  fails(kBad, "null", sketchtex_size(searcher, nullptr));
  expect(!hits && sketchtex_hit_count(nullptr) == 0 && !sketchtex_hit_at(nullptr, 0));

  std::vector<std::uint8_t> grey(1600, 1);
  fails(kBad, "output", sketchtex_saliency(&photo, grey.data(), 1599));
  fails(kBad, "output", sketchtex_pseudo_sketch(&photo, nullptr, 1600));
  expect(sketchtex_saliency(&photo, grey.data(), 1600) == SKETCHTEX_OK &&
         grey != std::vector<std::uint8_t>(1600, 1));
  sketchtex_free_hits(nullptr);
  sketchtex_close(nullptr);
  sketchtex_close(searcher);
  return failures != 0;
}
