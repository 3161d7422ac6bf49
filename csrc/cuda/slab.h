// What the scan's kernels are given. Offsets into a gallery are 64-bit throughout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/kernels.h"
#include "sketchtex/layout.h"

namespace sketchtex::cuda {

inline constexpr unsigned kBlockRows = cpu::kLineRows;
inline constexpr unsigned kMaskWords = kBlockRows / 32;

// A block of 128 rows lies in one record: ids, scales [layers, 128], the 4-bit plane as a segment
// holds it, and the 8-bit codes of the rows that there are. Each part is aligned to 64 bytes.
struct Record {
  std::size_t layers, dimension;

  constexpr std::size_t scales() const { return kBlockRows * sizeof(std::int64_t); }
  constexpr std::size_t plane() const { return scales() + layers * kBlockRows * sizeof(float); }
  constexpr std::size_t codes() const { return plane() + dimension * cpu::kLineBytes; }
  constexpr std::size_t bytes(std::size_t rows) const { return codes() + rows * dimension; }
};

// The blocks that are on the GPU together. A slot is 128 * block + row.
struct Slab {
  Record record;
  const std::uint8_t* const* records;
  std::uint32_t blocks;
  const std::uint32_t* wanted;  // a bit for each slot

  constexpr std::size_t slots() const { return std::size_t{blocks} * kBlockRows; }
  constexpr bool wants(std::uint32_t slot) const { return wanted[slot / 32] >> slot % 32 & 1; }
  constexpr std::int64_t id(std::uint32_t slot) const {
    return part<std::int64_t>(slot / kBlockRows, 0)[slot % kBlockRows];
  }
  constexpr const float* scales(std::uint32_t block, std::size_t layer) const {
    return part<float>(block, record.scales()) + layer * kBlockRows;
  }
  constexpr const std::uint8_t* plane(std::uint32_t block) const {
    return records[block] + record.plane();
  }
  constexpr const std::int8_t* code(std::uint32_t slot) const {
    return part<std::int8_t>(slot / kBlockRows, record.bytes(slot % kBlockRows));
  }

 private:
  template <class T>
  constexpr const T* part(std::uint32_t block, std::size_t offset) const {
    return static_cast<const T*>(static_cast<const void*>(records[block] + offset));
  }
};

// Features `begin` to `end` of one layer.
struct Run {
  std::uint32_t layer, begin, end;
};

// A layout and a weight for each layer, small enough to be a kernel's argument.
struct Layers {
  std::uint32_t count = 0;
  std::uint32_t offsets[Layout::kMaxLayers + 1] = {};
  float weights[Layout::kMaxLayers] = {};

  explicit Layers(const Layout& layout, std::span<const float> layer_weights = {})
      : count(static_cast<std::uint32_t>(layout.layers())) {
    for (std::size_t l = 0; l < count; ++l)
      offsets[l + 1] = static_cast<std::uint32_t>(layout.end(l));
    for (std::size_t l = 0; l < layer_weights.size(); ++l) weights[l] = layer_weights[l];
  }

  constexpr Run whole(std::uint32_t layer) const {
    return {layer, offsets[layer], offsets[layer + 1]};
  }

  // The layers cut into runs of at most `length` features.
  constexpr std::uint32_t runs(std::uint32_t length) const {
    std::uint32_t total = 0;
    for (std::uint32_t l = 0; l < count; ++l) total += runs_in(l, length);
    return total;
  }

  constexpr Run run(std::uint32_t number, std::uint32_t length) const {
    std::uint32_t l = 0;
    for (; number >= runs_in(l, length); ++l) number -= runs_in(l, length);
    const std::uint32_t begin = offsets[l] + number * length;
    return {l, begin, begin + length < offsets[l + 1] ? begin + length : offsets[l + 1]};
  }

 private:
  constexpr std::uint32_t runs_in(std::uint32_t layer, std::uint32_t length) const {
    return (offsets[layer + 1] - offsets[layer] + length - 1) / length;
  }
};

// A row in a list. `pair` is its place in the list that was rescored.
struct Entry {
  static constexpr std::uint32_t kNone = 0xFFFFFFFF;

  float score = 0;
  std::uint32_t slot = kNone;
  std::uint32_t pair = 0;

  constexpr bool empty() const { return slot == kNone; }
};

// NaN has no place in the order.
constexpr Entry entry_of(bool wanted, float score, std::uint32_t slot, std::uint32_t pair = 0) {
  return wanted && score == score ? Entry{score, slot, pair} : Entry{};
}

}  // namespace sketchtex::cuda
