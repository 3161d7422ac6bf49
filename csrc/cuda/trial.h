// The same seeded work on the GPU and on the CPU. Each trial throws an Error if they differ.
#pragma once

#include <vector>

#include "sketchtex/layout.h"

namespace sketchtex::cuda {

struct Trial {
  std::vector<LayerShape> shapes;
  bool sparse;
  std::vector<std::size_t> segment_rows;
  std::size_t queries;
  // Rows that the coarse scan chooses, and how many of those are kept.
  std::size_t shortlist = 24, rows = 3;
  // Every row has the same code, so that ids alone decide.
  bool all_tied = false;
};

// Sums, scores and the choice of rows, with dead rows, a filter, colour and a SimNet.
void try_scans(const Trial& trial);

// Float and half cosines, unit vectors, blending and quantising.
void try_floats(const std::vector<LayerShape>& shapes, std::size_t queries, std::size_t images);

}  // namespace sketchtex::cuda
