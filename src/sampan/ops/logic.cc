// Comparisons, and logic on truth values and on bits.
#include <cmath>

#include "sampan/base/digits.h"
#include "sampan/base/error.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"

namespace sampan::numerics {
namespace {

using enum Function;

Value as_truth(Value x) { return cast(x, DType::kBool); }

// Zeros come in from the left, where the arithmetic shift repeats the sign.
Value shift_right_logically(Value x, Value count) {
  const Value shifted = map(kShiftRight, {x, count});
  if (x.dtype() == DType::kUInt8) return shifted;
  const auto bits = static_cast<double>(8 * size_of(x.dtype()));
  const Value signs = map(kShiftLeft, {map(kShiftRight, {-std::exp2(bits - 1), count}), 1});
  const Value kept = map(kBitAnd, {shifted, map(kBitXor, {signs, -1})});
  return select(both(less_equal(0, count), less(count, bits)), kept, 0);
}

OpSchema& bitwise(OpRegistry& ops, std::string_view type, Function function) {
  return ops.define(type)
      .in("X")
      .usually(DType::kInt32)
      .in("Y")
      .usually(DType::kInt32)
      .out("Out")
      .pir(type)
      .lower([function](Lowering& op) {
        const bool is_logical = function == kShiftRight && !op.flag("is_arithmetic");
        op.out("Out", is_logical ? shift_right_logically(op.in("X"), op.in("Y"))
                                 : map(function, {op.in("X"), op.in("Y")}));
      });
}

// Tensors of different shapes are unequal, and only a run may know that.
Value all_equal(Value x, Value y) {
  common_dtype(std::array{x, y});
  Graph& graph = x.graph();
  if (x.rank() != y.rank()) return value_of(graph, 0, DType::kBool);
  Shape shared;
  Dim mismatch = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    shared.push_back(min(x.size(axis), y.size(axis)));
    mismatch = mismatch + x.size(axis) + y.size(axis) - 2 * shared.back();
  }
  const Shape corner(x.rank(), 0);
  return both(equal(value_of(graph, mismatch, DType::kInt64), 0),
              reduce_whole(Reduction::kProduct, equal(slice(x, corner, shared), slice(y, corner, shared))));
}

Value tolerance(const Lowering& op, std::string_view name, std::string_view slot, Value like) {
  if (op.has(slot)) return op.scalar(name, like.dtype());
  const std::optional<double> number = parse_as<double>(op.string(name));
  if (!number) invalid("attribute '{}' must be a number, but it is '{}'", name, op.string(name));
  return scalar_like(like, *number);
}

Value closeness(const Lowering& op) {
  const DType given = common_dtype(std::array{op.in("Input"), op.in("Other")});
  const DType dtype = is_integer(given) || given == DType::kBool ? DType::kFloat64 : given;
  const Value x = cast(op.in("Input"), dtype);
  const Value y = cast(op.in("Other"), dtype);
  const Value gap = abs(x - y);
  const Value allowed = tolerance(op, "atol", "Atol", gap) + tolerance(op, "rtol", "Rtol", gap) * abs(y);
  const Value close = either(equal(x, y), both(less_equal(gap, allowed), less(gap, kInfinity)));
  return op.flag("equal_nan") ? either(close, both(is_nan(x), is_nan(y))) : close;
}

OpSchema& closeness_operator(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("Input")
      .in("Other")
      .out("Out")
      .attr("rtol", "1e-5")
      .or_tensor("Rtol")
      .attr("atol", "1e-8")
      .or_tensor("Atol")
      .attr("equal_nan", false)
      .pir(type, {"Input", "Other", "rtol", "atol"});
}

}  // namespace

void define_logic(OpRegistry& ops) {
  const auto binary = [&](std::string_view type, BinaryFormula formula) {
    elementwise(ops, type, type, std::move(formula));
  };
  binary("equal", equal);
  binary("not_equal", not_equal);
  binary("less_than", less);
  binary("less_equal", less_equal);
  binary("greater_than", [](Value x, Value y) { return less(y, x); });
  binary("greater_equal", [](Value x, Value y) { return less_equal(y, x); });
  binary("logical_and", both);
  binary("logical_or", either);
  binary("logical_xor", [](Value x, Value y) { return not_equal(as_truth(x), as_truth(y)); });
  unary(ops, "logical_not", "logical_not", [](Value x, const Lowering&) { return map(kNot, {x}); });

  bitwise(ops, "bitwise_and", kBitAnd);
  bitwise(ops, "bitwise_or", kBitOr);
  bitwise(ops, "bitwise_xor", kBitXor);
  bitwise(ops, "bitwise_left_shift", kShiftLeft).attr("is_arithmetic", true);
  bitwise(ops, "bitwise_right_shift", kShiftRight).attr("is_arithmetic", true);
  unary(ops, "bitwise_not", "bitwise_not", [](Value x, const Lowering&) {
    return map(kBitXor, {x, -1});
  }).usually(DType::kInt32);

  ops.define("equal_all").in("X").in("Y").out("Out").pir("equal_all").lower([](Lowering& op) {
    op.out_scalar_as_declared("Out", all_equal(op.in("X"), op.in("Y")));
  });
  closeness_operator(ops, "isclose").lower([](Lowering& op) { op.out("Out", closeness(op)); });
  closeness_operator(ops, "allclose").lower([](Lowering& op) {
    op.out_scalar_as_declared("Out", reduce_whole(Reduction::kProduct, closeness(op)));
  });
}

}  // namespace sampan::numerics
