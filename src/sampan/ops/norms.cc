// The lengths of vectors, the distances between them, and scaling by those.
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"

namespace sampan::numerics {
namespace {

using enum Reduction;

Value sum_of_squares(Value x, const Axes& axes) { return reduce(kSum, x * x, axes); }

// Keeps the axes. Order 0 counts the elements that are not zero.
Value norm_of(Value x, double order, const Axes& axes) {
  require_floating(x);
  if (order == 0) return reduce(kSum, cast(not_equal(x, 0), x.dtype()), axes);
  if (order == 1) return reduce(kSum, abs(x), axes);
  if (order == 2) return sqrt(sum_of_squares(x, axes));
  if (order == kInfinity || order == -kInfinity) return reduce(order > 0 ? kMax : kMin, abs(x), axes);
  return power(reduce(kSum, power(abs(x), order), axes), 1 / order);
}

Value whole_norm(Value x, double order) {
  return reshape(norm_of(x, order, identity_permutation(x.rank())), {});
}

void lower_p_norm(Lowering& op) {
  const Value x = op.in("X");
  const ReducedAxes over(x, op.flag("asvector") ? Ints() : Ints{op.integer("axis")}, op.flag("keepdim"));
  op.out_scalar_as_declared("Out", over.finish(norm_of(x, op.real("porder"), over.axes())));
}

void lower_l2_normalize(Lowering& op) {
  const Value x = op.in("X");
  const Value norm = sqrt(sum_of_squares(x, {op.axis("axis", x.rank())}) + op.real("epsilon"));
  op.out("Out", x / norm);
  op.out("Norm", norm);
}

// Scales down each slice along the axis whose norm is too large.
Value renormalized(Value x, const Lowering& op) {
  Axes others = identity_permutation(x.rank());
  std::erase(others, op.axis("axis", x.rank()));
  const Value norm = norm_of(x, op.real("p"), others);
  return select(less(op.real("max_norm"), norm), x * (op.real("max_norm") / norm), x);
}

Value clipped_by_norm(Value x, const Lowering& op) {
  const double limit = op.real("max_norm");
  return x * (limit / maximum(whole_norm(x, 2), limit));
}

// Y has a row for each of X's, or one for all.
std::pair<Value, Value> paired_rows(const Lowering& op) {
  const Value x = as_matrix(op.in("X"));
  const Value y = as_matrix(op.in("Y"));
  op.graph().require(Relation::kEqual, x.size(1), y.size(1),
                     "the rows of X have {} elements, but those of Y have {}");
  return {x, y};
}

void lower_cosine_similarity(Lowering& op) {
  const auto [x, y] = paired_rows(op);
  const Value x_norm = norm_of(x, 2, {1});
  const Value y_norm = norm_of(y, 2, {1});
  op.out("Out", reduce(kSum, x * y, {1}) / (x_norm * y_norm));
  op.out("XNorm", x_norm);
  op.out("YNorm", y_norm);
}

}  // namespace

void define_norms(OpRegistry& ops) {
  ops.define("p_norm")
      .in("X")
      .out("Out")
      .attr("porder", 2.0F)
      .attr("axis", -1)
      .attr("epsilon", 1e-12F)  // Only Paddle's gradient reads it.
      .attr("keepdim", false)
      .attr("asvector", false)
      .pir("p_norm")
      .lower(lower_p_norm);
  over_axes(ops, "frobenius_norm").pir("frobenius_norm", {"X", "dim"}).lower([](Lowering& op) {
    const ReducedAxes over(op, "dim", "keep_dim");
    op.out_scalar_as_declared("Out", over.finish(norm_of(op.in("X"), 2, over.axes())));
  });
  ops.define("l1_norm").in("X").out("Out").pir("l1_norm").lower(
      [](Lowering& op) { op.out_scalar_as_declared("Out", whole_norm(op.in("X"), 1)); });
  unary(ops, "squared_l2_norm", "squared_l2_norm",
        [](Value x, const Lowering&) { return sum_of_squares(flattened(x), {0}); });

  ops.define("norm")
      .in("X")
      .out("Out")
      .out("Norm", Arity::kOptional)
      .required("axis", AttrType::kInt)
      .attr("epsilon", 1e-10F)
      .attr("is_test", false)
      .pir("norm")
      .lower(lower_l2_normalize);
  unary(ops, "clip_by_norm", "clip_by_norm", clipped_by_norm).required("max_norm", AttrType::kFloat);
  unary(ops, "renorm", "renorm", renormalized)
      .required("p", AttrType::kFloat)
      .required("axis", AttrType::kInt)
      .required("max_norm", AttrType::kFloat);

  ops.define("dist").in("X").in("Y").out("Out").attr("p", 2.0F).pir("dist").lower([](Lowering& op) {
    op.out_scalar_as_declared("Out", whole_norm(op.in("X") - op.in("Y"), op.real("p")));
  });
  ops.define("squared_l2_distance")
      .in("X")
      .in("Y")
      .out("sub_result", Arity::kOptional)
      .out("Out")
      .lower([](Lowering& op) {
        const auto [x, y] = paired_rows(op);
        const Value difference = x - y;
        op.out("sub_result", difference);
        op.out("Out", sum_of_squares(difference, {1}));
      });
  ops.define("cos_sim")
      .in("X")
      .in("Y")
      .out("Out")
      .out("XNorm", Arity::kOptional)
      .out("YNorm", Arity::kOptional)
      .lower(lower_cosine_similarity);
}

}  // namespace sampan::numerics
