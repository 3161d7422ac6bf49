#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sketchtex {

// A step that a walk can take. An undirected graph lists each edge both ways.
struct Edge {
  std::size_t from, to;
  double weight;
};

// [nodes, absorbing.size()]: the chance that a walk from each node ends at each absorbing node. It
// leaves a node by each edge in proportion to its weight, and never leaves an absorbing one.
//
// Throws Error for a weight that is negative or not finite, for a node that can never be absorbed,
// and for a graph whose factor or result would take over 2 GB.
std::vector<double> absorption_probabilities(std::size_t nodes, std::span<const Edge> edges,
                                             std::span<const std::size_t> absorbing);

}  // namespace sketchtex
