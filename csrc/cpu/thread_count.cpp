#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "sketchtex/cpu.h"
#include "sketchtex/error.h"

#if defined(__linux__)
#include <sched.h>
#endif

namespace sketchtex {
namespace {

constexpr long kMaxThreads = 1024;

#if defined(__linux__)
// The CPUs that one cgroup's quota is worth, or infinity. "max" and -1 both mean no quota.
double quota_in(const std::filesystem::path& group) {
  double quota = 0, period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  if (period <= 0) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

// The tightest quota on this process's cgroups and their ancestors, in version 1 or 2.
double cgroup_quota() {
  double tightest = HUGE_VAL;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(memberships, number, ':') &&
                                               std::getline(memberships, controllers, ':') &&
                                               std::getline(memberships, group);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path folder = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    tightest = std::min(tightest, quota_in(folder));
    for (const auto& part : std::filesystem::path(group).relative_path()) {
      tightest = std::min(tightest, quota_in(folder /= part));
    }
  }
  return tightest;
}
#endif

std::size_t count_threads() {
  if (const char* text = std::getenv("SKETCHTEX_THREADS"); text && *text) {
    char* end = nullptr;
    const long wanted = std::strtol(text, &end, 10);
    if (*end || wanted < 1 || wanted > kMaxThreads) {
      throw Error("SKETCHTEX_THREADS must be a whole number from 1 to 1024.");
    }
    return static_cast<std::size_t>(wanted);
  }
  double cpus = std::thread::hardware_concurrency();
#if defined(__linux__)
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cpus = CPU_COUNT(&allowed);
  }
  cpus = std::min(cpus, std::ceil(cgroup_quota()));
#endif
  return static_cast<std::size_t>(std::max(1.0, cpus));
}

}  // namespace

std::size_t thread_count() {
  static const std::size_t count = count_threads();
  return count;
}

}  // namespace sketchtex
