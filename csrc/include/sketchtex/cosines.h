#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sketchtex/layout.h"

namespace sketchtex {

// A batch of float feature maps as a trunk returns them: layers[l] is [images, channels,
// positions].
struct FeatureMaps {
  std::size_t images = 0;
  std::vector<LayerShape> shapes;
  std::vector<const float*> layers;

  const float* map(std::size_t layer, std::size_t image) const {
    return layers[layer] + image * shapes[layer].size();
  }
};

// Writes [queries, gallery, layers]: the cosine at each position, averaged over each layer.
// A zero vector has cosine 0 with everything.
void layer_cosines(const FeatureMaps& queries, const FeatureMaps& gallery, std::span<float> out);

// Writes [images, layers]: the same, for each image of `first` with its own image of `second`.
void paired_cosines(const FeatureMaps& first, const FeatureMaps& second, std::span<float> out);

}  // namespace sketchtex
