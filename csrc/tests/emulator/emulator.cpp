#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <new>
#include <vector>

dim3 threadIdx, blockIdx, blockDim;

namespace emulator {
namespace {

constexpr std::size_t kStackBytes = 32 << 10, kTotalBytes = std::size_t{1} << 30;
constexpr std::align_val_t kAlignment{256};

enum class State { kReady, kAtWarpOperation, kAtBarrier, kDone };

struct Thread {
  ucontext_t context;
  State state;
  std::vector<char> stack = std::vector<char>(kStackBytes);
  unsigned char brought[32];
};

struct Machine {
  std::mutex mutex;
  std::map<const char*, std::size_t> allocations;
  std::size_t used_bytes = 0;
  std::vector<Thread> threads = std::vector<Thread>(1024);
  ucontext_t scheduler;
  const std::function<void()>* kernel = nullptr;
  unsigned char exchanged[32][32];
  std::vector<void*> pinned;
};

Machine& machine = *new Machine;

// Under AddressSanitizer, the host may touch GPU memory only while one of these lives.
struct Access {
  const std::lock_guard<std::mutex> lock{machine.mutex};

  Access() {
    for ([[maybe_unused]] const auto& [start, bytes] : machine.allocations)
      ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  }
  ~Access() {
    for ([[maybe_unused]] const auto& [start, bytes] : machine.allocations)
      ASAN_POISON_MEMORY_REGION(start, bytes);
  }
};

bool is_on_device(const void* pointer, std::size_t bytes) {
  const auto* at = static_cast<const char*>(pointer);
  auto next = machine.allocations.upper_bound(at);
  return next != machine.allocations.begin() && (--next, at + bytes <= next->first + next->second);
}

void pause(State state) {
  Thread& thread = machine.threads[threadIdx.x];
  thread.state = state;
  swapcontext(&thread.context, &machine.scheduler);
}

void run_thread() {
  (*machine.kernel)();
  machine.threads[threadIdx.x].state = State::kDone;
}

[[noreturn]] void fail(const char* what) {
  std::fprintf(stderr, "Block %u: %s\n", blockIdx.x, what);
  std::abort();
}

// Until all its lanes are at a barrier or done.
void run_warp(unsigned first, bool backwards) {
  for (;;) {
    unsigned waiting = 0;
    for (unsigned n = 0; n < 32; ++n) {
      threadIdx.x = first + (backwards ? 31 - n : n);
      Thread& thread = machine.threads[threadIdx.x];
      if (thread.state != State::kDone) swapcontext(&machine.scheduler, &thread.context);
      waiting += thread.state == State::kAtWarpOperation;
    }
    if (waiting == 0) return;
    if (waiting != 32) fail("only some lanes reached a warp operation");
    for (unsigned lane = 0; lane < 32; ++lane)
      std::memcpy(machine.exchanged[lane], machine.threads[first + lane].brought, 32);
  }
}

[[gnu::noinline]] void start(Thread& thread) {
  thread.state = State::kReady;
  getcontext(&thread.context);
  thread.context.uc_stack = {thread.stack.data(), 0, kStackBytes};
  thread.context.uc_link = &machine.scheduler;
  makecontext(&thread.context, run_thread, 0);
  thread.context.uc_stack = {};  // Or AddressSanitizer clears its shadow at every switch.
}

void run_block(unsigned threads) {
  for (unsigned t = 0; t < threads; ++t) start(machine.threads[t]);
  // The order changes from turn to turn, so that a missing barrier tends to show.
  static unsigned turn = 0;
  for (;;) {
    const bool backwards = (turn = turn * 1103515245 + 12345) >> 16 & 1;
    for (unsigned t = 0; t < threads; t += 32)
      run_warp(backwards ? threads - 32 - t : t, backwards);
    const auto done =
        std::count_if(machine.threads.begin(), machine.threads.begin() + threads,
                      [](const Thread& thread) { return thread.state == State::kDone; });
    if (done == threads) return;
    if (done != 0) fail("only some threads reached a barrier");
  }
}

}  // namespace

void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& kernel) {
  const Access access;
  machine.kernel = &kernel;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) run_block(threads);
}

const unsigned char* exchange(const void* bytes, std::size_t size) {
  std::memcpy(machine.threads[threadIdx.x].brought, bytes, size);
  pause(State::kAtWarpOperation);
  return machine.exchanged[0];
}

// From the PTX manual's "Matrix Fragments for mma.m16n8k32", by element rather than by lane.
void mma_m16n8k32(int (&sums)[4], uint4 a, uint2 b, bool a_is_signed) {
  const unsigned fragments[6] = {a.x, a.y, a.z, a.w, b.x, b.y};
  const unsigned char* lanes = exchange(fragments, sizeof fragments);
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = threadIdx.x % 32 / 4 + (i < 2 ? 0 : 8),
                   column = threadIdx.x % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 32; ++k) {
      const unsigned char x =
          lanes[32 * (row % 8 * 4 + k % 16 / 4) + k / 16 * 8 + row / 8 * 4 + k % 4];
      const unsigned char y = lanes[32 * (column * 4 + k % 16 / 4) + 16 + k / 16 * 4 + k % 4];
      sums[i] += (a_is_signed ? static_cast<signed char>(x) : x) * static_cast<signed char>(y);
    }
  }
}

}  // namespace emulator

using emulator::machine;

void __syncthreads() { emulator::pause(emulator::State::kAtBarrier); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {"emulator on the CPU", 9, 0, 1};
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  const std::lock_guard lock(machine.mutex);
  *total_bytes = emulator::kTotalBytes;
  *free_bytes = emulator::kTotalBytes - machine.used_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  const emulator::Access access;
  if (bytes > emulator::kTotalBytes - machine.used_bytes) return cudaErrorMemoryAllocation;
  *pointer = std::memset(::operator new(bytes, emulator::kAlignment), 0x7B, bytes);
  machine.allocations[static_cast<char*>(*pointer)] = bytes;
  machine.used_bytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const emulator::Access access;
  machine.used_bytes -= machine.allocations.extract(static_cast<char*>(pointer)).mapped();
  ::operator delete(pointer, emulator::kAlignment);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** pointer, std::size_t bytes) {
  const std::lock_guard lock(machine.mutex);
  *pointer = machine.pinned.emplace_back(::operator new(bytes));
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  const emulator::Access access;
  if (emulator::is_on_device(to, bytes) != (kind != cudaMemcpyDeviceToHost) ||
      emulator::is_on_device(from, bytes) != (kind != cudaMemcpyHostToDevice))
    return cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t) {
  const emulator::Access access;
  if (!emulator::is_on_device(to, bytes)) return cudaErrorInvalidValue;
  std::memset(to, value, bytes);
  return cudaSuccess;
}
