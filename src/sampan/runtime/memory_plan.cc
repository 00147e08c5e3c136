#include "sampan/runtime/memory_plan.h"

#include <algorithm>
#include <numeric>

#include "sampan/base/integers.h"
#include "sampan/base/memory.h"

namespace sampan {

int64_t MemoryPlanner::place(std::span<Block> blocks) {
  const auto goes_before = [&](int a, int b) {
    return blocks[a].size != blocks[b].size ? blocks[a].size > blocks[b].size : a < b;
  };

  larger_neighbours_.resize(blocks.size());
  std::vector<int>& live = order_;
  live.clear();
  for (int block = 0; block < std::ssize(blocks); ++block) {
    larger_neighbours_[block].clear();
    if (blocks[block].size == 0) continue;
    std::erase_if(live, [&](int other) { return blocks[other].last_use < blocks[block].first_use; });
    for (const int other : live) {
      const auto [earlier, later] = std::minmax(block, other, goes_before);
      larger_neighbours_[later].push_back(earlier);
    }
    live.push_back(block);
  }

  order_.resize(blocks.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, goes_before);
  int64_t arena = 0;
  for (const int block : order_) {
    std::vector<int>& placed = larger_neighbours_[block];
    std::ranges::sort(placed, {}, [&](int other) { return blocks[other].offset; });
    int64_t offset = 0;
    for (const int other : placed) {
      if (offset + blocks[block].size <= blocks[other].offset) break;
      offset = std::max(offset, round_up(blocks[other].offset + blocks[other].size, kAlignment));
    }
    blocks[block].offset = offset;
    arena = std::max(arena, round_up(offset + blocks[block].size, kAlignment));
  }
  return arena;
}

}  // namespace sampan
