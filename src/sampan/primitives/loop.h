// Loops and branches. A body is a closed graph over the same symbols: what it needs from outside is an
// operand.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// The first `carried` operands are the state, and the first of those is the condition; the others are
// captured. While the condition holds, the body maps (state, captured) to the next state. A size of the state
// that changes is a symbol of its own in the body's input, and another in the result, which is the tuple of
// the last state.
struct While {
  static constexpr std::string_view kName = "while";
  static constexpr bool kOnHost = true;
  static constexpr bool kVaries = true;  // The body may draw random numbers, or never end.
  std::shared_ptr<Graph> step;
  int carried;
  std::vector<Type> results;
  Shape finds;

  std::vector<Graph*> bodies() const { return {step.get()}; }
  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
};

// The gradients of `loop` by the operands numbered in `wanted`, as a tuple. Its operands are those of
// `loop`, then for each wanted one the gradient after the loop, which is zero for a captured one. It runs
// the loop again, keeping each state, and then goes back through them.
struct WhileGradient {
  static constexpr std::string_view kName = "while_gradient";
  static constexpr bool kOnHost = true;
  static constexpr bool kVaries = true;
  While loop;
  std::vector<int> wanted;  // All the floating-point operands.
  // Maps (state, captured, the gradients by the wanted operands after a step) to those gradients before it.
  std::shared_ptr<Graph> step_back;

  std::vector<Graph*> bodies() const { return {loop.step.get(), step_back.get()}; }
  Type type(Graph& graph, Operands operands) const;
};

// Its operands are the condition, the inputs of the first branch, and those of the second. The result is the
// tuple of the outputs of the branch that runs. A size on which the branches differ is found.
struct If {
  static constexpr std::string_view kName = "if";
  static constexpr bool kOnHost = true;
  static constexpr bool kVaries = true;
  std::shared_ptr<Graph> when_true;
  std::shared_ptr<Graph> when_false;
  std::vector<Type> results;
  Shape finds;

  std::vector<Graph*> bodies() const { return {when_true.get(), when_false.get()}; }
  Type type(Graph& graph, Operands operands) const;
};

}  // namespace sampan
