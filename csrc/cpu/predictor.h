#pragma once

#include <span>
#include <vector>

#include "search/expansion.h"
#include "sketchtex/gallery.h"

namespace sketchtex::cpu {

// A code's features are correlated, so a few of them predict most of a query's scores. They are
// taken in stripes of 64, since memory is little quicker at every third line than at all of them.
class Predictor {
 public:
  // Its covariance takes the square of this many floats.
  static constexpr std::size_t kLargestDimension = 2048;

  explicit Predictor(const Gallery& gallery);

  // For each chosen query, a code that is zero in most stripes, and whose cosines sum to the
  // least-squares prediction of the query's weighted ones, up to a constant. It has stripes enough
  // to leave no more than the `unexplained` share of their variance.
  OwnedCodes stand_ins(const Codes& queries, std::span<const std::size_t> chosen,
                       std::span<const float> layer_weights, float unexplained) const;

 private:
  std::vector<float> regress(std::span<const float> query, float unexplained) const;

  const Layout& layout_;
  std::vector<float> covariance_;  // of the codes times their scales
  std::vector<float> noise_;       // the variance that 4 bits add to each feature
};

}  // namespace sketchtex::cpu
