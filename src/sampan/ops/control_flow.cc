// Operators that run a block, and those that mark the ends of a program.
#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/loop.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// `next` with the type that the variable had when the loop began.
Value next_state(std::string_view name, Value next, const Type& type) {
  const auto is_scalar = [](const Shape& shape) { return product(shape) == 1; };
  if (next.dtype() != type.dtype ||
      (next.shape().size() != type.shape.size() && !(is_scalar(next.shape()) && is_scalar(type.shape)))) {
    unimplemented("the loop changes '{}' from {} to {}", name, to_string(type), to_string(next.type()));
  }
  for (size_t axis = 0; axis < std::min(next.shape().size(), type.shape.size()); ++axis) {
    next.graph().require(Relation::kEqual, type.shape[axis], next.shape()[axis],
                         "a loop that changes a variable's size, here from {} to {}, is not supported");
  }
  return reshape(next, type.shape);
}

// The state is the condition and each outer variable that the block writes.
void lower_while(Lowering& op) {
  const std::shared_ptr<Graph> step = op.graph().make_body();
  const std::shared_ptr<const Origin> origin = op.graph().origin();
  BlockScope body(op.scope(), op.integer("sub_block"), *step);

  std::vector<std::string_view> state = body.outer_writes();
  std::erase(state, op.variable("Condition"));
  state.insert(state.begin(), op.variable("Condition"));

  std::vector<Value> operands;
  for (const std::string_view name : state) {
    operands.push_back(op.scope().read(name));
    body.write(name, step->add_input(operands.back().type()));
  }
  body.lower_operators();
  step->set_origin(origin);
  for (size_t i = 0; i < state.size(); ++i)
    step->add_output(next_state(state[i], body.read(state[i]), operands[i].type()));
  std::vector<Type> types;
  for (const Value operand : operands) types.push_back(operand.type());
  std::ranges::copy(body.captures(), std::back_inserter(operands));

  const std::vector<Value> last =
      results_of(emit(While{step, static_cast<int>(state.size()), types}, std::move(operands)));
  for (size_t i = 0; i < state.size(); ++i) op.scope().write(state[i], last[i]);
}

}  // namespace

void define_control_flow(OpRegistry& ops) {
  ops.define("while")
      .in("Condition")
      .in("X", Arity::kList)
      .out("Out", Arity::kList)
      .required("sub_block", AttrType::kBlock)
      .lower(lower_while);

  // Whoever lowers a program provides its feeds and collects its fetches.
  for (const char* type : {"feed", "fetch"})
    ops.define(type).in("X").out("Out").attr("col", 0).lower([](Lowering&) {});
}

}  // namespace sampan
