#include "sampan/base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "sampan/base/cpu.h"
#include "sampan/base/memory.h"

namespace sampan {
namespace {

using Task = std::function<void(int64_t, int)>;

constexpr int kMaxThreads = 256;

// Spans the serial steps between two parallel ones, and the Python between two runs in a loop, yet leaves
// an idle process idle.
constexpr std::chrono::microseconds kSpinTime{200};

// Returns the first value of `word` that passes `test`.
template <class Test>
uint32_t await(const std::atomic<uint32_t>& word, Test test) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  for (uint32_t turn = 1;; ++turn) {
    const uint32_t value = word.load(std::memory_order_acquire);
    if (test(value)) return value;
    cpu_relax();
    if (turn % 16 == 0 && std::chrono::steady_clock::now() > deadline) word.wait(value);
  }
}

class Pool {
 public:
  // Never destroyed: its threads may outlive `main`.
  static Pool& instance() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  // False, with nothing done, if another job is running.
  bool try_run(int64_t count, int threads, const Task& task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    start_workers(threads);
    task_ = &task;
    count_ = count;
    threads_ = threads;
    for (int worker = 0; worker < threads; ++worker)
      seats_[worker].next_task.store(worker, std::memory_order_relaxed);

    door_.store(kOpen, std::memory_order_release);
    for (int worker = 1; worker < threads; ++worker) {
      seats_[worker].calls.fetch_add(1);
      seats_[worker].calls.notify_one();
    }
    work(0);
    // A worker that is still waking finds the door shut, so nobody waits for it.
    door_.fetch_and(~kOpen);
    await(door_, [](uint32_t inside) { return inside == 0; });

    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  static constexpr uint32_t kOpen = 1U << 31;

  struct Seat {
    alignas(kAlignment) std::atomic<uint32_t> calls;
    alignas(kAlignment) std::atomic<int64_t> next_task;
  };

  void start_workers(int threads) noexcept {
    try {
      for (; started_ < threads; ++started_) std::thread(&Pool::serve, this, started_).detach();
    } catch (const std::exception&) {
      return;  // The others take a missing worker's tasks.
    }
  }

  [[noreturn]] void serve(int worker) {
    for (uint32_t answered = 0;;) {
      answered = await(seats_[worker].calls, [&](uint32_t calls) { return calls != answered; });
      uint32_t door = door_.load();
      while ((door & kOpen) != 0 && !door_.compare_exchange_weak(door, door + 1)) {
      }
      if ((door & kOpen) == 0) continue;
      if (worker < threads_) work(worker);
      if (door_.fetch_sub(1) == 1) door_.notify_one();
    }
  }

  // Does the worker's own tasks, and then what the others have not begun.
  void work(int worker) noexcept {
    for (int turn = 0; turn < threads_; ++turn) {
      std::atomic<int64_t>& next = seats_[(worker + turn) % threads_].next_task;
      while (next.load(std::memory_order_relaxed) < count_) {
        const int64_t index = next.fetch_add(threads_, std::memory_order_relaxed);
        try {
          if (index < count_) (*task_)(index, worker);
        } catch (...) {
          if (!failed_.exchange(true)) error_ = std::current_exception();
        }
      }
    }
  }

  std::array<Seat, kMaxThreads> seats_{};
  // kOpen while workers may join the job, plus the number that have. The job changes only at 0.
  std::atomic<uint32_t> door_ = 0;
  const Task* task_ = nullptr;
  int64_t count_ = 0;
  int threads_ = 0;
  int started_ = 1;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

}  // namespace

void parallel_for(int64_t count, int threads, const Task& task) {
  threads = static_cast<int>(std::min<int64_t>({count, threads, kMaxThreads}));
  if (threads > 1 && Pool::instance().try_run(count, threads, task)) return;
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

}  // namespace sampan
