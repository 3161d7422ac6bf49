// sketchtex::runtime on a stored index. tests/test_embedding.py compares its hits with Python's.
#include <algorithm>
#include <cmath>

#include "checks.h"
#include "sketchtex/cuda.h"
#include "sketchtex/error.h"
#include "sketchtex/searcher.h"

int main(int, char** arguments) {
  using namespace sketchtex;
  using namespace checks;
  const IndexCopy copy(fs::path(arguments[1]) / "format-1"),
      other(fs::path(arguments[1]) / "format-1");
  const fs::path model = copy.path / "model";
  const std::vector<std::uint8_t> pixels = gradient(40);
  const ImageView photo{pixels.data(), 40, 40, 3};
  const std::vector<Stroke> zigzag{{{0, 0}, {10, 20}, {20, 0}, {30, 20}}};
  Steering steered;
  steered.k = 5, steered.any_angle = true, steered.colour = {200, 30, 30};

  const Searcher searcher(copy.path, model);
  const std::vector<Match> of_photo = searcher.search(photo),
                           of_strokes = searcher.search(zigzag, steered);
  expect(of_photo.size() == std::min<std::size_t>(20, searcher.index().size()) &&
         of_strokes.size() == 5);
  expect(std::ranges::is_sorted(of_photo, std::greater(), &Match::score));
  const Searcher shared(copy.path, model);
  on_eight_threads([&] {
    for (int round = 0; round < 20; ++round) {
      expect(std::ranges::equal(shared.search(photo), of_photo, {}, &Match::id, &Match::id));
      expect(std::ranges::equal(shared.search(zigzag, steered), of_strokes, {}, &Match::id,
                                &Match::id));
    }
  });

  for (const Kind kind : {Kind::kAuto, Kind::kSketch, Kind::kPhoto}) {
    steered.kind = kind;
    for (const ImageView wrong : {ImageView{nullptr, 4, 4, 3},
                                  {nullptr, 4, 4, 4},
                                  {pixels.data(), 0, 4, 3},
                                  {pixels.data(), -4, 4, 4},
                                  {pixels.data(), 4, 4, 2}}) {
      expect_error<Error>("", [&] { searcher.search(wrong, steered); });
    }
  }
  expect_error<Error>("blank", [&] { searcher.search(Image(30, 30, 1, 255).view()); });
  expect_error<Error>("blank", [&] { searcher.search(std::vector<Stroke>{}); });
  expect_error<Error>("finite", [&] { searcher.search(std::vector<Stroke>{{{0, NAN}}}); });
  expect_error<Error>("no model", [&] { Searcher(copy.path, copy.path / "absent"); });
  expect_error<Error>("no index", [&] { Searcher(model, model); });
  flip_byte(other.path / "model/trunk.onnx", 20);
  expect_error<Error>("not the one", [&] { Searcher(copy.path, other.path / "model"); });
  expect_error<Error>("damaged", [&] { Searcher(other.path, model); });
  if (!cuda::built())
    expect_error<Error>("CUDA", [&] { Searcher(copy.path, model, Device::kCuda); });
  return failures != 0;
}
