#include "sampan/runtime/memory_plan.h"

#include <gtest/gtest.h>

#include <random>

#include "sampan/base/memory.h"

namespace sampan {
namespace {

using Block = MemoryPlanner::Block;

TEST(MemoryPlan, AChainNeedsOnlyItsLargestPair) {
  std::vector<Block> blocks{{640, 0, 1}, {1280, 1, 2}, {2560, 2, 3}, {640, 3, 4}};
  EXPECT_EQ(MemoryPlanner().place(blocks), 1280 + 2560);
}

TEST(MemoryPlan, LiveBlocksNeverOverlap) {
  std::mt19937 random(2);
  MemoryPlanner planner;
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<Block> blocks(40);
    for (int i = 0; Block & block : blocks) {
      block = {static_cast<int64_t>(random() % 5000), i / 2, i / 2 + static_cast<int>(random() % 6)};
      ++i;
    }
    const int64_t arena = planner.place(blocks);
    for (const Block& a : blocks) {
      ASSERT_EQ(a.offset % kAlignment, 0);
      ASSERT_LE(a.offset + a.size, arena);
      for (const Block& b : blocks) {
        const bool together = &a != &b && a.first_use <= b.last_use && b.first_use <= a.last_use;
        ASSERT_FALSE(together &&
                     std::max(a.offset, b.offset) < std::min(a.offset + a.size, b.offset + b.size));
      }
    }
  }
}

}  // namespace
}  // namespace sampan
