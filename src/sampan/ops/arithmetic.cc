// Arithmetic between tensors.
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"

namespace sampan::numerics {
namespace {

// The choice, unless just the other is a number.
Value ignoring_nan(Function choice, Value x, Value y) {
  return select(is_nan(x), y, select(is_nan(y), x, map(choice, {x, y})));
}

Value heaviside(Value x, Value y) { return select(equal(x, 0), y, cast(less(0, x), x.dtype())); }

// Only its reciprocal shows the sign of a zero.
Value copy_sign(Value x, Value y) {
  const Value is_negative = less(is_floating(y.dtype()) ? y + 1 / y : y, 0);
  return select(is_negative, -abs(x), abs(x));
}

Value arc_tangent(Value y, Value x) {
  const DType dtype = is_integer(common_dtype(std::array{y, x})) ? DType::kFloat64 : y.dtype();
  return map(Function::kAtan2, {cast(y, dtype), cast(x, dtype)});
}

void lower_kron(Lowering& op) {
  const int rank = std::max(op.in("X").rank(), op.in("Y").rank());
  const Value x = with_rank(op.in("X"), rank);
  const Value y = with_rank(op.in("Y"), rank);
  Shape outer;
  Shape inner;
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    outer.insert(outer.end(), {x.size(axis), 1});
    inner.insert(inner.end(), {1, y.size(axis)});
    shape.push_back(x.size(axis) * y.size(axis));
  }
  op.out("Out", reshape(reshape(x, outer) * reshape(y, inner), shape));
}

// Asks for the first axis of size 3.
constexpr int kAnyAxis = 9;

int cross_axis(const Lowering& op, Value x) {
  if (op.integer("dim") != kAnyAxis) return op.axis("dim", x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (op.graph().declared_value(x.size(axis)) == 3) return axis;
    const Dim distance = max(x.size(axis) - 3, 3 - x.size(axis));
    op.graph().require(Relation::kAtLeast, distance, 1,
                       text("axis {} has size 3 too, so 'dim' must choose", axis));
  }
  invalid("no axis is declared to have size 3");
}

void lower_cross(Lowering& op) {
  const Value x = op.in("X");
  const Value y = op.in("Y");
  require_rank(y, x.rank(), "Y");
  const int axis = cross_axis(op, x);
  const auto rotated = [&](Value vectors, int by) {
    op.graph().require(Relation::kEqual, vectors.size(axis), 3, "the vectors have {} elements, not {}");
    return concat({slice_axis(vectors, axis, by, 3 - by), slice_axis(vectors, axis, 0, by)}, axis);
  };
  op.out("Out", rotated(x, 1) * rotated(y, 2) - rotated(x, 2) * rotated(y, 1));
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
  elementwise(ops, "elementwise_add", "add", applying(kAdd));
  elementwise(ops, "elementwise_sub", "subtract", applying(kSubtract));
  elementwise(ops, "elementwise_mul", "multiply", applying(kMultiply));
  elementwise(ops, "elementwise_div", "divide", applying(kDivide));
  elementwise(ops, "elementwise_floordiv", "floor_divide", applying(kFloorDivide));
  elementwise(ops, "elementwise_mod", "remainder", applying(kRemainder));
  elementwise(ops, "elementwise_pow", "elementwise_pow", power);
  elementwise(ops, "elementwise_max", "maximum", applying(kMax));
  elementwise(ops, "elementwise_min", "minimum", applying(kMin));
  elementwise(ops, "elementwise_fmax", "fmax", std::bind_front(ignoring_nan, kMax));
  elementwise(ops, "elementwise_fmin", "fmin", std::bind_front(ignoring_nan, kMin));
  elementwise(ops, "elementwise_heaviside", "heaviside", heaviside);
  elementwise(ops, "copysign", "copysign", copy_sign);
  ops.define("minus").in("X").in("Y").out("Out").lower(
      [](Lowering& op) { op.out("Out", op.in("X") - op.in("Y")); });
  ops.define("atan2")
      .in("X1")
      .in("X2")
      .out("Out")
      .promotes({"X1", "X2"})
      .pir("atan2")
      .lower([](Lowering& op) { op.out("Out", arc_tangent(op.in("X1"), op.in("X2"))); });
  ops.define("lerp").in("X").in("Y").in("Weight").out("Out").pir("lerp").lower(
      [](Lowering& op) { op.out("Out", op.in("X") + op.in("Weight") * (op.in("Y") - op.in("X"))); });
  ops.define("kron").in("X").in("Y").out("Out").pir("kron").lower(lower_kron);
  ops.define("cross")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("dim", kAnyAxis)
      .pir("cross")
      .pir_attr("axis", "dim")
      .lower(lower_cross);

  ops.define("where")
      .in("Condition")
      .usually(DType::kBool)
      .in("X")
      .in("Y")
      .out("Out")
      .promotes({"X", "Y"})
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
      .lower([](Lowering& op) { op.out("Out", power(op.in("X"), op.scalar("factor", op.in("X").dtype()))); });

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

}  // namespace sampan::numerics
