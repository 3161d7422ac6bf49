// A stand-in for the parts of CUDA that csrc/cuda uses, so that its kernels and the code around
// them run on a CPU, unchanged. Each thread of a block is a coroutine that gives way at barriers
// and warp operations. It checks arithmetic, indexing and control flow; it knows nothing of speed,
// of races between blocks or streams, or of what nvcc makes of the source.
#pragma once

#include <math.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#define CUDART_VERSION 13000
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __shared__ static

struct dim3 {
  unsigned x;
  explicit dim3(unsigned count = 1) : x(count) {}
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

extern dim3 threadIdx, blockIdx, blockDim;

namespace emulator {

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel);
// Gives the bytes that each lane of the warp brought, 32 apart. All 32 lanes must call it.
const unsigned char* exchange(const void* bytes, std::size_t size);
void mma_m16n8k32(int (&sums)[4], uint4 a, uint2 b, bool a_is_signed);

template <class T>
T from_lane(const unsigned char* exchanged, unsigned lane) {
  T value;
  std::memcpy(&value, exchanged + 32 * lane, sizeof value);
  return value;
}

}  // namespace emulator

void __syncthreads();

template <class T>
T __shfl_xor_sync(unsigned, T value, int flip) {
  const unsigned lane = threadIdx.x % 32 ^ static_cast<unsigned>(flip);
  return emulator::from_lane<T>(emulator::exchange(&value, sizeof value), lane);
}

inline unsigned __ballot_sync(unsigned, bool flag) {
  const unsigned char* flags = emulator::exchange(&flag, sizeof flag);
  unsigned bits = 0;
  for (unsigned lane = 0; lane < 32; ++lane)
    bits |= unsigned{emulator::from_lane<bool>(flags, lane)} << lane;
  return bits;
}

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{y} << 32 | x;
  unsigned result = 0;
  for (unsigned n = 0; n < 4; ++n)
    result |= static_cast<unsigned>(bytes >> (selector >> 4 * n & 7) * 8 & 0xFF) << 8 * n;
  return result;
}

template <class T>
T __ldg(const T* from) {
  return *from;
}
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
template <class T>
T atomicAdd(T* to, T value) {
  return std::exchange(*to, *to + value);
}
template <class T>
T atomicMax(T* to, T value) {
  return std::exchange(*to, std::max(*to, value));
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNoDevice
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum {
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaStreamNonBlocking,
  cudaEventDisableTiming
};
using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;
using cudaMemPool_t = struct EmulatedPool*;

struct cudaDeviceProp {
  char name[256];
  int major, minor, memoryPoolsSupported;
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type;
  } location;
};
enum cudaMemoryType { cudaMemoryTypeUnregistered };
struct cudaPointerAttributes {
  cudaMemoryType type;
};
struct cudaLaunchConfig_t {
  dim3 gridDim = dim3(), blockDim = dim3();
  cudaStream_t stream;
};

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096,
                "A kernel's arguments are limited to 4 KB.");
  if (config->gridDim.x == 0 || config->blockDim.x > 1024) return cudaErrorInvalidValue;
  emulator::run_grid(config->gridDim.x, config->blockDim.x, [&] { kernel(arguments...); });
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes);
cudaError_t cudaMalloc(void** pointer, std::size_t bytes);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMallocHost(void** pointer, std::size_t bytes);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t);
cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t);

inline cudaError_t cudaMallocFromPoolAsync(void** pointer, std::size_t bytes, cudaMemPool_t,
                                           cudaStream_t) {
  return cudaMalloc(pointer, bytes);
}
inline cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }
inline cudaError_t cudaDriverGetVersion(int* version) {
  return *version = CUDART_VERSION, cudaSuccess;
}
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "invalid argument"; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return *stream = reinterpret_cast<cudaStream_t>(64), cudaSuccess;
}

// All work is done at once, so there is nothing to order or to wait for.
inline constexpr auto kNothingToDo = [](auto...) { return cudaSuccess; };
inline constexpr auto cudaSetDevice = kNothingToDo, cudaPointerGetAttributes = kNothingToDo,
                      cudaGetLastError = kNothingToDo, cudaMemPoolCreate = kNothingToDo,
                      cudaMemPoolSetAttribute = kNothingToDo,
                      cudaEventCreateWithFlags = kNothingToDo, cudaEventRecord = kNothingToDo,
                      cudaEventSynchronize = kNothingToDo, cudaEventDestroy = kNothingToDo,
                      cudaStreamWaitEvent = kNothingToDo, cudaStreamSynchronize = kNothingToDo,
                      cudaDeviceSynchronize = kNothingToDo;
