// A graph made ready to run at any shape: its kernels in order, and its sizes as a tape. A plan is
// immutable and does not need the graph afterwards. All that a run changes is in its Execution.
#pragma once

#include "sampan/ir/graph.h"
#include "sampan/ir/tape.h"
#include "sampan/runtime/kernel.h"

namespace sampan {

struct Plan {
  Plan(const Graph& graph, const PlanOptions& options);

  // Memory that holds one value, and any reshapes of it.
  struct Storage {
    enum class Kind : uint8_t { kInput, kConstant, kOutput, kTemporary };
    Kind kind = Kind::kTemporary;
    int index = 0;  // Among the plan's inputs, constants or outputs.
    int slot = 0;   // The value that it was made for.
    int first_step = -1;
    int last_step = -1;
  };

  struct Slot {
    DType dtype;
    std::vector<int> shape;  // On the tape.
    int storage;
  };

  struct Step {
    std::unique_ptr<Kernel> kernel;
    std::vector<int> inputs;  // Slots.
    std::vector<int> outputs;
    std::vector<int> sizes;  // On the tape.
    // Only kernels that stream it read the result, so it may live in a ring.
    bool streamed = false;
    std::string name;
    std::string_view library;
    std::shared_ptr<const Origin> origin;
    Dim flops;
  };

  struct Check {
    Guard guard;
    int left;  // On the tape.
    int right;
  };

  const Storage& storage_of(int slot) const { return storages[slots[slot].storage]; }

  int threads;
  int partitions;
  Tape tape;
  std::vector<Check> checks;
  std::vector<Tensor> constants;
  std::vector<Storage> storages;
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<int> inputs;  // Slots.
  std::vector<int> outputs;
};

}  // namespace sampan
