#pragma once

#include <cstddef>
#include <vector>

namespace sketchtex {

// One image's feature map, channel-major: value (c, p) lies at c * positions + p.
struct LayerShape {
  std::size_t channels = 0;
  std::size_t positions = 1;

  std::size_t size() const { return channels * positions; }
  bool operator==(const LayerShape&) const = default;
};

// Where each layer lies in an image's vector. Layers are padded with zeros to whole cache lines.
class Layout {
 public:
  static constexpr std::size_t kAlignment = 64;
  static constexpr std::size_t kMaxLayers = 64;
  // Keeps a layer's sum of 5-bit by 8-bit products within 32 bits.
  static constexpr std::size_t kMaxLayerSize = std::size_t{1} << 20;

  // `sparse` promises that gallery values are never negative and that most query values are
  // zero, as after a ReLU.
  Layout(std::vector<LayerShape> shapes, bool sparse);

  const std::vector<LayerShape>& shapes() const { return shapes_; }
  std::size_t layers() const { return shapes_.size(); }
  std::size_t begin(std::size_t layer) const { return offsets_[layer]; }
  std::size_t end(std::size_t layer) const { return offsets_[layer + 1]; }
  std::size_t dimension() const { return offsets_.back(); }
  bool sparse() const { return sparse_; }
  bool operator==(const Layout&) const = default;

 private:
  std::vector<LayerShape> shapes_;
  std::vector<std::size_t> offsets_;
  bool sparse_;
};

}  // namespace sketchtex
