// Normalisation by the statistics of groups of channels, of neighbouring channels, of rows, of past batches,
// and of a weight. Batch norm and layer norm are in normalization.cc.
#include "sampan/ops/layout.h"
#include "sampan/ops/windows.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

// Groups

// Normalises each group of channels of each sample. The large tensors keep their axes throughout: they are
// reduced to one number for each channel, and only those are grouped. So it runs in whatever layout it meets.
struct GroupNorm {
  // Without `groups`, each channel is its own.
  GroupNorm(const Lowering& op, int axis, std::optional<int64_t> groups) {
    const Value x = op.in("X");
    require_floating(x);
    if (x.rank() < 2) invalid("the input must have a batch and channels, but its rank is {}", x.rank());
    const Dim& batch = x.size(0);
    const Dim& channels = x.size(axis);
    if (groups)
      op.graph().require(Relation::kMultipleOf, channels, *groups,
                         "{} channels do not divide into {} groups");
    const Shape grouped =
        groups ? Shape{batch, *groups, floor_div(channels, *groups)} : Shape{batch, channels, 1};
    Axes spatial = identity_permutation(x.rank());
    std::erase_if(spatial, [&](int each) { return each == 0 || each == axis; });
    Shape per_sample(x.rank(), 1);
    per_sample[0] = batch;
    per_sample[axis] = channels;

    const auto group_mean = [&](Value terms) {
      return reduce(Reduction::kMean, reshape(reduce(Reduction::kMean, terms, spatial), grouped), {2});
    };
    const auto spread = [&](Value statistic) {
      return reshape(broadcast_to(statistic, grouped), per_sample);
    };
    mean = group_mean(x);
    const Value centre = spread(mean);
    // Each pass subtracts the mean for itself, which is cheaper than keeping the difference.
    variance = group_mean(map(Function::kPower, {centre - x, 2}));
    inverse_deviation = 1 / sqrt(variance + op.real("epsilon"));
    Value factor = spread(inverse_deviation);
    if (op.has("Scale")) factor = factor * per_channel(op.in("Scale"), x, axis);
    result = (x - centre) * factor;
    if (op.has("Bias")) result = result + per_channel(op.in("Bias"), x, axis);
  }

  Value result;
  Value mean, variance, inverse_deviation;  // [batch, groups, 1]
};

void lower_group_norm(Lowering& op) {
  const int64_t groups = count_of(op, "groups");
  const GroupNorm norm(op, channel_axis(op, "data_layout", op.in("X")), groups);
  op.out("Y", norm.result);
  op.out("Mean", reshape(norm.mean, {norm.mean.size(0), groups}));
  op.out("Variance", reshape(norm.variance, {norm.mean.size(0), groups}));
}

void lower_instance_norm(Lowering& op) {
  const GroupNorm norm(op, 1, std::nullopt);
  op.out("Y", norm.result);
  op.out("SavedMean", reshape(norm.mean, {product(norm.mean.shape())}));
  op.out("SavedVariance", reshape(norm.inverse_deviation, {product(norm.mean.shape())}));
}

// Local response

void lower_lrn(Lowering& op) {
  const Value image = image_in(op, "X", "data_format");
  require_floating(image);
  constexpr int64_t kWidest = 1023;
  const int64_t width = op.integer("n");
  if (width < 1 || width > kWidest || width % 2 == 0)
    invalid("'n' must be odd and from 1 to {}, but it is {}", kWidest, width);
  Shape margin = image.shape();
  margin[3] = width / 2;
  const Value zeros = broadcast_to(scalar_like(image, 0), margin);
  const Value squares = concat({zeros, image * image, zeros}, 3);
  Value sum = slice_axis(squares, 3, 0, image.size(3));
  for (int64_t start = 1; start < width; ++start) sum = sum + slice_axis(squares, 3, start, image.size(3));
  const Value base = sum * op.real("alpha") + op.real("k");
  // The usual exponent takes two roots, which cost far less than a power.
  const double beta = op.real("beta");
  const Value divisor = beta == 0.75 ? sqrt(base * sqrt(base)) : map(Function::kPower, {base, beta});
  image_out(op, "Out", "data_format", image / divisor);
  image_out(op, "MidOut", "data_format", base);
}

// Rows

void lower_rms_norm(Lowering& op) {
  Value x = op.in("x");
  require_floating(x);
  if (op.real("quant_scale") > 0)
    unimplemented("a quantised result, which 'quant_scale' asks for, is not supported");
  const int first = op.axis("begin_norm_axis", x.rank());
  const Shape inner(x.shape().begin() + first, x.shape().end());
  const auto parameter = [&](std::string_view slot) { return reshape(op.in(slot), inner); };
  if (op.has("residual")) {
    x = x + reshape(op.in("residual"), x.shape());
    if (op.has("bias")) x = x + parameter("bias");
  }
  Axes axes = identity_permutation(x.rank());
  axes.erase(axes.begin(), axes.begin() + first);
  const Value factor = 1 / sqrt(reduce(Reduction::kMean, x * x, axes) + op.real("epsilon"));
  const Value y = x * factor * parameter("norm_weight");
  op.out("out", op.has("norm_bias") ? y + parameter("norm_bias") : y);
  op.out("residual_out", x);
  op.out("inv_var", reshape(factor, Shape(x.shape().begin(), x.shape().begin() + first)));
}

// Past batches

void lower_data_norm(Lowering& op) {
  const Value x = op.in("X");
  require_rank(x, 2, "the input");
  require_floating(x);
  const auto parameter = [&](std::string_view slot) { return per_channel(op.in(slot), x, 1); };
  const Value means = parameter("BatchSum") / parameter("BatchSize");
  const Value scales = sqrt(parameter("BatchSize") / parameter("BatchSquareSum"));
  Value y = (x - means) * scales;
  if (op.flag("enable_scale_and_shift")) y = y * parameter("scale_w") + parameter("bias");

  // A slot starts with the number of times that it was shown, and one never shown is all zeros.
  if (const int64_t width = op.integer("slot_dim"); width > 0) {
    constexpr double kLeastShows = 1e-7;
    op.graph().require(Relation::kMultipleOf, x.size(1), width, "{} columns do not divide into slots of {}");
    const Shape slots{x.size(0), floor_div(x.size(1), width), width};
    const Value shows = slice_axis(reshape(x, slots), 2, 0, 1);
    y = reshape(select(less(abs(shows), kLeastShows), 0, reshape(y, slots)), x.shape());
  }
  op.out("Y", y);
  op.out("Means", reshape(means, {means.size(1)}));
  op.out("Scales", reshape(scales, {scales.size(1)}));
}

// Weights

// Divides by the largest singular value, as power iteration from the vectors U and V estimates it.
void lower_spectral_norm(Lowering& op) {
  const Value weight = op.in("Weight");
  require_floating(weight);
  constexpr int64_t kMostIterations = 1000;
  const int64_t iterations = op.integer("power_iters");
  if (iterations < 0 || iterations > kMostIterations)
    invalid("'power_iters' must be from 0 to {}, but it is {}", kMostIterations, iterations);
  const Value moved = move_axis(weight, op.axis("dim", weight.rank()), 0);
  const Value matrix = reshape(moved, {moved.size(0), product(std::span(moved.shape()).subspan(1))});
  const auto unit = [&](Value x) {
    return x / (sqrt(reduce(Reduction::kSum, x * x, {0, 1})) + op.real("eps"));
  };
  Value row = reshape(op.in("U"), {1, matrix.size(0)});
  Value column = reshape(op.in("V"), {matrix.size(1), 1});
  for (int64_t i = 0; i < iterations; ++i) {
    column = reshape(unit(matmul(row, matrix)), column.shape());
    row = reshape(unit(matmul(matrix, column)), row.shape());
  }
  op.out("Out", weight / reshape(matmul(row, matmul(matrix, column)), {}));
}

OpSchema& affine_norm(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("X")
      .in("Scale", Arity::kOptional)
      .in("Bias", Arity::kOptional)
      .out("Y")
      .attr("epsilon", 1e-5F)
      .pir(type);
}

}  // namespace

void define_feature_norms(OpRegistry& ops) {
  using enum Arity;
  affine_norm(ops, "group_norm")
      .out("Mean", kOptional)
      .out("Variance", kOptional)
      .attr("groups", -1)
      .attr("data_layout", "NCHW")
      .pir_attr("data_format", "data_layout")
      .lower(lower_group_norm);

  affine_norm(ops, "instance_norm")
      .out("SavedMean", kOptional)
      .out("SavedVariance", kOptional)
      .lower(lower_instance_norm);

  ops.define("lrn")
      .in("X")
      .out("Out")
      .out("MidOut", kOptional)
      .attr("n", 5)
      .attr("k", 2.0F)
      .attr("alpha", 1e-4F)
      .attr("beta", 0.75F)
      .attr("data_format", "AnyLayout")
      .pir("lrn")
      .lower(lower_lrn);

  ops.define("rms_norm")
      .in("x")
      .in("bias", kOptional)
      .in("residual", kOptional)
      .in("norm_weight")
      .in("norm_bias", kOptional)
      .out("out")
      .out("residual_out", kOptional)
      .out("inv_var", kOptional)
      .required("epsilon", AttrType::kFloat)
      .required("begin_norm_axis", AttrType::kInt)
      .attr("quant_scale", -1.0F)
      .attr("quant_round_type", 0)
      .attr("quant_max_bound", 0.0F)
      .attr("quant_min_bound", 0.0F)
      .pir("rms_norm")
      .lower(lower_rms_norm);

  ops.define("data_norm")
      .in("X")
      .in("BatchSize")
      .in("BatchSum")
      .in("BatchSquareSum")
      .in("scale_w", kOptional)
      .in("bias", kOptional)
      .out("Y")
      .out("Means", kOptional)
      .out("Scales", kOptional)
      .attr("slot_dim", -1)
      .attr("enable_scale_and_shift", false)
      .lower(lower_data_norm);

  ops.define("spectral_norm")
      .in("Weight")
      .in("U")
      .in("V")
      .out("Out")
      .attr("dim", 0)
      .attr("power_iters", 1)
      .attr("eps", 1e-12F)
      .pir("spectral_norm")
      .lower(lower_spectral_norm);
}

}  // namespace sampan
