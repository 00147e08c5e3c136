// Loops. Their bodies are plans of their own, on whichever kernels the outer plan has.
#include <algorithm>

#include "sampan/backends/reference/support.h"
#include "sampan/primitives/loop.h"
#include "sampan/runtime/execution.h"

namespace sampan::reference {
namespace {

using Tensors = std::vector<Tensor>;

Tensors borrow(std::span<const View> views) {
  Tensors tensors;
  for (const View& view : views) {
    tensors.emplace_back(view.dtype, Ints(view.shape.begin(), view.shape.end()),
                         std::shared_ptr<std::byte>(std::shared_ptr<void>(), view.data));
  }
  return tensors;
}

void copy_out(const Tensors& tensors, const Args& args) {
  for (size_t i = 0; i < args.outputs.size(); ++i)
    std::copy_n(tensors[i].data(), tensors[i].bytes(), args.outputs[i].data);
}

// Advances `operands` to the last state. Keeps the operands of each step in `history`, if there is one.
void iterate(const Plan& step, const Args& args, Tensors& operands, std::vector<Tensors>* history) {
  Execution execution(step);
  while (*operands[0].data() != std::byte{0}) {
    if (history != nullptr) history->push_back(operands);
    execution.bind(args.symbols);
    std::ranges::move(execution.run(operands), operands.begin());
  }
}

void run_gradient(const Plan& step, const Plan& step_back, const Args& args) {
  Tensors operands = borrow(args.inputs.first(step.inputs.size()));
  Tensors gradients = borrow(args.inputs.subspan(step.inputs.size()));
  std::vector<Tensors> history;
  iterate(step, args, operands, &history);

  Execution execution(step_back);
  for (; !history.empty(); history.pop_back()) {
    std::ranges::move(gradients, std::back_inserter(history.back()));
    execution.bind(args.symbols);
    gradients = execution.run(history.back());
  }
  copy_out(gradients, args);
}

}  // namespace

void add_loops(KernelRegistry& registry) {
  registry.add<While>(kLibrary, [](const While& loop, Value, const PlanOptions& options) {
    return all_at_once([step = std::make_shared<Plan>(*loop.step, options)](const Args& args) {
      Tensors operands = borrow(args.inputs);
      iterate(*step, args, operands, nullptr);
      copy_out(operands, args);
    });
  });
  registry.add<WhileGradient>(kLibrary, [](const WhileGradient& gradient, Value, const PlanOptions& options) {
    return all_at_once([step = std::make_shared<Plan>(*gradient.loop.step, options),
                        step_back = std::make_shared<Plan>(*gradient.step_back, options)](const Args& args) {
      run_gradient(*step, *step_back, args);
    });
  });
}

}  // namespace sampan::reference
