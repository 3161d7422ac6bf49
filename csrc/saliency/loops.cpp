#include "saliency/plain_loops.h"
#include "sketchtex/cpu.h"

namespace sketchtex::photo {

constinit const Loops kPortableLoops = kLoops;

const Loops& loops() {
#if defined(SKETCHTEX_X86)
  static const Loops& chosen = instruction_set() == "portable" ? kPortableLoops
                               : instruction_set() == "avx2"   ? kAvx2Loops
                                                               : kAvx512Loops;
  return chosen;
#else
  return kPortableLoops;  // Arm's baseline already has its vectors.
#endif
}

}  // namespace sketchtex::photo
