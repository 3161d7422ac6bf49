#pragma once

#include <stdexcept>

namespace sketchtex {

// Bad input or a damaged file. The message is one sentence, fit to show to a user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sketchtex
