#include "sampan/base/memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "sampan/base/flags.h"
#include "sampan/base/tensor.h"

namespace sampan {
namespace {

TEST(Memory, InitAllocatedMemFillsWithNans) {
  flags().init_allocated_mem.set(true);
  for (const int64_t count : {5, 1 << 20}) {
    const Tensor tensor(DType::kFloat32, {count});
    EXPECT_TRUE(
        std::all_of(tensor.as<float>(), tensor.as<float>() + count, [](float x) { return std::isnan(x); }));
  }
  flags().init_allocated_mem.set(false);
}

TEST(Memory, OnlyWhatOneRunAloneNeededIsExcessive) {
  const Buffer buffer(int64_t{100} << 20);
  RecentNeeds needs;
  needs.record(buffer.size());
  needs.record(1000);
  EXPECT_TRUE(needs.is_excessive(buffer));
  needs.record(buffer.size() * 2 / 3);
  EXPECT_FALSE(needs.is_excessive(buffer));
}

}  // namespace
}  // namespace sampan
