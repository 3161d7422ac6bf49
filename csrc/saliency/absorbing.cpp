#include "sketchtex/absorbing.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "saliency/chain.h"
#include "sketchtex/error.h"

namespace sketchtex {
namespace {

using Nodes = std::vector<std::size_t>;
constexpr std::size_t kNone = ~std::size_t{0};

// Appends, breadth first, each unseen node that links lead to from those in found[from...].
void spread(const std::vector<Nodes>& links, Nodes& found, std::size_t from,
            std::vector<bool>& seen) {
  for (std::size_t i = from; i < found.size(); ++i) seen[found[i]] = true;
  for (std::size_t i = from; i < found.size(); ++i) {
    for (const std::size_t next : links[found[i]]) {
      if (!seen[next]) seen[next] = true, found.push_back(next);
    }
  }
}

// Each node's place among the absorbing ones, or kNone.
Nodes columns_of(std::size_t nodes, std::span<const std::size_t> absorbing) {
  if (absorbing.empty()) throw Error("A chain needs at least one absorbing node.");
  if (nodes > photo::kMaxValues / photo::round_up(absorbing.size(), photo::kLanes))
    throw Error("The graph is too large: its probabilities would take over 2 GB.");
  Nodes columns(nodes, kNone);
  for (std::size_t c = 0; c < absorbing.size(); ++c) {
    if (absorbing[c] >= nodes || columns[absorbing[c]] != kNone)
      throw Error("The absorbing nodes must be nodes of the graph, each listed once.");
    columns[absorbing[c]] = c;
  }
  return columns;
}

// The edges that a walk can take, each node's scaled so that no sum overflows.
std::vector<Edge> steps_of(std::span<const Edge> edges, const Nodes& columns) {
  std::vector<Edge> steps;
  std::vector<double> largest(columns.size());
  for (const Edge& edge : edges) {
    if (std::max(edge.from, edge.to) >= columns.size())
      throw Error("An edge must join two nodes of the graph.");
    if (!std::isfinite(edge.weight) || edge.weight < 0) {
      throw Error("The weight from node " + std::to_string(edge.from) + " to node " +
                  std::to_string(edge.to) + " is " +
                  (std::isnan(edge.weight) ? "NaN"
                   : edge.weight < 0       ? "negative"
                                           : "infinite") +
                  "; weights must be finite, and 0 or more.");
    }
    if (edge.weight == 0 || edge.from == edge.to || columns[edge.from] != kNone) continue;
    steps.push_back(edge);
    largest[edge.from] = std::max(largest[edge.from], edge.weight);
  }
  for (Edge& step : steps) step.weight /= largest[step.from];
  return steps;
}

void require_absorption(std::size_t nodes, std::span<const Edge> steps, Nodes absorbing) {
  std::vector<Nodes> sources(nodes);
  for (const Edge& step : steps) sources[step.to].push_back(step.from);
  std::vector<bool> seen(nodes);
  spread(sources, absorbing, 0, seen);
  if (const auto stuck = std::find(seen.begin(), seen.end(), false); stuck != seen.end()) {
    throw Error("Node " + std::to_string(stuck - seen.begin()) +
                " can never be absorbed: no path of positive weights leads from it to an absorbing "
                "node.");
  }
}

// The other nodes, with neighbours near each other: breadth first from a far end of each part.
Nodes banded_order(std::span<const Edge> steps, const Nodes& columns) {
  std::vector<Nodes> links(columns.size());
  for (const Edge& step : steps) {
    if (columns[step.to] != kNone) continue;
    links[step.from].push_back(step.to);
    links[step.to].push_back(step.from);
  }
  Nodes order;
  std::vector<bool> probed(columns.size()), placed(columns.size());
  for (std::size_t node = 0; node < columns.size(); ++node) {
    if (placed[node] || columns[node] != kNone) continue;
    Nodes part{node};
    spread(links, part, 0, probed);
    order.push_back(part.back());
    spread(links, order, order.size() - 1, placed);
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

std::vector<double> absorption_probabilities(std::size_t nodes, std::span<const Edge> edges,
                                             std::span<const std::size_t> absorbing) {
  const Nodes columns = columns_of(nodes, absorbing);
  const std::vector<Edge> steps = steps_of(edges, columns);
  require_absorption(nodes, steps, {absorbing.begin(), absorbing.end()});
  const Nodes order = banded_order(steps, columns);
  Nodes rows(nodes);
  for (std::size_t row = 0; row < order.size(); ++row) rows[order[row]] = row;

  std::vector<Edge> inner;
  std::vector<double> exits(order.size());
  photo::Table<double> right(order.size(), absorbing.size());
  for (const auto& [from, to, weight] : steps) {
    if (columns[to] == kNone) {
      inner.push_back({rows[from], rows[to], weight});
    } else {
      exits[rows[from]] += weight;
      right[rows[from]][columns[to]] += weight;
    }
  }
  photo::Chain(inner, std::move(exits)).solve(right);

  std::vector<double> probabilities(nodes * absorbing.size());
  for (std::size_t node = 0; node < nodes; ++node) {
    double* own = &probabilities[node * absorbing.size()];
    if (columns[node] == kNone) {
      std::copy_n(right[rows[node]], absorbing.size(), own);
    } else {
      own[columns[node]] = 1;
    }
  }
  return probabilities;
}

}  // namespace sketchtex
