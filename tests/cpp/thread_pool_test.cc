#include "sampan/base/thread_pool.h"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <thread>

#include "sampan/base/error.h"

namespace sampan {
namespace {

// Whether each task ran once, and no two ran at once as the same worker.
bool runs_each_once(int count, int threads) {
  std::vector<int> runs(count);
  std::vector<std::atomic<int>> inside(threads);
  std::atomic<bool> exclusive = true;
  parallel_for(count, threads, [&](int64_t index, int worker) {
    if (inside.at(worker)++ != 0) exclusive = false;
    ++runs[index];
    --inside[worker];
  });
  return exclusive && runs == std::vector(count, 1);
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (int round = 0; round < 300; ++round) ASSERT_TRUE(runs_each_once(round % 23, 1 + round % 5));
}

TEST(ThreadPool, ServesManyCallers) {
  std::atomic<int> failures = 0;
  {
    std::array<std::jthread, 6> callers;
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 100; ++round) failures += runs_each_once(9, 3) ? 0 : 1;
      });
    }
  }
  EXPECT_EQ(failures, 0);
}

TEST(ThreadPool, PassesOnAnErrorAndStaysUsable) {
  const auto fail_at_three = [](int64_t index, int) {
    if (index == 3) invalid("task {}", index);
  };
  EXPECT_THAT([&] { parallel_for(8, 2, fail_at_three); }, testing::ThrowsMessage<Error>("task 3"));
  EXPECT_TRUE(runs_each_once(8, 2));
}

}  // namespace
}  // namespace sampan
