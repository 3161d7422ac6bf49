#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "saliency/loops.h"

namespace sketchtex::photo {

// A vector load that straddles two cache lines costs twice as much.
template <class T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  LineAllocator() = default;
  template <class U>
  LineAllocator(LineAllocator<U>) {}
  T* allocate(std::size_t n) { return static_cast<T*>(operator new(n * sizeof(T), kLine)); }
  void deallocate(T* values, std::size_t) { operator delete(values, kLine); }
  bool operator==(const LineAllocator&) const = default;
};

template <class T>
using LineVector = std::vector<T, LineAllocator<T>>;

// A matrix, zero at first, whose rows are padded as Loops needs.
template <class T>
class Table {
 public:
  Table() = default;
  Table(std::size_t rows, std::size_t columns)
      : rows_(rows),
        columns_(columns),
        stride_(round_up(columns, kLanes * sizeof(double) / sizeof(T))),
        values_(rows * stride_) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t stride() const { return stride_; }
  T* operator[](std::size_t row) { return values_.data() + row * stride_; }
  const T* operator[](std::size_t row) const { return values_.data() + row * stride_; }

 private:
  std::size_t rows_ = 0, columns_ = 0, stride_ = 0;
  LineVector<T> values_;
};

}  // namespace sketchtex::photo
