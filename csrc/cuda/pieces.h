// Getting a gallery's segments onto the GPU, and keeping them there.
#pragma once

#include "cuda/runtime.h"
#include "cuda/slab.h"

namespace sketchtex::cuda {

// Consecutive rows of a segment, which stay on the GPU together or are streamed together.
class Piece {
 public:
  Piece(std::shared_ptr<const Segment> segment, std::size_t first_row, std::size_t rows);

  std::size_t first_row() const { return first_row_; }
  std::size_t rows() const { return rows_; }
  Record record() const;
  std::size_t bytes() const;

  // Its records on the GPU, put there now if there is room to keep them; or else null.
  Memory resident();
  bool is_resident() const;
  // A copy of its records, for one search.
  Memory streamed() const;

 private:
  void upload_to(void* records) const;

  std::shared_ptr<const Segment> segment_;
  std::size_t first_row_, rows_;
  Memory memory_;
};

// The same pieces for every caller, for as long as one of them holds on.
std::shared_ptr<std::vector<Piece>> pieces_of(const std::shared_ptr<const Segment>& segment);

// The bytes that pieces may still take up.
std::size_t room_for_pieces();

}  // namespace sketchtex::cuda
