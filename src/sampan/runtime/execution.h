// Runs a plan. An execution has the state of one run at a time, and keeps its memory for the next.
#pragma once

#include "sampan/runtime/plan.h"
#include "sampan/runtime/segment_run.h"

namespace sampan {

class Execution {
 public:
  // `plan` must outlive this. Its inputs and outputs are tensors, not arrays.
  explicit Execution(const Plan& plan);
  ~Execution();

  // Prepares as much as the shapes of `inputs` decide, and is free when they are the last ones. Throws,
  // naming the operator, if the graph cannot take them.
  void bind(std::span<const Tensor> inputs);
  // The shape that an input must have. It differs from the bound one where two inputs share a symbol.
  std::span<const int64_t> input_shape(int index) const;

  // `inputs` have the plan's dtypes and ranks. The results share their elements with nothing. Fills
  // `profile`, if there is one.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::vector<StepProfile>* profile = nullptr);

  // Frees the memory that recent runs show to be excessive.
  void shrink();

 private:
  class Frame;

  const Plan& plan_;
  RunContext context_;
  RecentNeeds arena_needs_;
  std::unique_ptr<Frame> frame_;
};

// The outputs of a graph without inputs or symbols.
std::vector<Tensor> evaluate(const Graph& graph, const KernelRegistry& kernels);

}  // namespace sampan
