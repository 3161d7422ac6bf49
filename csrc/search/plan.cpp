#include "sketchtex/plan.h"

namespace sketchtex {

SearchPlan plan_search(const Scoring& scoring, bool is_sketch, bool by_colour) {
  // Enough to order the images of one pattern by colour, and too little to outweigh the pattern.
  // Cosines spread about half as far as SimNet's scores.
  const float colour_share = !by_colour ? 0.0f : is_sketch ? 0.4f : 0.25f;
  return {is_sketch ? scoring.sketch_weights : scoring.photo_weights, is_sketch, colour_share,
          scoring.shortlist_factor, is_sketch ? scoring.expansion_rounds : 0};
}

}  // namespace sketchtex
