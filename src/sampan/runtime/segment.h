// A part of a graph whose sizes are all known before it starts: its kernels in order, and its sizes as a
// tape. Most models are one segment. It is immutable; all that a run changes is in its SegmentRun.
#pragma once

#include "sampan/ir/graph.h"
#include "sampan/ir/tape.h"
#include "sampan/runtime/kernel.h"

namespace sampan {

struct Segment {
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

// Chooses the kernel for a node of a segment. Null for one that only names memory which exists already.
std::shared_ptr<Segment::Step> make_step(Value value, const PlanOptions& options);

// The nodes of a graph that make up one segment.
struct SegmentNodes {
  std::vector<Value> inputs;  // All operands from outside, but for constants.
  std::vector<Value> inside;  // Operands before their users.
  std::vector<Value> outputs;
  std::vector<Guard> guards;
};

// Takes the steps of `nodes.inside` out of `steps`.
Segment make_segment(const SegmentNodes& nodes, ValueMap<std::shared_ptr<Segment::Step>>& steps,
                     const PlanOptions& options);

}  // namespace sampan
