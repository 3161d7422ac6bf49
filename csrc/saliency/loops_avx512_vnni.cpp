#include "saliency/plain_loops.h"

constinit const sketchtex::photo::Loops sketchtex::photo::kAvx512Loops = kLoops;
