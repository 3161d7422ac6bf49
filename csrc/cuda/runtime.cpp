#include "cuda/runtime.h"

#include <algorithm>
#include <limits>

#include "sketchtex/error.h"

namespace sketchtex::cuda {
namespace {

// Freed scratch memory that stays with us, so that a search seldom calls the driver for it.
constexpr std::uint64_t kKeptScratchBytes = std::uint64_t{1} << 30;

void require_usable_gpu() {
  int driver = 0, count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    throw Error(
        "CUDA needs an NVIDIA driver, and none is installed; install one, or use --device cpu.");
  }
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw Error("The NVIDIA driver supports CUDA " + std::to_string(driver / 1000) +
                ", and this build needs " + std::to_string(CUDART_VERSION / 1000) +
                "; update the driver, or use --device cpu.");
  }
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    throw Error("CUDA sees no GPU; check CUDA_VISIBLE_DEVICES, or use --device cpu.");
  }
  check(status);
}

struct Context {
  std::string name;
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;  // Our own, so that the caller's default pool keeps its settings.

  Context() {
    require_usable_gpu();
    const DeviceScope scope;
    cudaDeviceProp properties = {};
    check(cudaGetDeviceProperties(&properties, 0));
    name = properties.name;
    if (properties.major * 10 + properties.minor < 75 || !properties.memoryPoolsSupported) {
      throw Error("The kernels need compute capability 7.5 and memory pools, which this " + name +
                  " lacks; use --device cpu.");
    }
    cudaMemPoolProps wanted = {};
    wanted.allocType = cudaMemAllocationTypePinned;
    wanted.location.type = cudaMemLocationTypeDevice;
    check(cudaMemPoolCreate(&pool, &wanted));
    std::uint64_t kept = kKeptScratchBytes;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }
};

// Never destroyed: memory may be freed, and sessions may use the stream, until the process ends.
const Context& context() {
  static const Context* const shared = new Context;
  return *shared;
}

void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const cudaStream_t queue = our_stream();
  const DeviceScope scope;
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, queue));
  if (kind == cudaMemcpyDeviceToHost) check(cudaStreamSynchronize(queue));
}

}  // namespace

DeviceScope::DeviceScope() noexcept {
  if (cudaGetDevice(&former_) == cudaSuccess && former_ != 0) cudaSetDevice(0);
}

DeviceScope::~DeviceScope() {
  if (former_ != 0) cudaSetDevice(former_);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) {
    throw Error(
        "The GPU is out of memory; free some, keep less of the gallery there with "
        "SKETCHTEX_CUDA_GALLERY_MB, or use --device cpu.");
  }
  throw Error(std::string("CUDA failed: ") + cudaGetErrorString(status) + "; use --device cpu.");
}

bool built() { return true; }

Device device() {
  Device found{context().name, 0, 0};
  const DeviceScope scope;
  check(cudaMemGetInfo(&found.free_bytes, &found.total_bytes));
  return found;
}

void* stream() { return context().stream; }

unsigned grid_size(std::size_t blocks) {
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    throw Error("That is too much work for one call on the GPU; pass fewer images at a time.");
  }
  return static_cast<unsigned>(blocks);
}

Memory allocate(std::size_t bytes) {
  const Context& ours = context();
  const DeviceScope scope;
  void* pointer = nullptr;
  check(cudaMallocFromPoolAsync(&pointer, std::max<std::size_t>(bytes, 1), ours.pool, ours.stream));
  return Memory(pointer, [&ours](void* freed) {
    const DeviceScope freeing;
    cudaFreeAsync(freed, ours.stream);
  });
}

Memory try_reserve(std::size_t bytes) {
  const DeviceScope scope;
  void* pointer = nullptr;
  if (const cudaError_t status = cudaMalloc(&pointer, bytes); status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  } else {
    check(status);
  }
  return Memory(pointer, [](void* freed) {
    const DeviceScope freeing;
    wait_for_stream();
    cudaFree(freed);
  });
}

void upload(void* to, const void* host, std::size_t bytes) {
  transfer(to, host, bytes, cudaMemcpyHostToDevice);
}

bool is_pinned(const void* host) {
  const DeviceScope scope;
  cudaPointerAttributes attributes = {};
  check(cudaPointerGetAttributes(&attributes, host));
  return attributes.type != cudaMemoryTypeUnregistered;
}

void download(void* host, const void* from, std::size_t bytes) {
  transfer(host, from, bytes, cudaMemcpyDeviceToHost);
}

void copy(void* to, const void* from, std::size_t bytes) {
  transfer(to, from, bytes, cudaMemcpyDeviceToDevice);
}

void fill_with_zeros(void* to, std::size_t bytes) {
  const cudaStream_t queue = our_stream();
  const DeviceScope scope;
  if (bytes > 0) check(cudaMemsetAsync(to, 0, bytes, queue));
}

void hand_over(void* other_stream) {
  const cudaStream_t queue = our_stream();
  const DeviceScope scope;
  cudaEvent_t done = nullptr;
  check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  cudaError_t status = cudaEventRecord(done, queue);
  if (status == cudaSuccess)
    status = cudaStreamWaitEvent(static_cast<cudaStream_t>(other_stream), done, 0);
  cudaEventDestroy(done);
  check(status);
}

// Both are called only to release GPU memory, so the context exists.
void wait_for_stream() noexcept {
  const DeviceScope scope;
  cudaStreamSynchronize(our_stream());
}

void wait_for_device() noexcept {
  const DeviceScope scope;
  cudaDeviceSynchronize();
}

}  // namespace sketchtex::cuda
