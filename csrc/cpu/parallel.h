#pragma once

#include <cstddef>
#include <functional>

namespace sketchtex::cpu {

// Calls body(task, worker) for each task below `tasks`, and returns when all are done. `worker` is
// below thread_count(), and no two calls with the same one overlap. The caller works too; while
// another caller holds the pool, it works alone. The first exception is rethrown.
void parallel_for(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& body);

constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

}  // namespace sketchtex::cpu
