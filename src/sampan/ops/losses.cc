// The losses and metrics that exported programs hold.
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/indexing.h"

namespace sampan::numerics {
namespace {

// An input that pairs with `like` element by element.
Value paired(const Lowering& op, std::string_view slot, Value like) {
  return reshape(op.in(slot), like.shape());
}

// The class of each sample, and its score.
struct Picked {
  Picked(const Lowering& op, Value labels, Value scores, int axis) {
    Shape shape = scores.shape();
    shape[axis] = 1;
    const Value label = cast(reshape(labels, shape), DType::kInt64);
    ignored = equal(label, op.scalar("ignore_index", DType::kInt64));
    index = select(ignored, 0, label);
    score = gather(scores, index, axis);
  }

  Value ignored;
  Value index;  // 0 where ignored.
  Value score;
};

void lower_softmax_cross_entropy(Lowering& op) {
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
    const Picked picked(op, label, log_probabilities, logits.rank() - 1);
    loss = select(picked.ignored, 0, -picked.score);
  }
  op.out("Softmax", move_axis(normalises ? exp(log_probabilities) : logits, -1, axis));
  op.out("Loss", move_axis(loss, -1, axis));
}

// Paddle keeps the loss of a probability of 0 finite.
Value surprise(Value probability) { return -maximum(log(probability), -1e20); }

void lower_cross_entropy(Lowering& op) {
  const Value x = op.in("X");
  const int last = checked_axis(-1, x.rank());
  if (op.flag("soft_label")) {
    op.out("Y", reduce(Reduction::kSum, paired(op, "Label", x) * surprise(x), {last}));
    return;
  }
  const Picked picked(op, op.in("Label"), x, last);
  const Value loss = select(picked.ignored, 0, surprise(picked.score));
  op.out("Y", op.in("Label").rank() < x.rank() ? without_axes(loss, {last}) : loss);
  op.out("MatchX", select(picked.ignored, 0, picked.score));
  Shape recorded = x.shape();
  recorded.emplace_back(0);
  op.out_type("XShape", {x.dtype(), recorded});
}

void lower_negative_likelihood(Lowering& op) {
  const Value x = op.in("X");
  const Picked picked(op, op.in("Label"), x, checked_axis(1, x.rank()));
  const Value class_weight =
      op.has("Weight") ? take(reshape(op.in("Weight"), {x.size(1)}), picked.index, 0) : scalar_like(x, 1);
  const Value weight = select(picked.ignored, 0, class_weight);
  const Value losses = select(picked.ignored, 0, -picked.score * weight);
  const Value total = reduce_whole(Reduction::kSum, losses);
  const Value total_weight = reduce_whole(Reduction::kSum, weight);
  switch (op.choice("reduction", {"none", "sum", "mean"})) {
    case 0: op.out("Out", without_axes(losses, {1})); break;
    case 1: op.out_scalar_as_declared("Out", total); break;
    default: op.out_scalar_as_declared("Out", total / select(equal(total_weight, 0), 1, total_weight));
  }
  if (op.wants("Total_weight")) op.out_scalar_as_declared("Total_weight", total_weight);
}

void lower_sigmoid_cross_entropy(Lowering& op) {
  const Value x = op.in("X");
  const Value label = paired(op, "Label", x);
  const Value if_true = log_1p_exp(-x);
  const Value ignored = equal(truncated(label), op.real("ignore_index"));
  const Value losses =
      select(ignored, 0, (1 - label) * x + (op.has("pos_weight") ? if_true * op.in("pos_weight") : if_true));
  const Value counted = reduce_whole(Reduction::kSum, select(ignored, 0, scalar_like(x, 1)));
  op.out("Out", op.flag("normalize") ? losses / maximum(counted, 1) : losses);
}

void lower_binary_cross_entropy(Lowering& op) {
  constexpr double kLowestLogarithm = -100;
  const Value x = op.in("X");
  const Value label = paired(op, "Label", x);
  op.out("Out",
         (label - 1) * maximum(log(1 - x), kLowestLogarithm) - label * maximum(log(x), kLowestLogarithm));
}

void lower_log_loss(Lowering& op) {
  const Value x = op.in("Predicted");
  const Value label = paired(op, "Labels", x);
  op.out("Loss", (label - 1) * log(1 - x + op.real("epsilon")) - label * log(x + op.real("epsilon")));
}

void lower_divergence(Lowering& op) {
  const Value x = op.in("X");
  const Value target = paired(op, "Target", x);
  const Value losses =
      op.flag("log_target")
          ? exp(target) * (target - x)
          : select(less_equal(target, 0), 0, target * (log(select(less_equal(target, 0), 1, target)) - x));
  const Value total = reduce_whole(Reduction::kSum, losses);
  switch (op.choice("reduction", {"none", "sum", "mean", "batchmean"})) {
    case 0: op.out("Loss", losses); break;
    case 1: op.out_scalar_as_declared("Loss", total); break;
    case 2: op.out_scalar_as_declared("Loss", reduce_whole(Reduction::kMean, losses)); break;
    default:
      op.out_scalar_as_declared("Loss",
                                total / value_of(op.graph(), max(at_least_vector(x).size(0), 1), x.dtype()));
  }
}

// Quadratic within `delta` of zero, and linear beyond.
Value huber(Value residual, double delta) {
  require_floating(residual);
  return select(less_equal(abs(residual), delta), residual * residual * 0.5,
                (abs(residual) - delta / 2) * delta);
}

void lower_smooth_l1(Lowering& op) {
  const Value x = op.in("X");
  const auto weighted = [&](Value terms, std::string_view slot) {
    return op.has(slot) ? terms * paired(op, slot, x) : terms;
  };
  const double steepness = op.real("sigma") * op.real("sigma");
  const Value difference = weighted(x - paired(op, "Y", x), "InsideWeight");
  const Value losses = weighted(huber(difference, 1 / steepness) * steepness, "OutsideWeight");
  op.out("Diff", difference);
  op.out("Out", reduce(Reduction::kSum, as_matrix(losses), {1}));
}

// The share of the samples whose label is among their row of Indices.
void lower_accuracy(Lowering& op) {
  const Value indices = op.in("Indices");
  require_rank(indices, 2, "the indices");
  const Value label = cast(reshape(op.in("Label"), {indices.size(0), 1}), indices.dtype());
  const Value hits = reduce(Reduction::kSum, equal(indices, label), {1});
  const Value correct = reduce_whole(Reduction::kSum, cast(hits, DType::kInt32));
  const Value total = value_of(op.graph(), indices.size(0), DType::kInt32);
  op.out_scalar_as_declared("Accuracy",
                            cast(correct, DType::kFloat32) / cast(maximum(total, 1), DType::kFloat32));
  op.out_scalar_as_declared("Correct", correct);
  op.out_scalar_as_declared("Total", total);
}

void define_entropies(OpRegistry& ops) {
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
      .lower(lower_softmax_cross_entropy);
  ops.define("cross_entropy")
      .in("X")
      .in("Label")
      .usually(DType::kInt64)
      .out("Y")
      .attr("soft_label", false)
      .attr("ignore_index", -100)
      .lower(lower_cross_entropy);
  ops.define("cross_entropy2")
      .in("X")
      .in("Label")
      .usually(DType::kInt64)
      .out("Y")
      .out("XShape", Arity::kOptional)
      .out("MatchX", Arity::kOptional)
      .attr("soft_label", false)
      .fixed()
      .attr("ignore_index", -100)
      .lower(lower_cross_entropy);
  ops.define("nll_loss")
      .in("X")
      .in("Label")
      .usually(DType::kInt64)
      .in("Weight", Arity::kOptional)
      .out("Out")
      .out("Total_weight", Arity::kOptional)
      .attr("ignore_index", AttrType::kLong, int64_t{-100})
      .attr("reduction", "mean")
      .pir("nll_loss")
      .lower(lower_negative_likelihood);
  ops.define("sigmoid_cross_entropy_with_logits")
      .in("X")
      .in("Label")
      .in("pos_weight", Arity::kOptional)
      .out("Out")
      .attr("normalize", false)
      .attr("ignore_index", -100)
      .pir("sigmoid_cross_entropy_with_logits")
      .lower(lower_sigmoid_cross_entropy);
  ops.define("bce_loss").in("X").in("Label").out("Out").pir("bce_loss").lower(lower_binary_cross_entropy);
  ops.define("log_loss")
      .in("Predicted")
      .in("Labels")
      .out("Loss")
      .required("epsilon", AttrType::kFloat)
      .pir("log_loss")
      .lower(lower_log_loss);
  ops.define("kldiv_loss")
      .in("X")
      .in("Target")
      .out("Loss")
      .attr("reduction", "mean")
      .attr("log_target", false)
      .pir("kldiv_loss")
      .lower(lower_divergence);
}

}  // namespace

void define_losses(OpRegistry& ops) {
  define_entropies(ops);
  ops.define("huber_loss")
      .in("X")
      .in("Y")
      .out("Out")
      .out("Residual", Arity::kOptional)
      .required("delta", AttrType::kFloat)
      .promotes({"X", "Y"})
      .pir("huber_loss")
      .lower([](Lowering& op) {
        const Value residual = paired(op, "Y", op.in("X")) - op.in("X");
        op.out("Residual", residual);
        op.out("Out", huber(residual, op.real("delta")));
      });
  ops.define("smooth_l1_loss")
      .in("X")
      .in("Y")
      .in("InsideWeight", Arity::kOptional)
      .in("OutsideWeight", Arity::kOptional)
      .out("Diff", Arity::kOptional)
      .out("Out")
      .attr("sigma", 1.0F)
      .lower(lower_smooth_l1);
  ops.define("hinge_loss").in("Logits").in("Labels").out("Loss").pir("hinge_loss").lower([](Lowering& op) {
    const Value x = op.in("Logits");
    op.out("Loss", maximum(1 - x * (paired(op, "Labels", x) * 2 - 1), 0));
  });
  ops.define("rank_loss").in("Left").in("Right").in("Label").out("Out").lower([](Lowering& op) {
    const Value lead = op.in("Left") - paired(op, "Right", op.in("Left"));
    op.out("Out", log_1p_exp(lead) - paired(op, "Label", lead) * lead);
  });
  ops.define("margin_rank_loss")
      .in("X1")
      .in("X2")
      .in("Label")
      .out("Out")
      .out("Activated", Arity::kOptional)
      .attr("margin", 0.0F)
      .lower([](Lowering& op) {
        const Value lead = op.in("X1") - paired(op, "X2", op.in("X1"));
        const Value loss = maximum(op.real("margin") - paired(op, "Label", lead) * lead, 0);
        op.out("Out", loss);
        op.out("Activated", cast(less(0, loss), loss.dtype()));
      });
  ops.define("label_smooth")
      .in("X")
      .in("PriorDist", Arity::kOptional)
      .out("Out")
      .attr("epsilon", 0.0F)
      .pir("label_smooth")
      .lower([](Lowering& op) {
        const Value x = op.in("X");
        require_floating(x);
        const Dim& classes = x.size(checked_axis(-1, x.rank()));
        const Value prior = op.has("PriorDist") ? reshape(op.in("PriorDist"), {classes})
                                                : 1 / value_of(op.graph(), classes, x.dtype());
        op.out("Out", x * (1 - op.real("epsilon")) + prior * op.real("epsilon"));
      });
  ops.define("accuracy")
      .in("Out")
      .in("Indices")
      .usually(DType::kInt64)
      .in("Label")
      .usually(DType::kInt64)
      .out("Accuracy")
      .out("Correct")
      .out("Total")
      .pir("accuracy")
      .lower(lower_accuracy);
}

}  // namespace sampan::numerics
