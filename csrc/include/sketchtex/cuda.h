// The CUDA back end. It uses the first GPU that CUDA_VISIBLE_DEVICES allows. In a build without it,
// or on a machine without a GPU, everything but built() throws an Error that says what is missing.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "sketchtex/scanner.h"

namespace sketchtex::cuda {

bool built();

struct Device {
  std::string name;
  std::size_t total_bytes, free_bytes;
};

Device device();

// The cudaStream_t on which all our work runs, to be shared with ONNX Runtime.
void* stream();

// Runs every kernel on a small sample, and throws unless all match the CPU.
void self_check();

// The gallery moves to the GPU at its first search, and scanners share the segments that they have
// in common. What does not fit there, or in SKETCHTEX_CUDA_GALLERY_MB, is streamed for each search.
std::unique_ptr<Scanner> make_scanner(std::shared_ptr<const Gallery> gallery);

// Whether nothing of this gallery would have to be streamed.
bool fits(const Gallery& gallery);

}  // namespace sketchtex::cuda
