#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "saliency/table.h"
#include "sketchtex/image.h"

namespace sketchtex::photo {

// A number from 0 up to `count` for each pixel of a grid laid over the whole photo.
struct Labels {
  int width = 0, height = 0;
  std::size_t count = 0;
  std::vector<std::uint16_t> numbers;
};

struct Superpixels {
  Labels labels;
  Table<double> colours;  // [count, 3]: the mean L, a and b
};

// About 250 connected superpixels by SLIC (Achanta et al., 2012), numbered along the short side
// first. It works on a copy of bounded size, so only reading the photo takes longer as that grows.
Superpixels slic(const ImageView& photo);

// A stretch of one row that belongs to one cluster.
struct Run {
  int begin, end;  // offsets in the grid
  int owner;
};

// Splits a grid of clusters into runs, and leaves each cluster only its largest connected piece.
// Other pieces go to the neighbour whose centre is nearest in colour.
std::vector<Run> connected_runs(const Table<std::int32_t>& clusters,
                                std::span<const Centre> centres);

}  // namespace sketchtex::photo
