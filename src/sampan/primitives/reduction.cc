#include "sampan/primitives/reduction.h"

#include <array>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/complex.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

// The product of the other factors, found without dividing by a zero.
Value product_gradient(const Reduce& product, const Backward& backward) {
  const Value x = backward.operand(0);
  const Value is_zero = cast(equal(x, 0), x.dtype());
  const Value lifted = x + is_zero;
  const Value other_zeros = sum_to(is_zero, product.shape) - is_zero;
  return select(equal(other_zeros, 0), backward.gradient * emit(product, {lifted}) / lifted, 0);
}

}  // namespace

Type Reduce::type(Graph& graph, Operands operands) const {
  const Value x = operands[0];
  SAMPAN_ASSERT(x.shape().size() == shape.size());
  require_arithmetic(x.dtype());
  for (int axis = 0; axis < x.rank(); ++axis) {
    graph.require(Relation::kBroadcasts, x.size(axis), shape[axis], "a size of {} does not reduce to {}");
    if (shape[axis] == 1 && (reduction == Reduction::kMax || reduction == Reduction::kMin)) {
      graph.require(Relation::kAtLeast, x.size(axis), 1,
                    "an axis of size {0} has no largest or smallest element");
    }
  }
  return {x.dtype(), shape};
}

Value Reduce::gradient(const Backward& backward, int operand) const {
  const Value x = backward.operand(operand);
  if (reduction == Reduction::kSum) return broadcast_to(backward.gradient, x.shape());
  if (reduction == Reduction::kProduct) return product_gradient(*this, backward);
  if (reduction != Reduction::kMean) {
    const Value wins = equal(x, backward.result);
    return select(
        wins, splits_ties ? backward.gradient / sum_to(cast(wins, x.dtype()), shape) : backward.gradient, 0);
  }
  Dim count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape[axis] == 1) count = count * x.size(axis);
  }
  return broadcast_to(backward.gradient / value_of(x.graph(), count, x.dtype()), x.shape());
}

std::string Reduce::describe() const {
  return std::array{"sum", "mean", "max", "min", "product"}.at(static_cast<size_t>(reduction));
}

Type Softmax::type(Graph& /*graph*/, Operands operands) const {
  SAMPAN_ASSERT(operands[0].rank() > 0);
  require_floating(operands[0]);
  return operands[0].type();
}

Value Softmax::gradient(const Backward& backward, int /*operand*/) const {
  const Value y = backward.result;
  const Value dy = backward.gradient;
  const Axes last{y.rank() - 1};
  if (logarithm) return dy - exp(y) * reduce(Reduction::kSum, dy, last);
  return y * (dy - reduce(Reduction::kSum, dy * y, last));
}

Type Normalize::type(Graph& graph, Operands operands) const {
  require_floating(operands[0]);
  Shape shape = operands[0].shape();
  for (const Value vector : operands.subspan(1)) {
    require_rank(vector, 1, "the scale or bias");
    shape.back() =
        graph.unify(shape.back(), vector.size(0), "{} elements are normalised, but the scale or bias has {}");
  }
  return {common_dtype(operands), shape};
}

Value Normalize::gradient(const Backward& backward, int operand) const {
  const Value x = backward.operand(0);
  const Value scale = backward.operand(1);
  const Axes last{x.rank() - 1};
  const auto per_column = [&](Value terms) {
    return reshape(sum_to(terms, with_rank(scale, x.rank()).shape()), scale.shape());
  };
  if (operand == 2) return per_column(backward.gradient);

  const Moments moments(x, last);
  const Value deviation = sqrt(moments.variance + epsilon);
  const Value normal = moments.centred / deviation;
  if (operand == 1) return per_column(backward.gradient * normal);

  const Value scaled = backward.gradient * scale;
  return (scaled - reduce(Reduction::kMean, scaled, last) -
          normal * reduce(Reduction::kMean, scaled * normal, last)) /
         deviation;
}

Value reduce(Reduction reduction, Value x, const Axes& axes) {
  if (is_complex(x.dtype())) return complex_reduce(reduction, x, axes);
  Shape shape = x.shape();
  for (const int axis : axes) shape.at(axis) = 1;
  return shape == x.shape() ? x : emit(Reduce{reduction, std::move(shape)}, {x});
}

Value sum_to(Value x, Shape shape) {
  return shape == x.shape() ? x : emit(Reduce{Reduction::kSum, std::move(shape)}, {x});
}

Moments::Moments(Value x, const Axes& axes)
    : mean(reduce(Reduction::kMean, x, axes)),
      centred(x - mean),
      variance(reduce(Reduction::kMean, centred * centred, axes)) {}

}  // namespace sampan
