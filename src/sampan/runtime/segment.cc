#include "sampan/runtime/segment.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

using Kind = Segment::Storage::Kind;

// Rounding depends on how work is cut, but not on who does it.
constexpr int kFixedPartitions = 16;

using Steps = ValueMap<std::shared_ptr<Segment::Step>>;

class Placer {
 public:
  explicit Placer(Steps& steps) : step_of_(steps) {}

  Segment place_all(const SegmentNodes& nodes) && {
    for (const Guard& guard : nodes.guards)
      segment_.checks.push_back(
          {guard, segment_.tape.slot_of(guard.left), segment_.tape.slot_of(guard.right)});
    for (const Value input : nodes.inputs) {
      slots_[input.id()] = add_stored(input.type(), Kind::kInput, segment_.inputs.size());
      segment_.inputs.push_back(slot_of(input));
    }
    for (const Value value : gather_streams(nodes.inside)) place(value);
    for (const Value output : nodes.outputs) add_output(slot_of(output));
    return std::move(segment_);
  }

 private:
  bool streams(Value user, Value operand) const {
    if (!step_of_[user]) return false;
    for (int index = 0; index < std::ssize(user.operands()); ++index) {
      if (user.operand(index) == operand && !step_of_[user]->kernel->streams_input(index)) return false;
    }
    return true;
  }

  // Moves each step whose result can be streamed down to the step where the stream ends, so that bind
  // finds whole streams among consecutive steps.
  std::vector<Value> gather_streams(std::vector<Value> order) {
    std::unordered_map<int, std::pair<int64_t, int64_t>>
        places;  // By id: the stream's end, and the node's own.
    for (int64_t position = std::ssize(order) - 1; position >= 0; --position) {
      const Value value = order[position];
      const std::vector<Value>& users = value.users();
      const auto stream_end = [&](Value user) { return places.at(user.id()).first; };
      const bool streamed = step_of_[value] && step_of_[value]->kernel->streams_output() &&
                            std::ssize(users) == value.use_count() &&
                            std::ranges::all_of(users, [&](Value user) {
                              return places.contains(user.id()) && streams(user, value) &&
                                     stream_end(user) == stream_end(users[0]);
                            });
      places[value.id()] = {streamed ? stream_end(users[0]) : position, position};
      if (streamed) step_of_[value]->streamed = true;
    }
    std::ranges::sort(order, {}, [&](Value value) { return places.at(value.id()); });
    return order;
  }

  // The first of them, for a tuple.
  int slot_of(Value value) {
    if (const auto* constant = value.as<Constant>(); constant != nullptr && !slots_.contains(value.id())) {
      slots_[value.id()] = add_stored(value.type(), Kind::kConstant, segment_.constants.size());
      segment_.constants.push_back(constant->tensor);
    }
    return slots_.at(value.id());
  }

  void place(Value value) {
    if (value.as<Reshape>() != nullptr) {
      const int source = slot_of(value.operand(0));
      slots_[value.id()] = add_slot(value.type(), segment_.slots[source].storage);
    } else if (const auto* result = value.as<Result>()) {
      slots_[value.id()] = slot_of(value.operand(0)) + result->index;
    } else {
      append_step(value);
    }
  }

  void append_step(Value value) {
    const int position = static_cast<int>(segment_.steps.size());
    Segment::Step& step = segment_.steps.emplace_back(std::move(*step_of_[value]));
    step.sizes = on_tape(step.kernel->sizes());
    for (const Value operand : value.operands()) {
      step.inputs.push_back(slot_of(operand));
      segment_.storages[segment_.slots[step.inputs.back()].storage].last_step = position;
    }
    const Type& type = value.type();
    for (const Type& element : type.elements.empty() ? std::vector{type} : type.elements) {
      step.outputs.push_back(add_stored(element, Kind::kTemporary, 0));
      segment_.storages.back().first_step = segment_.storages.back().last_step = position;
    }
    slots_[value.id()] = step.outputs[0];
  }

  // A step writes straight into the tensor that the segment gives.
  void add_output(int slot) {
    Segment::Storage& storage = segment_.storages[segment_.slots[slot].storage];
    if (storage.kind == Kind::kTemporary) {
      storage.kind = Kind::kOutput;
      storage.index = static_cast<int>(segment_.outputs.size());
    }
    segment_.outputs.push_back(slot);
  }

  std::vector<int> on_tape(const Shape& sizes) {
    std::vector<int> slots;
    for (const Dim& size : sizes) slots.push_back(segment_.tape.slot_of(size));
    return slots;
  }

  int add_slot(const Type& type, int storage) {
    segment_.slots.push_back({type.dtype, on_tape(type.shape), storage});
    return static_cast<int>(segment_.slots.size()) - 1;
  }

  int add_stored(const Type& type, Kind kind, size_t index) {
    const int slot = add_slot(type, static_cast<int>(segment_.storages.size()));
    segment_.storages.push_back({kind, static_cast<int>(index), slot});
    return slot;
  }

  Steps& step_of_;
  Segment segment_{};
  std::unordered_map<int, int> slots_;  // By the value's id.
};

}  // namespace

std::shared_ptr<Segment::Step> make_step(Value value, const PlanOptions& options) {
  if (value.as<Reshape>() != nullptr || value.as<Result>() != nullptr) return nullptr;
  auto [kernel, library] = options.kernels.choose(value, options);
  std::string name = kernel->name();
  return std::make_shared<Segment::Step>(Segment::Step{
      .kernel = std::move(kernel),
      .name = name.empty() ? std::string(value.primitive()->name()) : std::move(name),
      .library = library,
      .origin = value.origin(),
      .flops = value.primitive()->flops(value),
  });
}

Segment make_segment(const SegmentNodes& nodes, Steps& steps, const PlanOptions& options) {
  Segment segment = Placer(steps).place_all(nodes);
  segment.threads = options.threads;
  segment.partitions = flags().cpu_deterministic.enabled() ? kFixedPartitions : options.partitions;
  return segment;
}

}  // namespace sampan
