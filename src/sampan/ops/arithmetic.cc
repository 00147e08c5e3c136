// Arithmetic, comparisons and logic between tensors.
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/movement.h"

namespace sampan {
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

enum class Order : uint8_t { kXY, kYX };

void binary(OpRegistry& ops, std::string_view type, std::string_view pir_name, Function function,
            Order order = Order::kXY) {
  ops.define(type)
      .in("X")
      .in("Y")
      .out("Out")
      .attr("axis", -1)
      .pir(pir_name)
      .pir_lacks({"axis"})
      .lower([=](Lowering& op) {
        Value x = op.in("X");
        Value y = op.in("Y");
        if (x.rank() < y.rank()) x = aligned(x, y.rank(), op.integer("axis"));
        if (y.rank() < x.rank()) y = aligned(y, x.rank(), op.integer("axis"));
        op.out("Out", order == Order::kXY ? map(function, {x, y}) : map(function, {y, x}));
      });
}

void lower_scale(Lowering& op) {
  const Value x = op.in("X");
  const Value scale = op.scalar("scale", x.dtype());
  const Value bias = op.scalar("bias", x.dtype());
  op.out("Out", op.flag("bias_after_scale") ? x * scale + bias : (x + bias) * scale);
}

void lower_clip(Lowering& op) {
  const Value x = op.in("X");
  // Paddle's Python passes the largest float for "no bound", which no integer can hold.
  const auto bound = [&](std::string_view name, std::string_view slot) {
    if (op.has(slot) || is_floating(x.dtype())) return op.scalar(name, x.dtype());
    const double limit = x.dtype() == DType::kInt64 ? 0x1p63 - 1024 : 0x1p31 - 1;
    return scalar_like(x, std::clamp(op.real(name), -limit, limit));
  };
  const Value low = bound("min", "Min");
  const Value high = bound("max", "Max");
  if (const auto min = scalar_value(low), max = scalar_value(high); min && max && *min > *max)
    invalid("'min' is {}, which is more than 'max', {}", *min, *max);
  op.out("Out", clamp(x, low, high));
}

}  // namespace

void define_arithmetic(OpRegistry& ops) {
  using enum Function;
  binary(ops, "elementwise_add", "add", kAdd);
  binary(ops, "elementwise_sub", "subtract", kSubtract);
  binary(ops, "elementwise_mul", "multiply", kMultiply);
  binary(ops, "elementwise_div", "divide", kDivide);
  binary(ops, "elementwise_floordiv", "floor_divide", kFloorDivide);
  binary(ops, "elementwise_mod", "remainder", kRemainder);
  binary(ops, "elementwise_pow", "elementwise_pow", kPower);
  binary(ops, "elementwise_max", "maximum", kMax);
  binary(ops, "elementwise_min", "minimum", kMin);
  binary(ops, "equal", "equal", kEqual);
  binary(ops, "not_equal", "not_equal", kNotEqual);
  binary(ops, "less_than", "less_than", kLess);
  binary(ops, "less_equal", "less_equal", kLessEqual);
  binary(ops, "greater_than", "greater_than", kLess, Order::kYX);
  binary(ops, "greater_equal", "greater_equal", kLessEqual, Order::kYX);
  binary(ops, "logical_and", "logical_and", kAnd);
  binary(ops, "logical_or", "logical_or", kOr);

  ops.define("logical_not").in("X").out("Out").pir("logical_not").lower([](Lowering& op) {
    op.out("Out", map(kNot, {op.in("X")}));
  });

  ops.define("where")
      .in("Condition")
      .usually(DType::kBool)
      .in("X")
      .in("Y")
      .out("Out")
      .pir("where")
      .lower([](Lowering& op) { op.out("Out", select(op.in("Condition"), op.in("X"), op.in("Y"))); });

  ops.define("sum").in("X", Arity::kList).out("Out").pir("add_n").lower([](Lowering& op) {
    const std::vector<Value> terms = op.ins("X");
    op.out("Out", std::accumulate(terms.begin() + 1, terms.end(), terms[0]));
  });

  ops.define("scale")
      .in("X")
      .out("Out")
      .attr("scale", 1.0F)
      .or_tensor("ScaleTensor")
      .attr("bias", 0.0F)
      .attr("bias_after_scale", true)
      .pir("scale", {"X", "scale"})
      .lower(lower_scale);

  ops.define("increment")
      .in("X")
      .out("Out")
      .attr("step", 1.0F)
      .pir("increment")
      .pir_attr("value", "step")
      .lower([](Lowering& op) { op.out("Out", op.in("X") + op.real("step")); });

  ops.define("pow")
      .in("X")
      .out("Out")
      .attr("factor", 1.0F)
      .or_tensor("FactorTensor")
      .pir("pow")
      .pir_attr("y", "factor")
      .lower([](Lowering& op) {
        op.out("Out", map(kPower, {op.in("X"), op.scalar("factor", op.in("X").dtype())}));
      });

  ops.define("clip")
      .in("X")
      .out("Out")
      .required("min", AttrType::kFloat)
      .or_tensor("Min")
      .required("max", AttrType::kFloat)
      .or_tensor("Max")
      .pir("clip", {"X", "min", "max"})
      .lower(lower_clip);

  ops.define("cast")
      .in("X")
      .out("Out")
      .required("out_dtype", AttrType::kInt)
      .pir("cast")
      .pir_attr("dtype", "out_dtype")
      .pir_dtype("out_dtype")
      .lower([](Lowering& op) { op.out("Out", cast(op.in("X"), op.dtype("out_dtype"))); });
}

}  // namespace sampan
