// Checks every instruction set that this CPU has against sums worked out here. It needs no Python,
// so it also runs cross-compiled under an emulator. Arguments name sets that must be among them.
#include <algorithm>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "cpu/dispatch.h"

namespace {

using namespace sketchtex::cpu;

std::mt19937 generator(1);

enum class Fill { kRandom, kHighest, kLowest };

template <class T>
std::vector<T> make(std::size_t n, Fill fill, int lowest, int highest) {
  std::uniform_int_distribution<int> any(lowest, highest);
  std::vector<T> values(n);
  for (T& value : values) {
    value = static_cast<T>(fill == Fill::kRandom    ? any(generator)
                           : fill == Fill::kHighest ? highest
                                                    : lowest);
  }
  return values;
}

bool row_dot_is_exact(const Kernels& kernels, Fill fill) {
  return std::ranges::all_of(
      std::vector<std::size_t>{0, 64, 192, 4160, kMaxFeatures}, [&](std::size_t n) {
        const auto a = make<std::int8_t>(n, fill, -127, 127);
        const auto b =
            make<std::int8_t>(n, fill == Fill::kRandom ? fill : Fill::kHighest, -127, 127);
        std::int64_t expected = 0;
        for (std::size_t i = 0; i < n; ++i) expected += a[i] * b[i];
        return kernels.row_dot(a.data(), b.data(), n, b.data()) == expected &&
               kernels.row_dot(b.data(), a.data(), n, a.data()) == expected;
      });
}

bool plane_dots_are_exact(const Kernels& kernels, Fill fill) {
  constexpr int kLines = 301;
  const auto plane = make<std::uint8_t>(kLines * kLineBytes,
                                        fill == Fill::kRandom ? fill : Fill::kHighest, 0, 255);
  for (const auto& [queries, n] : {std::pair<std::size_t, std::size_t>{1, 4},
                                   {2, 12},
                                   {3, 260},
                                   {7, 100},
                                   {3, kMaxFeatures}}) {
    const auto features = make<std::uint32_t>(n, Fill::kRandom, 0, kLines - 1);
    const std::size_t stride = n + 5;
    const auto weights = make<std::int8_t>(queries * stride, fill, -127, 127);
    std::vector<std::int32_t> sums(queries * kLineRows, 7);
    kernels.plane_dots(plane.data(), plane.data(), features.data(), n, weights.data(), stride,
                       queries, sums.data());
    for (std::size_t at = 0; at < sums.size(); ++at) {
      const std::size_t q = at / kLineRows, r = at % kLineRows;
      std::int64_t expected = 7;
      for (std::size_t j = 0; j < n; ++j) {
        expected += weights[q * stride + j] *
                    (plane[features[j] * kLineBytes + line_byte(r % 64)] >> r / 64 * 4 & 15);
      }
      if (sums[at] != expected) return false;
    }
  }
  return true;
}

bool select_is_exact(const Kernels& kernels, Fill fill) {
  const auto values = make<std::int8_t>(320, fill, -127, 127);
  return std::ranges::all_of(std::vector{1, 2, 64, 127, 128}, [&](int floor) {
    std::vector<std::uint32_t> expected, found(values.size());
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      if (std::abs(values[i]) >= floor) expected.push_back(1000 + i);
    }
    found.resize(kernels.select(values.data(), values.size(), floor, 1000, found.data()));
    return found == expected;
  });
}

bool floats_match_the_fallback(const Kernels& kernels, Fill fill) {
  for (const std::size_t positions : {1, 7, 169, 4099}) {
    const auto map = make<float>(37 * positions, fill, -1000, 1000);
    std::vector<float> unit(map.size()), expected(map.size());
    kernels.normalise(map.data(), 37, positions, unit.data());
    kPortable.normalise(map.data(), 37, positions, expected.data());
    if (unit != expected || kernels.float_dot(unit.data(), map.data(), map.size()) !=
                                kPortable.float_dot(unit.data(), map.data(), map.size())) {
      return false;
    }
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) {
  std::vector<std::string> required(arguments + 1, arguments + count);
  int passed = 0, failed = 0;
  for (const Kernels* kernels : usable_kernels()) {
    std::erase(required, kernels->name);
    for (const auto& [name, check] : {std::pair{"row_dot", &row_dot_is_exact},
                                      {"plane_dots", &plane_dots_are_exact},
                                      {"select", &select_is_exact},
                                      {"floats", &floats_match_the_fallback}}) {
      const bool good = check(*kernels, Fill::kRandom) && check(*kernels, Fill::kHighest) &&
                        check(*kernels, Fill::kLowest);
      std::printf("%s %s: %s\n", kernels->name, name, good ? "ok" : "FAILED");
      ++(good ? passed : failed);
    }
  }
  for (const std::string& name : required) std::printf("%s: not run\n", name.c_str()), ++failed;
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}
