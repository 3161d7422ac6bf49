#include "cpu/parallel.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "sketchtex/cpu.h"

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace sketchtex::cpu {
namespace {

using Body = std::function<void(std::size_t, std::size_t)>;

// Waking a sleeping thread costs about as much as a small scan, so a waiter first polls: long
// enough to bridge the steps of one search, too short to hold up the encoder's threads.
template <class Ready>
void poll_briefly(Ready ready) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!ready() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

class Pool {
 public:
  // Returns false, with nothing done, if another job is running.
  bool try_run(std::size_t tasks, const Body& body) {
    std::unique_lock lock(mutex_);
    if (busy_) return false;
    while (workers_ + 1 < thread_count()) {
      std::thread(&Pool::serve, this, workers_ + 1).detach();
      ++workers_;
    }
    busy_ = true;
    body_ = &body;
    tasks_ = tasks;
    next_ = 0;
    failure_ = nullptr;
    ++job_;
    lock.unlock();
    posted_.notify_all();
    work(body, 0);

    lock.lock();
    body_ = nullptr;  // Workers that wake from now on stay out.
    lock.unlock();
    poll_briefly([&] { return active_ == 0; });
    lock.lock();
    finished_.wait(lock, [&] { return active_ == 0; });
    busy_ = false;
    if (failure_) std::rethrow_exception(failure_);
    return true;
  }

 private:
  void work(const Body& body, std::size_t worker) {
    try {
      for (std::size_t task; (task = next_++) < tasks_;) body(task, worker);
    } catch (...) {
      next_ = tasks_;
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  void serve(std::size_t worker) {
    for (std::size_t seen = 0;;) {
      poll_briefly([&] { return job_ != seen; });
      std::unique_lock lock(mutex_);
      posted_.wait(lock, [&] { return job_ != seen; });
      seen = job_;
      const Body* body = body_;
      if (!body) continue;
      ++active_;
      lock.unlock();
      work(*body, worker);
      lock.lock();
      if (--active_ == 0) finished_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  bool busy_ = false;
  const Body* body_ = nullptr;
  std::size_t workers_ = 0, tasks_ = 0;
  std::atomic<std::size_t> job_ = 0, next_ = 0, active_ = 0;
  std::exception_ptr failure_;
};

// Never freed: its threads outlive static destructors. A forked child has none of those threads,
// so it starts a pool of its own.
Pool& pool() {
  static Pool* current = [] {
#if !defined(_WIN32)
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
#endif
    return new Pool;
  }();
  return *current;
}

}  // namespace

void parallel_for(std::size_t tasks, const Body& body) {
  if (tasks > 1 && thread_count() > 1 && pool().try_run(tasks, body)) return;
  for (std::size_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace sketchtex::cpu
