// Reductions, softmax, and the loss that is built on it.
#include <algorithm>

#include "sampan/ops/lowering.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

// Paddle takes a 0-D tensor for a vector of one element wherever an axis is named.
Value at_least_vector(Value x) { return with_rank(x, std::max(x.rank(), 1)); }

// As bool, a sum says whether any element is true, and a product whether all are.
enum class Elements : uint8_t { kNumbers, kTruths };

void lower_reduction(const Lowering& op, Reduction reduction, Elements elements) {
  Value x = at_least_vector(op.in("X"));
  if (elements == Elements::kTruths) {
    x = cast(x, DType::kBool);
  } else if (op.integer("out_dtype") >= 0) {
    x = cast(x, op.dtype("out_dtype"));
  } else if (reduction == Reduction::kSum && (x.dtype() == DType::kBool || x.dtype() == DType::kInt32)) {
    x = cast(x, DType::kInt64);
  }
  Axes axes;
  if (!op.flag("reduce_all")) {
    for (const int64_t axis : op.integers("dim")) axes.push_back(checked_axis(axis, x.rank()));
  }
  if (axes.empty()) axes = identity_permutation(x.rank());

  const Value result = reduce(reduction, x, axes);
  Shape shape;
  for (int axis = 0; axis < op.in("X").rank(); ++axis) {
    if (op.flag("keep_dim") || std::ranges::count(axes, axis) == 0) shape.push_back(result.size(axis));
  }
  op.out_scalar_as_declared("Out", reshape(result, std::move(shape)));
}

void reduction_operator(OpRegistry& ops, std::string_view type, std::string_view pir_name,
                        Reduction reduction, Elements elements = Elements::kNumbers) {
  OpSchema& schema = ops.define(type)
                         .in("X")
                         .out("Out")
                         .attr("dim", Ints{0})
                         .or_operand("AxisTensor")
                         .or_operand("AxisTensorList", Arity::kList)
                         .attr("keep_dim", false)
                         .attr("reduce_all", false)
                         .attr("out_dtype", -1)
                         .lower([=](Lowering& op) { lower_reduction(op, reduction, elements); });
  if (elements == Elements::kTruths) {
    schema.pir(pir_name).pir_type("dim", AttrType::kLongs);
  } else {
    schema.pir(pir_name, {"X", "dim"});
  }
  schema.pir_attr("axis", "dim").pir_attr("keepdim", "keep_dim").pir_lacks({"reduce_all"});
  if (type == "reduce_sum") {
    schema.pir_attr("dtype", "out_dtype").pir_dtype("out_dtype");
  } else {
    schema.pir_lacks({"out_dtype"});
  }
}

void softmax_operator(OpRegistry& ops, std::string_view type, Softmax softmax) {
  ops.define(type).in("X").out("Out").attr("axis", -1).pir(type).lower([softmax](Lowering& op) {
    const Value x = at_least_vector(op.in("X"));
    const int axis = op.axis("axis", x.rank());
    op.out("Out", reshape(move_axis(emit(softmax, {move_axis(x, axis, -1)}), -1, axis), op.in("X").shape()));
  });
}

void lower_cross_entropy(Lowering& op) {
  const int axis = op.axis("axis", op.in("Logits").rank());
  require_rank(op.in("Label"), op.in("Logits").rank(), "the label");
  const Value logits = move_axis(op.in("Logits"), axis, -1);
  const Value label = move_axis(op.in("Label"), axis, -1);
  const bool normalises = op.flag("use_softmax");
  const Value log_probabilities = normalises ? emit(Softmax{.logarithm = true}, {logits}) : log(logits);

  Value loss;
  if (op.flag("soft_label")) {
    op.graph().require(Relation::kEqual, logits.size(-1), label.size(-1),
                       "there are {} classes, but {} soft labels");
    loss = -reduce(Reduction::kSum, label * log_probabilities, {logits.rank() - 1});
  } else {
    op.graph().require(Relation::kEqual, label.size(-1), 1,
                       "there are {} hard labels for each sample, not {}");
    const Value index = cast(label, DType::kInt64);
    const Value ignored = map(Function::kEqual, {index, op.scalar("ignore_index", DType::kInt64)});
    loss = select(ignored, 0,
                  -gather(log_probabilities, select(ignored, 0, index), log_probabilities.rank() - 1));
  }
  op.out("Softmax", move_axis(normalises ? exp(log_probabilities) : logits, -1, axis));
  op.out("Loss", move_axis(loss, -1, axis));
}

}  // namespace

void define_reductions(OpRegistry& ops) {
  reduction_operator(ops, "reduce_sum", "sum", Reduction::kSum);
  reduction_operator(ops, "reduce_mean", "mean", Reduction::kMean);
  reduction_operator(ops, "reduce_max", "max", Reduction::kMax);
  reduction_operator(ops, "reduce_min", "min", Reduction::kMin);
  reduction_operator(ops, "reduce_any", "any", Reduction::kSum, Elements::kTruths);
  reduction_operator(ops, "reduce_all", "all", Reduction::kProduct, Elements::kTruths);

  ops.define("mean").in("X").out("Out").pir("mean_all").lower([](Lowering& op) {
    const Value x = op.in("X");
    op.out_scalar_as_declared("Out",
                              reshape(reduce(Reduction::kMean, x, identity_permutation(x.rank())), {}));
  });

  softmax_operator(ops, "softmax", {});
  softmax_operator(ops, "log_softmax", {.logarithm = true});

  ops.define("softmax_with_cross_entropy")
      .in("Logits")
      .in("Label")
      .out("Softmax", Arity::kOptional)
      .out("Loss")
      .attr("soft_label", false)
      .attr("use_softmax", true)
      .attr("numeric_stable_mode", true)
      .attr("ignore_index", -100)
      .attr("axis", -1)
      .pir("cross_entropy_with_softmax")
      .lower(lower_cross_entropy);
}

}  // namespace sampan
