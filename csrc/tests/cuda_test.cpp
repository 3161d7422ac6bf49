// The CUDA back end against the CPU's, on a GPU or on the emulator. It fails if there is neither.
// With the argument `large` it also takes sizes that only a GPU gets through. With
// `sanitised` it provokes no error, since compute-sanitizer would count it.
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

#include "cuda/trial.h"
#include "sketchtex/cuda.h"
#include "sketchtex/cuda_arrays.h"
#include "sketchtex/error.h"

namespace {

using namespace sketchtex;
using namespace sketchtex::cuda;

void streamed(const char* megabytes, const Trial& trial) {
  setenv("SKETCHTEX_CUDA_GALLERY_MB", megabytes, 1);
  try_scans(trial);
  unsetenv("SKETCHTEX_CUDA_GALLERY_MB");
}

void out_of_memory() {
  try {
    allocate(4 * device().total_bytes);
  } catch (const Error& error) {
    if (!std::string(error.what()).starts_with("The GPU is out of memory")) throw;
    return try_floats({{3, 1}}, 1, 2);  // It is still usable.
  }
  throw Error("There was no error.");
}

}  // namespace

int main(int count, char** arguments) {
  const std::vector<LayerShape> compact{{100, 1}, {64, 1}},
      alexnet{{64, 3025}, {192, 729}, {384, 169}, {256, 169}, {256, 169}, {64, 1}};
  std::vector<std::pair<const char*, std::function<void()>>> tests{
      {"self-check", self_check},
      {"ragged segments", [&] { try_scans({compact, false, {1, 15, 16, 127, 129, 144}, 3}); }},
      {"two groups of queries", [&] { try_scans({compact, false, {1400}, 35, 10, 1}); }},
      {"two levels of selection", [&] { try_scans({{{64, 1}, {9, 1}}, false, {6000}, 2, 40, 4}); }},
      {"more wanted than there are", [&] { try_scans({compact, false, {90}, 2, 200, 100}); }},
      {"ties", [&] { try_scans({compact, false, {1100, 700}, 2, 8, 5, true}); }},
      {"sparse ties", [&] { try_scans({compact, true, {300}, 1, 8, 5, true}); }},
      {"several runs, one query", [] { try_scans({{{30, 300}, {7, 9}}, true, {40}, 1}); }},
      {"several runs, a batch", [] { try_scans({{{30, 300}, {7, 9}}, true, {40}, 17}); }},
      {"dense and long", [] { try_scans({{{66, 1000}, {64, 1}}, false, {16}, 1, 8, 2}); }},
      {"all streamed", [&] { streamed("0", {compact, false, {300, 5}, 2}); }},
      {"part streamed", [&] { streamed("1", {{{512, 1}, {64, 1}}, false, {1500}, 1}); }},
      {"floats", [] { try_floats({{1, 1}, {70, 1}, {9, 3}, {33, 16}, {17, 65}}, 6, 9); }}};
  const std::string mode = count > 1 ? arguments[1] : "";
  if (mode != "sanitised") tests.push_back({"out of memory", out_of_memory});
  if (mode == "large") {
    tests.push_back({"alexnet past 2^32 bytes", [&] {
                       try_scans({alexnet, true, std::vector<std::size_t>(12, 500), 2, 400, 5});
                     }});
    tests.push_back({"a batch on a million rows", [] {
                       try_scans({{{256, 1}, {128, 1}, {64, 1}},
                                  false,
                                  std::vector<std::size_t>(4, 250'001),
                                  20,
                                  200,
                                  20});
                     }});
    tests.push_back({"alexnet's floats", [&] { try_floats(alexnet, 9, 64); }});
  }
  int failed = 0;
  for (const auto& [name, test] : tests) {
    try {
      test();
      std::printf("%s: ok\n", name);
    } catch (const Error& error) {
      std::printf("%s: FAILED. %s\n", name, error.what()), ++failed;
    }
    std::fflush(stdout);
  }
  return failed == 0 ? 0 : 1;
}
