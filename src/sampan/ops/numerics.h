// The formulas and schemas that the arithmetic operators of several files share.
#pragma once

#include <limits>

#include "sampan/ops/lowering.h"
#include "sampan/ops/shapes.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/reduction.h"

namespace sampan::numerics {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

using UnaryFormula = std::function<Value(Value x, const Lowering& op)>;

// An operator from X to Out. An empty `pir_name` means that PIR has none.
OpSchema& unary(OpRegistry& ops, std::string_view type, std::string_view pir_name, UnaryFormula formula);

using BinaryFormula = std::function<Value(Value x, Value y)>;

BinaryFormula applying(Function function);
// X and Y, lined up as `axis` says.
std::pair<Value, Value> aligned_operands(const Lowering& op);
// An operator from X and Y to Out, which promotes them and lines them up.
OpSchema& elementwise(OpRegistry& ops, std::string_view type, std::string_view pir_name,
                      BinaryFormula formula);

inline Value not_equal(Argument a, Argument b) { return map(Function::kNotEqual, {a, b}); }
inline Value both(Value a, Value b) { return map(Function::kAnd, {a, b}); }
inline Value either(Value a, Value b) { return map(Function::kOr, {a, b}); }
inline Value is_nan(Value x) { return not_equal(x, x); }
inline Value log_1p(Value x) { return map(Function::kLog1p, {x}); }
inline Value ceiling(Value x) { return is_floating(x.dtype()) ? -floor(-x) : x; }
inline Value truncated(Value x) { return select(less(x, 0), ceiling(x), floor(x)); }
// log(1 + exp(x)), which cannot overflow.
Value log_1p_exp(Value x);
Value softplus(Value x, double beta, double threshold);
// By a root or a division, where the exponent is a constant that allows it.
Value power(Value base, Argument exponent);

// As NumPy's: a vector is a row on the left and a column on the right, and its axis of 1 is then removed.
Value general_product(Value x, bool transpose_x, Value y, bool transpose_y);

// The int64 index of each element of `x` along `axis`, with size 1 on the other axes.
Value positions_along(Value x, int axis);
// Element i along `kept` is that at (i, i + offset) along (`kept`, `other`), or 0. `other` gets size 1.
Value diagonal_along(Value x, int kept, int other, int64_t offset = 0);

// As a 0-D value.
Value reduce_whole(Reduction reduction, Value x);

// An operator from X to Out, with the attributes `dim`, `keep_dim` and `reduce_all`.
OpSchema& over_axes(OpRegistry& ops, std::string_view type);

// The axes that an operator combines, and whether its result keeps them.
class ReducedAxes {
 public:
  // No `axes` stands for all of them.
  ReducedAxes(Value x, const Ints& axes, bool keeps);
  // From the attributes of these names, and `reduce_all`.
  ReducedAxes(const Lowering& op, std::string_view axes, std::string_view keeps);

  const Axes& axes() const { return axes_; }
  // The operator's result, from one that has kept the axes.
  Value finish(Value kept) const { return keeps_ ? kept : without_axes(kept, axes_); }

 private:
  Axes axes_;
  bool keeps_;
};

}  // namespace sampan::numerics
