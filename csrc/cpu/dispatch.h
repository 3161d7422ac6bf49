#pragma once

#include <vector>

#include "cpu/kernels.h"

namespace sketchtex::cpu {

// The kernels that this CPU can run, fastest first.
std::vector<const Kernels*> usable_kernels();

}  // namespace sketchtex::cpu
