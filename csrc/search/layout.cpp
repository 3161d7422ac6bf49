#include "sketchtex/layout.h"

#include "sketchtex/error.h"

namespace sketchtex {

Layout::Layout(std::vector<LayerShape> shapes, bool sparse)
    : shapes_(std::move(shapes)), offsets_{0}, sparse_(sparse) {
  if (shapes_.empty() || shapes_.size() > kMaxLayers)
    throw Error("A model needs from 1 to 64 layers.");
  for (const LayerShape& shape : shapes_) {
    if (shape.channels == 0 || shape.positions == 0 ||
        shape.channels > kMaxLayerSize / shape.positions) {
      throw Error("A layer must hold from 1 to 1,048,576 values.");
    }
    offsets_.push_back(offsets_.back() + (shape.size() + kAlignment - 1) / kAlignment * kAlignment);
  }
}

}  // namespace sketchtex
