#include "sampan/runtime/execution.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/runtime/diagnostics.h"

namespace sampan {

// The state of one plan: the outermost, or a body.
class Execution::Frame final : Host {
 public:
  Frame(const Plan& plan, RunContext& context) : plan_(plan), context_(context) {
    for (const Plan::Instruction& instruction : plan.instructions) {
      State& state = states_.emplace_back();
      if (const auto* segment = std::get_if<Segment>(&instruction.work)) {
        state.segment = std::make_unique<SegmentRun>(*segment, context);
      } else {
        for (const Plan& body : std::get<HostStep>(instruction.work).bodies)
          state.bodies.push_back(std::make_unique<Frame>(body, context));
      }
    }
  }

  SegmentRun& first_segment() const { return *states_[0].segment; }

  Data begin(Data registers) {
    registers.resize(plan_.register_count);
    for (const auto& [target, tensor] : plan_.constants) registers[target] = tensor;
    find_symbols(plan_.input_findings, registers);
    run_instruction(0, registers);
    return registers;
  }

  Data finish(Data registers) {
    find_symbols(plan_.state_findings, registers);
    for (size_t index = 1; index < states_.size(); ++index) run_instruction(index, registers);
    return read(plan_.outputs, registers);
  }

  void shrink() const {
    for (const State& state : states_) {
      if (state.segment) state.segment->shrink();
      for (const auto& body : state.bodies) body->shrink();
    }
  }

 private:
  // For one instruction.
  struct State {
    std::unique_ptr<SegmentRun> segment;
    std::vector<std::unique_ptr<Frame>> bodies;
  };

  int threads() const override { return plan_.threads; }
  void set_symbol(int index, int64_t value) override { context_.symbols[index] = value; }
  Data begin_body(int index, Data inputs) override {
    return states_[current_].bodies[index]->begin(std::move(inputs));
  }
  Data finish_body(int index, Data registers) override {
    return states_[current_].bodies[index]->finish(std::move(registers));
  }

  void run_instruction(size_t index, Data& registers) {
    current_ = index;
    const Plan::Instruction& instruction = plan_.instructions[index];
    const auto outputs = registers.begin() + instruction.first_output;
    if (SegmentRun* segment = states_[index].segment.get()) {
      std::vector<Tensor> inputs;
      inputs.reserve(instruction.inputs.size());
      for (const Plan::Operand& input : instruction.inputs)
        inputs.push_back(std::get<Tensor>(read(input, registers)));
      std::ranges::move(segment->run(inputs), outputs);
    } else {
      std::ranges::move(run_step(std::get<HostStep>(instruction.work), read(instruction.inputs, registers)),
                        outputs);
      find_symbols(instruction.findings, registers);
    }
  }

  static Datum read(const Plan::Operand& operand, Data& registers) {
    if (operand.is_last_use) return std::move(registers[operand.source]);
    return registers[operand.source];
  }

  static Data read(std::span<const Plan::Operand> operands, Data& registers) {
    Data data;
    data.reserve(operands.size());
    for (const Plan::Operand& operand : operands) data.push_back(read(operand, registers));
    return data;
  }

  void find_symbols(std::span<const Plan::Finding> findings, const Data& registers) {
    for (const auto& [source, axis, symbol] : findings)
      set_symbol(symbol, std::get<Tensor>(registers[source]).shape()[axis]);
  }

  Data run_step(const HostStep& step, Data operands) {
    Profiler* const profiler = context_.profiler;
    // Less what the bodies' steps add meanwhile.
    const auto own_clock = [&] { return profiler != nullptr ? Profiler::now() - profiler->seconds() : 0; };
    const double start = own_clock();
    Data results;
    try {
      results = step.function(std::move(operands), *this);
      check(results, step.results);
    } catch (const Error& error) {
      if (!step.origin || !step.bodies.empty()) throw;  // A body's own steps are to blame.
      throw step.origin->blame(error, [&](const Dim& size) {
        return std::to_string(evaluate(size, context_.symbols).value_or(-1));
      });
    }
    if (profiler != nullptr) {
      const Tensor* first = std::get_if<Tensor>(results.data());
      profiler->add(&step, {.kernel = step.name,
                            .library = "host",
                            .source = step.origin ? step.origin->label : "",
                            .shape = first != nullptr ? first->shape() : Ints(),
                            .duration = own_clock() - start});
    }
    return results;
  }

  // Kernels trust dtypes and ranks. Each segment checks the sizes of its inputs.
  static void check(const Data& results, std::span<const Type> types) {
    SAMPAN_ASSERT(results.size() == types.size());
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i].is_array) continue;
      const auto& tensor = std::get<Tensor>(results[i]);
      if (tensor.dtype() != types[i].dtype || tensor.shape().size() != types[i].shape.size()) {
        invalid("a result is {} {}, where {} of rank {} is needed", name_of(tensor.dtype()),
                to_string(tensor.shape()), name_of(types[i].dtype), types[i].shape.size());
      }
    }
  }

  const Plan& plan_;
  RunContext& context_;
  std::vector<State> states_;
  size_t current_ = 0;
};

Execution::Execution(const Plan& plan)
    : plan_(plan),
      context_{.symbols = Ints(plan.symbol_count)},
      frame_(std::make_unique<Frame>(plan, context_)) {}

Execution::~Execution() = default;

void Execution::bind(std::span<const Tensor> inputs) {
  for (const auto& [source, axis, symbol] : plan_.input_findings)
    context_.symbols[symbol] = inputs[source].shape()[axis];
  frame_->first_segment().bind();
}

std::span<const int64_t> Execution::input_shape(int index) const {
  return frame_->first_segment().input_shape(index);
}

std::vector<Tensor> Execution::run(std::span<const Tensor> inputs, std::vector<StepProfile>* profile) {
  const bool prints = flags().benchmark.enabled() && !inputs.empty();  // Not while constants are folded.
  Profiler profiler;
  context_.profiler = profile != nullptr || prints ? &profiler : nullptr;
  context_.arena_need = 0;

  std::vector<Tensor> results;
  for (Datum& output : frame_->finish(frame_->begin(Data(inputs.begin(), inputs.end())))) {
    const Tensor tensor = std::get<Tensor>(std::move(output));
    if (!tensor.is_shared()) {
      results.push_back(tensor);
      continue;
    }
    std::copy_n(tensor.data(), tensor.bytes(), results.emplace_back(tensor.dtype(), tensor.shape()).data());
  }

  arena_needs_.record(context_.arena_need);
  if (flags().use_system_allocator.enabled()) context_.arena = Buffer();
  std::vector<StepProfile> steps = std::move(profiler).rows();
  if (prints) print_times(steps);
  if (profile != nullptr) *profile = std::move(steps);
  return results;
}

void Execution::shrink() {
  if (arena_needs_.is_excessive(context_.arena)) context_.arena = Buffer();
  frame_->shrink();
}

std::vector<Tensor> evaluate(const Graph& graph, const KernelRegistry& kernels) {
  const Plan plan(graph, {kernels});
  return Execution(plan).run({});
}

}  // namespace sampan
