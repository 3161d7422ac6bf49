#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace sketchtex {

struct Candidate {
  float score;
  std::int64_t id;
  std::size_t row;
};

inline bool ranks_before(const Candidate& a, const Candidate& b) {
  if (a.score != b.score) return a.score > b.score;
  return a.id != b.id ? a.id < b.id : a.row < b.row;
}

// Keeps the k best of what it is offered, in amortised constant time per offer. k is at least 1.
class TopK {
 public:
  explicit TopK(std::size_t k) : k_(k) {}

  // A lower score can no longer be among the best.
  float floor() const { return floor_; }

  // Ignores NaN, which has no place in the order.
  void offer(const Candidate& candidate) {
    if (!(candidate.score >= floor_)) return;
    kept_.push_back(candidate);
    if (kept_.size() >= 2 * k_) trim();
  }

  // In no order.
  const std::vector<Candidate>& best() {
    trim();
    return kept_;
  }

 private:
  void trim() {
    if (kept_.size() <= k_) return;
    const auto last = kept_.begin() + static_cast<std::ptrdiff_t>(k_ - 1);
    std::ranges::nth_element(kept_, last,
                             [](const auto& a, const auto& b) { return ranks_before(a, b); });
    floor_ = last->score;
    kept_.resize(k_);
  }

  std::size_t k_;
  float floor_ = -std::numeric_limits<float>::infinity();
  std::vector<Candidate> kept_;
};

}  // namespace sketchtex
