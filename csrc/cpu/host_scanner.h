#pragma once

#include <mutex>
#include <optional>

#include "cpu/predictor.h"
#include "sketchtex/scanner.h"

namespace sketchtex::cpu {

struct Pair {
  std::size_t query;
  std::size_t row;
};

// Scores and ranks on the CPU what its subclass scans.
class HostScanner : public Scanner {
 public:
  using Scanner::Scanner;

  std::vector<std::vector<Hit>> best_rows(const Codes& queries, const Ranking& ranking,
                                          const RowSearch& search) const final;

  // For each query, the `count` rows flagged in `wanted` whose coarse cosines have the highest
  // weighted sum, and any that have no coarse code. Pairs come in order of query. A scan `for_pool`
  // skips the features where a query is zero, gives ties to the lower row, and lists the better
  // half first.
  virtual std::vector<Pair> shortlist(const Codes& queries, std::span<const float> layer_weights,
                                      std::span<const std::uint8_t> wanted, std::size_t count,
                                      bool for_pool) const = 0;

  // Writes [pairs, layers]: exact dot products of the 8-bit codes.
  virtual void pair_dots(const Codes& queries, std::span<const Pair> pairs,
                         std::span<std::int64_t> out) const = 0;

  // It is made at its first use.
  const Predictor& predictor() const;

 private:
  mutable std::mutex making_;
  mutable std::optional<Predictor> predictor_;
};

}  // namespace sketchtex::cpu
