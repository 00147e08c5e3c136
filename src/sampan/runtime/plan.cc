#include "sampan/runtime/plan.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/primitives/loop.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

using Kind = Plan::Storage::Kind;

// Rounding depends on how work is cut, but not on who does it.
constexpr int kFixedPartitions = 16;

// The other nodes only name memory that exists already.
bool needs_kernel(Value value) {
  return value.as<Input>() == nullptr && value.as<Constant>() == nullptr && value.as<Reshape>() == nullptr &&
         value.as<Result>() == nullptr;
}

class Planner {
 public:
  Planner(Plan& plan, const Graph& graph) : plan_(plan), graph_(graph), step_of_(graph), slot_of_(graph) {}

  void run(const PlanOptions& options) {
    for (const Guard& guard : graph_.guards()) {
      plan_.checks.push_back({guard, plan_.tape.slot_of(guard.left), plan_.tape.slot_of(guard.right)});
    }
    for (const Value input : graph_.inputs()) {
      slot_of_[input] = add_stored(input.type(), Kind::kInput, plan_.inputs.size());
      plan_.inputs.push_back(slot_of_[input]);
    }
    std::vector<Value> order = graph_.sorted();
    for (const Value value : order) {
      if (needs_kernel(value)) step_of_[value] = make_step(value, options);
    }
    gather_streams(order);
    for (const Value value : order) place(value);
    for (const Value output : graph_.outputs()) add_output(slot_of_[output]);
  }

 private:
  std::shared_ptr<Plan::Step> make_step(Value value, const PlanOptions& options) {
    auto step = std::make_shared<Plan::Step>(Plan::Step{.origin = value.origin()});
    try {
      KernelRegistry::Choice choice = options.kernels.choose(value, options);
      step->kernel = std::move(choice.kernel);
      step->library = choice.library;
      step->flops = value.primitive()->flops(value);
    } catch (const Error& error) {
      throw value.origin() ? error.within(value.origin()->label) : error;
    }
    step->name = step->kernel->name();
    if (step->name.empty()) step->name = value.primitive()->name();
    step->sizes = on_tape(step->kernel->sizes());
    return step;
  }

  bool streams(Value user, Value operand) const {
    if (!step_of_[user]) return false;
    for (int index = 0; index < std::ssize(user.operands()); ++index) {
      if (user.operand(index) == operand && !step_of_[user]->kernel->streams_input(index)) return false;
    }
    return true;
  }

  // Moves each step whose result can be streamed down to the step where the stream ends, so that bind
  // finds whole streams among consecutive steps.
  void gather_streams(std::vector<Value>& order) {
    ValueMap<int64_t> position_of(graph_);
    ValueMap<int64_t> stream_end(graph_);
    for (int64_t position = std::ssize(order) - 1; position >= 0; --position) {
      const Value value = order[position];
      const std::vector<Value>& users = value.users();
      const bool streamed = step_of_[value] && step_of_[value]->kernel->streams_output() &&
                            std::ssize(users) == value.use_count() &&
                            std::ranges::all_of(users, [&](Value user) {
                              return streams(user, value) && stream_end[user] == stream_end[users[0]];
                            });
      position_of[value] = position;
      stream_end[value] = streamed ? stream_end[users[0]] : position;
      if (streamed) step_of_[value]->streamed = true;
    }
    std::ranges::sort(order, {},
                      [&](Value value) { return std::pair(stream_end[value], position_of[value]); });
  }

  void place(Value value) {
    if (const auto* constant = value.as<Constant>()) {
      slot_of_[value] = add_stored(value.type(), Kind::kConstant, plan_.constants.size());
      plan_.constants.push_back(constant->tensor);
    } else if (value.as<Reshape>() != nullptr) {
      slot_of_[value] = add_slot(value.type(), plan_.slots[slot_of_[value.operand(0)]].storage);
    } else if (const auto* result = value.as<Result>()) {
      slot_of_[value] = slot_of_[value.operand(0)] + result->index;
    } else if (step_of_[value]) {
      append_step(value);
    }
  }

  void append_step(Value value) {
    const int position = static_cast<int>(plan_.steps.size());
    Plan::Step& step = plan_.steps.emplace_back(std::move(*step_of_[value]));
    for (const Value operand : value.operands()) {
      step.inputs.push_back(slot_of_[operand]);
      plan_.storages[plan_.slots[slot_of_[operand]].storage].last_step = position;
    }
    const Type& type = value.type();
    for (const Type& element : type.elements.empty() ? std::vector{type} : type.elements) {
      step.outputs.push_back(add_stored(element, Kind::kTemporary, 0));
      plan_.storages.back().first_step = plan_.storages.back().last_step = position;
    }
    slot_of_[value] = step.outputs[0];
  }

  // A step writes straight into the caller's result where it can; other results are copied at the end.
  void add_output(int slot) {
    Plan::Storage& storage = plan_.storages[plan_.slots[slot].storage];
    if (storage.kind == Kind::kTemporary) {
      storage.kind = Kind::kOutput;
      storage.index = static_cast<int>(plan_.outputs.size());
    }
    plan_.outputs.push_back(slot);
  }

  std::vector<int> on_tape(const Shape& sizes) {
    std::vector<int> slots;
    for (const Dim& size : sizes) slots.push_back(plan_.tape.slot_of(size));
    return slots;
  }

  int add_slot(const Type& type, int storage) {
    plan_.slots.push_back({type.dtype, on_tape(type.shape), storage});
    return static_cast<int>(plan_.slots.size()) - 1;
  }

  int add_stored(const Type& type, Kind kind, size_t index) {
    const int slot = add_slot(type, static_cast<int>(plan_.storages.size()));
    plan_.storages.push_back({kind, static_cast<int>(index), slot});
    return slot;
  }

  Plan& plan_;
  const Graph& graph_;
  ValueMap<std::shared_ptr<Plan::Step>> step_of_;
  ValueMap<int> slot_of_;  // The first of them, for a tuple.
};

}  // namespace

Plan::Plan(const Graph& graph, const PlanOptions& options)
    : threads(options.threads),
      partitions(flags().cpu_deterministic.enabled() ? kFixedPartitions : options.partitions) {
  Planner(*this, graph).run(options);
}

}  // namespace sampan
