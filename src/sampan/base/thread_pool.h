// The process's one pool of worker threads. Workers start on demand, spin briefly between jobs and then
// sleep. A forked child starts its own.
#pragma once

#include <cstdint>
#include <functional>

namespace sampan {

// Calls `task(index, worker)` for each index below `count`, on at most `threads` threads, of which the
// caller is worker 0. Task i goes to worker i % threads unless another is idle first, so that successive
// jobs find their data in the same caches. The first exception is rethrown once all tasks have ended.
//
// The pool serves one job at a time. A caller that finds it busy works alone, so that many callers do not
// multiply the threads.
void parallel_for(int64_t count, int threads, const std::function<void(int64_t index, int worker)>& task);

}  // namespace sampan
