#include "sampan/ops/numerics.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/matmul.h"

namespace sampan::numerics {
namespace {

// Lines the first axis of `smaller` up with `axis` of a tensor of `rank`. Trailing 1s may hang over.
Value aligned(Value smaller, int rank, int64_t axis) {
  if (axis == -1) return smaller;
  if (axis < 0 || axis > rank) invalid("axis {} is out of range for rank {}", axis, rank);
  Shape shape(axis, 1);
  shape.insert(shape.end(), smaller.shape().begin(), smaller.shape().end());
  shape.resize(rank, 1);
  return reshape(smaller, std::move(shape));
}

}  // namespace

OpSchema& unary(OpRegistry& ops, std::string_view type, std::string_view pir_name, UnaryFormula formula) {
  OpSchema& schema = ops.define(type).in("X").out("Out").lower(
      [formula = std::move(formula)](Lowering& op) { op.out("Out", formula(op.in("X"), op)); });
  return pir_name.empty() ? schema : schema.pir(pir_name);
}

BinaryFormula applying(Function function) {
  return [function](Value x, Value y) { return map(function, {x, y}); };
}

std::pair<Value, Value> aligned_operands(const Lowering& op) {
  Value x = op.in("X");
  Value y = op.in("Y");
  if (x.rank() < y.rank()) x = aligned(x, y.rank(), op.integer("axis"));
  if (y.rank() < x.rank()) y = aligned(y, x.rank(), op.integer("axis"));
  return {x, y};
}

OpSchema& elementwise(OpRegistry& ops, std::string_view type, std::string_view pir_name,
                      BinaryFormula formula) {
  return ops.define(type)
      .in("X")
      .in("Y")
      .out("Out")
      .attr("axis", -1)
      .promotes({"X", "Y"})
      .pir(pir_name)
      .pir_lacks({"axis"})
      .lower([formula = std::move(formula)](Lowering& op) {
        const auto [x, y] = aligned_operands(op);
        op.out("Out", formula(x, y));
      });
}

// One test decides both terms, so that the gradient is right at 0 too.
Value log_1p_exp(Value x) {
  const Value is_positive = less(0, x);
  return select(is_positive, x, 0) + log_1p(exp(select(is_positive, -x, x)));
}

Value softplus(Value x, double beta, double threshold) {
  const Value scaled = x * beta;
  return select(less(threshold, scaled), x, log_1p_exp(scaled) / beta);
}

Value power(Value base, Argument exponent) {
  if (is_floating(base.dtype()) && (!exponent.value || exponent.value.rank() <= base.rank())) {
    const std::optional<double> known = exponent.value ? scalar_value(exponent.value) : exponent.number;
    if (known == 0.5) return sqrt(base);
    if (known == -0.5) return 1 / sqrt(base);
    if (known == -1) return 1 / base;
  }
  return map(Function::kPower, {base, exponent});
}

Value general_product(Value x, bool transpose_x, Value y, bool transpose_y) {
  if (x.rank() == 0 || y.rank() == 0) invalid("a 0-D tensor has no matrix product");
  const Value left = x.rank() == 1 ? reshape(x, {1, x.size(0)}) : transpose_x ? transpose_matrices(x) : x;
  const Value right = y.rank() == 1 ? reshape(y, {y.size(0), 1}) : transpose_y ? transpose_matrices(y) : y;
  const Value result = matmul(left, right);
  Shape shape = result.shape();
  if (x.rank() == 1) shape.erase(shape.end() - 2);
  if (y.rank() == 1) shape.pop_back();
  return reshape(result, std::move(shape));
}

Value positions_along(Value x, int axis) {
  Shape shape(x.rank(), 1);
  shape[axis] = x.size(axis);
  return reshape(iota(x.graph(), x.size(axis)), std::move(shape));
}

Value diagonal_along(Value x, int kept, int other, int64_t offset) {
  const Value on_it =
      equal(positions_along(x, kept) + static_cast<double>(offset), positions_along(x, other));
  return reduce(Reduction::kSum, select(on_it, x, 0), {other});
}

Value reduce_whole(Reduction reduction, Value x) {
  return reshape(reduce(reduction, x, identity_permutation(x.rank())), {});
}

OpSchema& over_axes(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("X")
      .out("Out")
      .attr("dim", Ints{0})
      .or_operand("AxisTensor")
      .or_operand("AxisTensorList", Arity::kList)
      .attr("keep_dim", false)
      .attr("reduce_all", false);
}

ReducedAxes::ReducedAxes(Value x, const Ints& axes, bool keeps) : keeps_(keeps) {
  for (const int64_t axis : axes) axes_.push_back(checked_axis(axis, std::max(x.rank(), 1)));
  if (axes.empty() || x.rank() == 0) axes_ = identity_permutation(x.rank());
}

ReducedAxes::ReducedAxes(const Lowering& op, std::string_view axes, std::string_view keeps)
    : ReducedAxes(op.in("X"), op.flag("reduce_all") ? Ints() : op.integers(axes), op.flag(keeps)) {}

}  // namespace sampan::numerics
