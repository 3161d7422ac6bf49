// Checked calls to the CUDA runtime, and typed scratch memory.
#pragma once

#include <cuda_runtime.h>

#include <span>
#include <vector>

#include "cpu/parallel.h"
#include "sketchtex/cuda.h"
#include "sketchtex/cuda_arrays.h"

namespace sketchtex::cuda {

using cpu::divide_up;

inline constexpr unsigned kWarp = 32;

// Makes our GPU the thread's current one, and then gives the caller's back.
class DeviceScope {
 public:
  DeviceScope() noexcept;
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;

 private:
  int former_ = 0;
};

void check(cudaError_t status);

inline cudaStream_t our_stream() { return static_cast<cudaStream_t>(stream()); }

// Memory that is held for long; null if the GPU has no room.
Memory try_reserve(std::size_t bytes);

void fill_with_zeros(void* to, std::size_t bytes);

unsigned grid_size(std::size_t blocks);

// Queues at least `threads` threads, in blocks of `block`.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::size_t threads, unsigned block,
            Arguments... arguments) {
  if (threads == 0) return;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(grid_size(divide_up(threads, block)));
  config.blockDim = dim3(block);
  config.stream = our_stream();
  const DeviceScope scope;
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) : memory_(allocate(count * sizeof(T))), count_(count) {}

  static Buffer of(std::span<const T> host) {
    Buffer buffer(host.size());
    upload(buffer.data(), host.data(), host.size_bytes());
    return buffer;
  }

  static Buffer zeros(std::size_t count) {
    Buffer buffer(count);
    fill_with_zeros(buffer.data(), count * sizeof(T));
    return buffer;
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return count_; }

  std::vector<T> to_host() const {
    std::vector<T> host(count_);
    download(host.data(), data(), count_ * sizeof(T));
    return host;
  }

 private:
  Memory memory_;
  std::size_t count_ = 0;
};

}  // namespace sketchtex::cuda
