#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sketchtex {

// The instruction sets that this build and this CPU both have, fastest first.
std::vector<std::string> instruction_sets();

// The one in use: SKETCHTEX_ISA if that is set, or else the fastest.
std::string instruction_set();

// SKETCHTEX_THREADS if that is set, or else the CPUs that affinity and cgroup quota allow.
std::size_t thread_count();

}  // namespace sketchtex
