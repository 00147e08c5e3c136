#include "sampan/primitives/loop.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/differentiate.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/random.h"

namespace sampan {
namespace {

bool draws_random_numbers(const Graph& graph) {
  return std::ranges::any_of(graph.sorted(), [](Value value) {
    const auto* random = value.as<Random>();
    const auto draws = [](const Graph* body) { return draws_random_numbers(*body); };
    return (random != nullptr && random->seed == 0) ||
           std::ranges::any_of(value.primitive()->bodies(), draws);
  });
}

void check_condition(Graph& graph, Value condition) {
  if (condition.dtype() != DType::kBool || condition.type().is_array)
    invalid("the condition must be bool, but it is {}", to_string(condition.type()));
  graph.require(Relation::kEqual, product(condition.shape()), 1, "the condition has {} elements, not {}");
}

std::shared_ptr<Graph> step_back_of(const While& loop, const std::vector<int>& wanted) {
  if (draws_random_numbers(*loop.step))
    unimplemented("a loop that draws unseeded random numbers has no gradient");
  std::shared_ptr<Graph> back = loop.step->make_body();
  for (const Value input : loop.step->inputs()) back->add_input(input.type());
  const std::vector<Value> inputs = back->inputs();
  const std::vector<Value> next_state = inline_graph(*loop.step, *back, inputs);

  // A captured value is as a state that each step passes on unchanged, which sums its gradients.
  std::vector<Value> before;
  std::vector<Value> after;
  std::vector<Value> seeds;
  for (const int index : wanted) {
    before.push_back(inputs[index]);
    after.push_back(index < loop.carried ? next_state[index] : inputs[index]);
    seeds.push_back(back->add_input(after.back().type()));
  }
  for (const Value gradient : differentiate(after, seeds, before)) back->add_output(gradient);
  return back;
}

}  // namespace

Type While::type(Graph& graph, Operands operands) const {
  SAMPAN_ASSERT(step->inputs().size() == operands.size() && std::ssize(step->outputs()) == carried);
  check_condition(graph, operands[0]);
  return {.elements = results};
}

Type If::type(Graph& graph, Operands operands) const {
  SAMPAN_ASSERT(1 + when_true->inputs().size() + when_false->inputs().size() == operands.size());
  check_condition(graph, operands[0]);
  return {.elements = results};
}

Value While::gradient(const Backward& backward, int operand) const {
  if (!backward.shared) {
    std::vector<Value> operands = backward.result.operands();
    std::vector<int> wanted;
    for (int index = 0; index < std::ssize(backward.result.operands()); ++index) {
      if (operands[index].type().is_array) unimplemented("a loop over a tensor array has no gradient");
      if (!is_floating(operands[index].dtype())) continue;
      wanted.push_back(index);
      const Value known = index < carried ? backward.element_gradients[index] : Value();
      const Value last = index < carried ? emit(Result{index}, {backward.result}) : operands[index];
      operands.push_back(known ? known : full_like(last, 0));
    }
    backward.shared = emit(WhileGradient{*this, wanted, step_back_of(*this, wanted)}, std::move(operands));
  }
  const std::vector<int>& wanted = backward.shared.as<WhileGradient>()->wanted;
  return emit(Result{static_cast<int>(std::ranges::find(wanted, operand) - wanted.begin())},
              {backward.shared});
}

Type WhileGradient::type(Graph& /*graph*/, Operands operands) const {
  Type tuple;
  for (const int index : wanted) tuple.elements.push_back(operands[index].type());
  return tuple;
}

}  // namespace sampan
