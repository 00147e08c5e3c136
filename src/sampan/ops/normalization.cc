// Batch norm, layer norm and dropout.
#include "sampan/base/error.h"
#include "sampan/ops/fused_activation.h"
#include "sampan/ops/layout.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/random.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

// Gives the operator all of its outputs but Y, which it returns.
Value batch_normalized(const Lowering& op) {
  const Value x = op.in("X");
  require_floating(x);
  const int axis = channel_axis(op, "data_layout", x);
  const auto parameter = [&](std::string_view slot, double absent) {
    return op.has(slot) ? per_channel(op.in(slot), x, axis) : scalar_like(x, absent);
  };
  const Value scale = parameter("Scale", 1);
  const Value bias = parameter("Bias", 0);
  const Value mean = parameter("Mean", 0);
  const Value variance = parameter("Variance", 1);
  const double epsilon = op.real("epsilon");
  op.out_type("ReserveSpace", {DType::kUInt8, {-1}});

  if (op.flag("use_global_stats") || (op.flag("is_test") && !op.flag("trainable_statistics"))) {
    const Value factor = scale / sqrt(variance + epsilon);
    for (const char* slot : {"MeanOut", "VarianceOut", "SavedMean", "SavedVariance"})
      op.out_type(slot, {x.dtype(), {mean.size(axis)}});
    return x * factor + (bias - mean * factor);
  }

  Axes others = identity_permutation(x.rank());
  std::erase(others, axis);
  const Moments batch(x, others);
  const Value inverse_deviation = 1 / sqrt(batch.variance + epsilon);
  const Value momentum = op.scalar("momentum", x.dtype());
  const auto as_vector = [&](Value statistic) { return reshape(statistic, {statistic.size(axis)}); };
  op.out("MeanOut", as_vector(mean * momentum + batch.mean * (1 - momentum)));
  op.out("VarianceOut", as_vector(variance * momentum + batch.variance * (1 - momentum)));
  op.out("SavedMean", as_vector(batch.mean));
  op.out("SavedVariance", as_vector(inverse_deviation));
  return batch.centred * (scale * inverse_deviation) + bias;
}

void lower_layer_norm(Lowering& op) {
  const Value x = op.in("X");
  const int first = op.axis("begin_norm_axis", x.rank());
  const Shape outer(x.shape().begin(), x.shape().begin() + first);
  const Dim width = product(std::span(x.shape()).subspan(first));
  Shape shape = outer;
  shape.push_back(width);
  const Value rows = reshape(x, std::move(shape));

  const auto parameter = [&](std::string_view slot, double absent) {
    return op.has(slot) ? reshape(op.in(slot), {product(op.in(slot).shape())})
                        : broadcast_to(reshape(scalar_like(x, absent), {}), {width});
  };
  const Value y = emit(Normalize{op.real("epsilon")}, {rows, parameter("Scale", 1), parameter("Bias", 0)});
  op.out("Y", rows == x ? y : reshape(y, x.shape()));
  const Moments moments(rows, {first});
  op.out("Mean", reshape(moments.mean, outer));
  op.out("Variance", reshape(moments.variance, outer));
}

void lower_dropout(Lowering& op) {
  const Value x = op.in("X");
  require_floating(x);
  const bool upscales = op.choice("dropout_implementation", {"downgrade_in_infer", "upscale_in_train"}) == 1;
  const double probability = op.knows("dropout_prob") ? op.real("dropout_prob") : 0;
  if (!(probability >= 0 && probability <= 1))
    invalid("'dropout_prob' must be from 0 to 1, but it is {}", probability);
  if (op.flag("is_test")) {
    op.out("Out", upscales ? x : x * (1 - probability));
    op.out_type("Mask", {DType::kUInt8, x.shape()});
    return;
  }
  const int64_t seed = (op.has("Seed") || op.flag("fix_seed")) && op.knows("seed") ? op.integer("seed") : 0;
  const Value kept = map(Function::kLessEqual, {probability, op.graph().add(Random{x.shape(), seed})});
  op.out("Out", select(kept, upscales && probability < 1 ? x / (1 - probability) : x, 0));
  op.out("Mask", cast(kept, DType::kUInt8));
}

OpSchema& batch_norm(OpRegistry& ops, std::string_view type) {
  using enum Arity;
  return ops.define(type)
      .in("X")
      .in("Mean")
      .in("Variance")
      .in("Scale", kOptional)
      .in("Bias", kOptional)
      .out("Y")
      .out("MeanOut", kOptional)
      .out("VarianceOut", kOptional)
      .out("SavedMean", kOptional)
      .out("SavedVariance", kOptional)
      .out("ReserveSpace", kOptional)
      .attr("epsilon", 1e-5F)
      .attr("momentum", 0.9F)
      .or_tensor("MomentumTensor")
      .attr("data_layout", "NCHW")
      .attr("is_test", false)
      .attr("use_global_stats", false)
      .attr("trainable_statistics", false);
}

}  // namespace

void define_normalization(OpRegistry& ops) {
  using enum Arity;
  // On one device there is nothing to synchronise.
  for (const char* type : {"batch_norm", "sync_batch_norm"}) {
    batch_norm(ops, type)
        .attr("fuse_with_relu", false)
        .pir(type)
        .pir_in_place()
        .pir_attr("data_format", "data_layout")
        .pir_lacks({"fuse_with_relu"})
        .lower([](Lowering& op) {
          op.out("Y", fused_activation(batch_normalized(op), op.flag("fuse_with_relu") ? "relu" : ""));
        });
  }

  batch_norm(ops, "inplace_abn").attr("activation", "").attr("alpha", 0.1F).lower([](Lowering& op) {
    op.choice("activation", {"", "identity", "leaky_relu", "elu"});
    op.out("Y", fused_activation(batch_normalized(op), op.string("activation"), op.real("alpha")));
  });

  ops.define("layer_norm")
      .in("X")
      .in("Scale", kOptional)
      .in("Bias", kOptional)
      .out("Y")
      .out("Mean", kOptional)
      .out("Variance", kOptional)
      .attr("epsilon", 1e-5F)
      .attr("begin_norm_axis", 1)
      .pir("layer_norm")
      .lower(lower_layer_norm);

  ops.define("affine_channel")
      .in("X")
      .in("Scale")
      .in("Bias")
      .out("Out")
      .attr("data_layout", "AnyLayout")
      .pir("affine_channel")
      .lower([](Lowering& op) {
        const Value x = op.in("X");
        const int axis = channel_axis(op, "data_layout", x);
        op.out("Out", x * per_channel(op.in("Scale"), x, axis) + per_channel(op.in("Bias"), x, axis));
      });

  ops.define("dropout")
      .in("X")
      .out("Out")
      .out("Mask", kOptional)
      .attr("dropout_prob", 0.5F)
      .or_operand("ProbabilityTensor")
      .attr("is_test", false)
      .attr("dropout_implementation", "downgrade_in_infer")
      .attr("fix_seed", false)
      .attr("seed", 0)
      .or_tensor("Seed")
      .pir("dropout", {"X", "Seed", "dropout_prob"})
      .pir_attr("mode", "dropout_implementation")
      .pir_attr("p", "dropout_prob")
      .lower(lower_dropout);
}

}  // namespace sampan
