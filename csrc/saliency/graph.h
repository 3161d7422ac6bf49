#pragma once

#include <vector>

#include "saliency/superpixels.h"
#include "sketchtex/absorbing.h"

namespace sketchtex::photo {

using Values = std::vector<double>;  // one for each node

enum Side { kTop = 1, kLeft = 2, kBottom = 4, kRight = 8, kAllSides = 15 };

// 1 for each superpixel that touches one of these sides, and 0 for the rest.
Values on_border(const Labels& labels, int sides);

inline double squared_distance(const double* p, const double* q) {
  return (p[0] - q[0]) * (p[0] - q[0]) + (p[1] - q[1]) * (p[1] - q[1]) +
         (p[2] - q[2]) * (p[2] - q[2]);
}

// Joins each superpixel to itself and to those that it touches, more strongly the nearer their
// colours are. A photo of one colour has no edges.
std::vector<Edge> superpixel_graph(const Labels& labels, const Table<double>& colours);

}  // namespace sketchtex::photo
