// A graph made ready to run at any shape. It is a list of instructions over registers, each of them a segment
// of kernels or a host step: a loop, a branch, or a function whose results have sizes that depend on data.
// A plan is immutable and does not need the graph afterwards. All that a run changes is in its Execution.
#pragma once

#include <variant>

#include "sampan/runtime/segment.h"

namespace sampan {

// What a register holds: a tensor, or a tensor array, in which an element that was never written is
// undefined.
using Datum = std::variant<Tensor, std::vector<Tensor>>;
using Data = std::vector<Datum>;

struct Plan;

// What a host step may use while it runs.
class Host {
 public:
  virtual ~Host() = default;

  virtual int threads() const = 0;
  virtual void set_symbol(int index, int64_t value) = 0;
  // Runs the first segment of one of HostStep::bodies, and gives the registers, which begin with the inputs.
  virtual Data begin_body(int index, Data inputs) = 0;
  // Runs the rest. For a loop that may be done many times from one beginning, each with another state.
  virtual Data finish_body(int index, Data registers) = 0;

  Data run_body(int index, Data inputs) { return finish_body(index, begin_body(index, std::move(inputs))); }
};

struct HostStep {
  // An operand that nothing else needs is the function's own, so an array can grow in place.
  std::function<Data(Data operands, Host& host)> function;
  std::vector<Plan> bodies;
  std::vector<Type> results;
  std::string name;
  std::shared_ptr<const Origin> origin;
};

// For a node whose primitive is `on_host`.
HostStep make_host_step(Value value, const PlanOptions& options);

// What differs between the turns of a loop. All that does not depend on it goes into the first segment.
struct LoopState {
  int inputs = 0;  // How many of the first inputs.
  Shape symbols;
};

struct Plan {
  Plan(const Graph& graph, const PlanOptions& options, const LoopState& state = {});

  // A symbol takes its value from a size of the tensor in a register.
  struct Finding {
    int source;
    int axis;
    int symbol;
  };
  struct Operand {
    int source;
    bool is_last_use = false;
  };
  struct Instruction {
    std::variant<Segment, HostStep> work;
    std::vector<Operand> inputs;
    int first_output = 0;  // The others follow it.
    std::vector<Finding> findings;
  };

  int threads;
  int symbol_count;
  std::vector<int> symbols;  // Those that it reads, at any depth.
  // The inputs come in the first registers.
  int register_count = 0;
  std::vector<Finding> input_findings;
  std::vector<Finding> state_findings;
  std::vector<std::pair<int, Tensor>> constants;
  // The first is a segment that takes every input that is a tensor, but for a loop's state.
  std::vector<Instruction> instructions;
  std::vector<Operand> outputs;
};

}  // namespace sampan
