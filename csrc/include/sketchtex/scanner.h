#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sketchtex/codes.h"
#include "sketchtex/gallery.h"
#include "sketchtex/plan.h"

namespace sketchtex {

// Maps cosines [pairs, layers] to scores [pairs].
using SimNet = std::function<void(std::span<const float> cosines, std::span<float> scores)>;

// How a pair's cosines become its score.
struct Ranking {
  // A weight for each of the model's layers: the score itself if there is no SimNet, or else a
  // linear fit of SimNet, which ranks the shortlist.
  std::vector<float> weights;
  SimNet simnet;
  // The share of the score that goes to the layer after the model's, which holds colour.
  float colour_share = 0;
  // SimNet takes and fills GPU memory, on cuda::stream().
  bool simnet_on_device = false;
};

struct Hit {
  std::int64_t id;
  std::size_t row;
  std::size_t alternative;
  float score;
  Box box;
  std::vector<float> cosines;

  // Ranks go by the raw score, which SimNet can take a little past either end.
  float shown_score() const { return std::clamp(score, 0.0f, 1.0f); }
  // How far the query was turned, if its alternatives are its angles.
  float degrees() const { return 360.0f * static_cast<float>(alternative) / kAngles; }
};

// Rows near each query, best first. A scanner may fill it in one pass over a large gallery, and
// then search only these in the later ones, unless the query has moved too far.
struct Pool {
  std::size_t longest_shortlist;
  std::vector<std::vector<std::size_t>> rows = {};
};

// One pass over a gallery.
struct RowSearch {
  std::size_t rows;
  // Rows that the coarse codes choose for rescoring; 0 scores every row at 8 bits.
  std::size_t shortlist;
  // Search these items only, if given.
  const std::vector<std::int64_t>* among;
  Pool* pool = nullptr;
};

// The arithmetic of a search, on one device. Every back end returns the same integers.
// Methods may be called from many threads at once.
class Scanner {
 public:
  explicit Scanner(std::shared_ptr<const Gallery> gallery) : gallery_(std::move(gallery)) {}
  virtual ~Scanner() = default;

  const Gallery& gallery() const { return *gallery_; }

  // For each query, hits that include the best row of every item among its best `rows` live rows,
  // in no order.
  virtual std::vector<std::vector<Hit>> best_rows(const Codes& queries, const Ranking& ranking,
                                                  const RowSearch& search) const = 0;

  // Writes [queries, count, layers]: exact dot products of the 8-bit codes, for the rows from
  // `first` on.
  virtual void range_dots(const Codes& queries, std::size_t first, std::size_t count,
                          std::span<std::int64_t> out) const = 0;

 private:
  std::shared_ptr<const Gallery> gallery_;
};

std::unique_ptr<Scanner> make_cpu_scanner(std::shared_ptr<const Gallery> gallery);

}  // namespace sketchtex
