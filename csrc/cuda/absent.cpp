// Linked in place of this folder's other files where there is no CUDA compiler.
#include "sketchtex/cuda.h"
#include "sketchtex/cuda_arrays.h"
#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

[[noreturn]] void absent() {
  throw Error("This build has no CUDA kernels; install sketchtex again with nvcc on the PATH.");
}

}  // namespace

bool built() { return false; }
Device device() { absent(); }
void* stream() { absent(); }
void self_check() { absent(); }
std::unique_ptr<Scanner> make_scanner(std::shared_ptr<const Gallery>) { absent(); }
bool fits(const Gallery&) { absent(); }

Memory allocate(std::size_t) { absent(); }
void upload(void*, const void*, std::size_t) { absent(); }
bool is_pinned(const void*) { absent(); }
void download(void*, const void*, std::size_t) { absent(); }
void copy(void*, const void*, std::size_t) { absent(); }
void hand_over(void*) { absent(); }
void wait_for_stream() noexcept {}
void wait_for_device() noexcept {}
void layer_cosines(const DeviceMaps&, const DeviceMaps&, bool, float*) { absent(); }
void unit_vectors(const Layout&, const DeviceMaps&, float*) { absent(); }
void blend(const Layout&, std::span<const float* const>, std::span<const float>, float*) {
  absent();
}
void quantise(const Layout&, const float*, std::size_t, std::int8_t*, float*) { absent(); }

}  // namespace sketchtex::cuda
