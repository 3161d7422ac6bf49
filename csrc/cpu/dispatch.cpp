#include "cpu/dispatch.h"

#include <cstdlib>

#include "sketchtex/cpu.h"
#include "sketchtex/error.h"

#if defined(SKETCHTEX_ARM) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace sketchtex {
namespace cpu {

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable;
#if defined(SKETCHTEX_X86)
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw")) {
    usable.push_back(&kAvx512Vnni);
  }
  if (__builtin_cpu_supports("avx2")) usable.push_back(&kAvx2);
#elif defined(SKETCHTEX_ARM) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) usable.push_back(&kNeonDot);
#elif defined(SKETCHTEX_ARM) && defined(__APPLE__)
  usable.push_back(&kNeonDot);
#endif
  usable.push_back(&kPortable);
  return usable;
}

namespace {

const Kernels& choose_kernels() {
  const char* variable = std::getenv("SKETCHTEX_ISA");
  const std::string wanted = variable ? variable : "";
  std::string names;
  for (const Kernels* candidate : usable_kernels()) {
    if (wanted.empty() || wanted == candidate->name) return *candidate;
    names += std::string(names.empty() ? "" : ", ") + candidate->name;
  }
  throw Error("SKETCHTEX_ISA is '" + wanted + "', which this CPU cannot run; choose from " + names +
              ".");
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

}  // namespace cpu

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Kernels* usable : cpu::usable_kernels()) names.emplace_back(usable->name);
  return names;
}

std::string instruction_set() { return cpu::kernels().name; }

}  // namespace sketchtex
