#include "sampan/primitives/elementwise.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/complex.h"
#include "sampan/primitives/movement.h"
#include "sampan/primitives/reduction.h"

namespace sampan {

Shape broadcast_shape(Graph& graph, Operands operands) {
  Shape shape = operands[0].shape();
  for (const Value operand : operands.subspan(1)) {
    SAMPAN_ASSERT(operand.shape().size() == shape.size());
    for (int axis = 0; axis < operand.rank(); ++axis) {
      graph.require(Relation::kBroadcasts, shape[axis], operand.size(axis),
                    "the sizes {} and {} do not broadcast");
      shape[axis] = broadcast_size(shape[axis], operand.size(axis));
    }
  }
  return shape;
}

Type Map::type(Graph& graph, Operands operands) const {
  const ScalarFunction& definition = definition_of(function);
  SAMPAN_ASSERT(std::ssize(operands) == definition.arity);
  const bool selects = definition.kind == ScalarFunction::Kind::kSelection;
  if (selects && operands[0].dtype() != DType::kBool) {
    invalid("the condition must be bool, but it is {}", name_of(operands[0].dtype()));
  }
  const DType dtype = common_dtype(operands.subspan(selects ? 1 : 0));
  if (definition.integer == nullptr) require_floating(operands[0]);
  if (definition.real == nullptr && is_floating(dtype))
    invalid("the input must be bool or an integer, but it is {}", name_of(dtype));
  require_arithmetic(dtype);
  const bool tests = definition.kind == ScalarFunction::Kind::kPredicate;
  return {tests ? DType::kBool : dtype, broadcast_shape(graph, operands)};
}

Value Map::gradient(const Backward& backward, int operand) const {
  const auto rule = definition_of(function).gradient;
  const Value unsummed = rule != nullptr ? rule(backward, operand) : Value();
  return unsummed ? sum_to(unsummed, backward.operand(operand).shape()) : Value();
}

std::optional<Shape> Map::sizes(Operands operands) const {
  const auto apply = definition_of(function).size;
  if (apply == nullptr) return std::nullopt;
  const Shape a = known_sizes(operands[0]).value_or(Shape());
  const Shape b = known_sizes(operands[1]).value_or(Shape());
  if (operands[0].shape() != operands[1].shape() && a.size() != 1 && b.size() != 1) return std::nullopt;
  Shape result;
  for (size_t i = 0; i < (a.size() == 1 ? b.size() : a.size()); ++i) {
    const Dim& left = a[i % a.size()];
    const Dim& right = b[i % b.size()];
    if (left.constant() && right.constant()) {
      result.emplace_back(definition_of(function).integer(left.offset(), right.offset(), 0));
    } else if (function != Function::kDivide || (left.never_negative() && right.never_negative())) {
      result.push_back(apply(left, right));
    } else {
      return std::nullopt;  // Division truncates, and a Dim can only floor.
    }
  }
  return result;
}

Value Cast::gradient(const Backward& backward, int operand) const {
  return cast(backward.gradient, backward.operand(operand).dtype());
}

Value scalar_like(Value like, double value) {
  return like.graph().add(Constant{Tensor::of(like.dtype(), Ints(like.rank(), 1), std::span(&value, 1))});
}

Value full_like(Value like, double value) { return broadcast_to(scalar_like(like, value), like.shape()); }

Value value_of(Graph& graph, const Dim& size, DType dtype) {
  return cast(graph.add_sizes(DType::kInt64, {}, {size}), dtype);
}

std::optional<double> scalar_value(Value value) {
  const auto* constant = value.as<Constant>();
  if (constant == nullptr || constant->tensor.count() != 1 || is_complex(value.dtype())) return std::nullopt;
  return load_element<double>(value.dtype(), constant->tensor.data(), 0);
}

Value map(Function function, std::initializer_list<Argument> arguments) {
  int rank = 0;
  Value last;
  for (const Argument& argument : arguments) {
    if (!argument.value) continue;
    rank = std::max(rank, argument.value.rank());
    last = argument.value;
  }
  std::vector<Value> operands;
  for (const Argument& argument : arguments) {
    operands.push_back(with_rank(argument.value ? argument.value : scalar_like(last, argument.number), rank));
  }
  if (is_complex(last.dtype())) return complex_map(function, operands);
  return emit(Map{function}, std::move(operands));
}

Value cast(Value x, DType to) {
  if (x.dtype() == to) return x;
  if (is_complex(x.dtype()) || is_complex(to)) return complex_cast(x, to);
  const bool was_widened = x.as<Cast>() != nullptr && x.dtype() == DType::kFloat32;
  if (was_widened && is_half(to) && x.operand(0).dtype() == to) return x.operand(0);
  return emit(Cast{to}, {x});
}

}  // namespace sampan
