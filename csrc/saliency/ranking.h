#pragma once

#include <span>

#include "saliency/chain.h"
#include "saliency/graph.h"

namespace sketchtex::photo {

// To 0..1; equal values become 0.
Values scaled(Values values);

// The paper's two passes over a graph, which share one factor.
class Ranking {
 public:
  // Each node with a `grip` above 0 is copied as an absorbing node; the copy's weights are the
  // node's own, times its grip. `edges` must outlive this.
  Ranking(std::span<const Edge> edges, const Values& grip);

  // [nodes, copies]: (J - H)^-1 Z.
  Table<double> probabilities() const { return absorbed_by(grip_); }
  // A node is salient if its walks end at many copies, and not just at the few that are like it.
  Values first_pass() const;
  // And more so, the more its walks meet the foreground: the nodes at or above `first`'s mean.
  Values second_pass(const Values& first) const;

 private:
  Table<double> absorbed_by(const Values& grip) const;

  std::span<const Edge> edges_;
  Values grip_;
  Chain chain_;
};

}  // namespace sketchtex::photo
