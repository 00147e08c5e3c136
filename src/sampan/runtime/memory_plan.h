#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sampan {

// Places blocks in one arena so that no two that live at the same time overlap. The largest go first, each
// into the lowest gap that holds it, which comes within a few percent of the peak of the live bytes.
class MemoryPlanner {
 public:
  struct Block {
    int64_t size;
    int first_use;  // Blocks are given in this order.
    int last_use;
    int64_t offset = 0;
  };

  // Sets the offsets, each a multiple of kAlignment, and returns the size of the arena.
  int64_t place(std::span<Block> blocks);

 private:
  // Kept between calls, so that a new shape allocates nothing.
  std::vector<std::vector<int>> larger_neighbours_;
  std::vector<int> order_;
};

}  // namespace sampan
