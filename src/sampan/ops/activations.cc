// The activation functions of networks.
#include <numbers>

#include "sampan/base/error.h"
#include "sampan/ops/layout.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/random.h"

namespace sampan::numerics {
namespace {

using Op = const Lowering&;

// Integers are refused, as the constants would be truncated.
OpSchema& activation(OpRegistry& ops, std::string_view type, std::string_view pir_name,
                     UnaryFormula formula) {
  return unary(ops, type, pir_name, [formula = std::move(formula)](Value x, const Lowering& op) {
    require_floating(x);
    return formula(x, op);
  });
}

Value leaky(Value x, Argument slope) { return select(less(0, x), x, x * slope); }

Value gelu(Value x, const Lowering& op) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Value step = op.flag("approximate") ? tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))
                                            : map(Function::kErf, {x * (sqrt2 / 2)});
  return x * (step * 0.5 + 0.5);
}

Value prelu(Value x, const Lowering& op) {
  const Value alpha = op.in("Alpha");
  switch (op.choice("mode", {"all", "channel", "element"})) {
    case 0: return leaky(x, reshape(alpha, {}));
    case 1: return leaky(x, per_channel(alpha, x, channel_axis(op, "data_format", x)));
    default:
      return leaky(x,
                   reshape(alpha, Shape(x.shape().begin() + checked_axis(0, x.rank()) + 1, x.shape().end())));
  }
}

// x where it is positive, and else alpha·(exp(x / width) - 1).
Value exponential_unit(Value x, double alpha, double width = 1) {
  return select(less(0, x), x, map(Function::kExpm1, {minimum(0, x) / width}) * alpha);
}

// tanh(log(1 + e)) = n / (n + 2) for n = e·(e + 2), so one exponential serves. Paddle 1.x wrote a threshold
// of -1 for none.
Value mish(Value x, Op op) {
  constexpr double kSaturated = 20;  // From here on the tanh is 1, in float64 too.
  const double threshold = op.real("threshold");
  if (threshold > 0 && threshold < kSaturated) return x * tanh(softplus(x, 1, threshold));
  const Value e = exp(minimum(x, kSaturated));
  const Value n = e * (e + 2);
  return x * (n / (n + 2));
}

Value maxout(Value x, Op op) {
  const int axis = op.axis("axis", x.rank());
  const int64_t groups = op.positive("groups");
  op.graph().require(Relation::kMultipleOf, x.size(axis), groups,
                     "{} channels do not divide into groups of {}");
  Shape shape = x.shape();
  shape[axis] = floor_div(x.size(axis), groups);
  shape.insert(shape.begin() + axis + 1, groups);
  return without_axes(reduce(Reduction::kMax, reshape(x, shape), {axis + 1}), {axis + 1});
}

// Without Y, the two halves of X's last axis take the places of X and Y.
Value swiglu(Value x, Op op) {
  if (op.has("Y")) return x * sigmoid(x) * op.in("Y");
  const int axis = checked_axis(-1, x.rank());
  op.graph().require(Relation::kMultipleOf, x.size(axis), 2, "a last axis of size {0} has no halves");
  const Dim half = floor_div(x.size(axis), 2);
  const Value gate = slice_axis(x, axis, 0, half);
  return gate * sigmoid(gate) * slice_axis(x, axis, half, half);
}

void lower_rrelu(Lowering& op) {
  const Value x = op.in("X");
  require_floating(x);
  const double lower = op.real("lower");
  const double upper = op.real("upper");
  const Value fraction =
      op.flag("is_test") ? scalar_like(x, 0.5) : op.graph().add(Random{x.shape(), 0, x.dtype()});
  const Value slope = fraction * (upper - lower) + lower;
  op.out("Out", leaky(x, slope));
  op.out("Noise", select(less(x, 0), slope, 1));
}

void define_exponential_activations(OpRegistry& ops) {
  activation(ops, "elu", "elu", [](Value x, Op op) {
    return exponential_unit(x, op.real("alpha"));
  }).attr("alpha", 1.0F);
  activation(ops, "celu", "celu", [](Value x, Op op) {
    return exponential_unit(x, op.real("alpha"), op.real("alpha"));
  }).attr("alpha", 1.0F);
  activation(ops, "selu", "selu",
             [](Value x, Op op) { return exponential_unit(x, op.real("alpha")) * op.real("scale"); })
      .attr("scale", 1.0507009873554805F)
      .attr("alpha", 1.6732632423543772F);
  activation(ops, "softplus", "softplus",
             [](Value x, Op op) { return softplus(x, op.real("beta"), op.real("threshold")); })
      .attr("beta", 1.0F)
      .attr("threshold", 20.0F);
  activation(ops, "soft_relu", "soft_relu", [](Value x, Op op) {
    return log_1p_exp(clamp(x, -op.real("threshold"), op.real("threshold")));
  }).attr("threshold", 40.0F);
  activation(ops, "logsigmoid", "logsigmoid", [](Value x, Op) { return -log_1p_exp(-x); });
  activation(ops, "mish", "mish", mish).attr("threshold", 20.0F).pir_attr("lambda", "threshold");
  activation(ops, "tanh_shrink", "tanh_shrink", [](Value x, Op) { return x - tanh(x); });
  activation(ops, "stanh", "stanh",
             [](Value x, Op op) { return tanh(x * op.real("scale_a")) * op.real("scale_b"); })
      .attr("scale_a", 0.67F)
      .attr("scale_b", 1.7159F);
  activation(ops, "silu", "silu", [](Value x, Op) { return x * sigmoid(x); });
  activation(ops, "swish", "swish", [](Value x, Op op) { return x * sigmoid(x * op.real("beta")); })
      .attr("beta", 1.0F)
      .pir_lacks({"beta"});
  activation(ops, "swiglu", "swiglu", swiglu).in("Y", Arity::kOptional);
  activation(ops, "gelu", "gelu", gelu).attr("approximate", false);
}

}  // namespace

void define_activations(OpRegistry& ops) {
  define_exponential_activations(ops);
  activation(ops, "relu", "relu", [](Value x, Op) { return clamp(x, 0, kInfinity); });
  activation(ops, "relu6", "relu6", [](Value x, Op op) { return clamp(x, 0, op.real("threshold")); })
      .attr("threshold", 6.0F)
      .pir_lacks({"threshold"});
  activation(ops, "leaky_relu", "leaky_relu", [](Value x, Op op) { return leaky(x, op.real("alpha")); })
      .attr("alpha", 0.02F)
      .pir_attr("negative_slope", "alpha");
  activation(ops, "prelu", "prelu", prelu).in("Alpha").attr("mode", "all").attr("data_format", "NCHW");
  activation(ops, "hard_sigmoid", "hardsigmoid",
             [](Value x, Op op) { return clamp(x * op.real("slope") + op.real("offset"), 0, 1); })
      .attr("slope", 0.2F)
      .attr("offset", 0.5F);
  activation(ops, "hard_swish", "hardswish",
             [](Value x, Op op) {
               return x * clamp(x + op.real("offset"), 0, op.real("threshold")) / op.real("scale");
             })
      .attr("offset", 3.0F)
      .attr("threshold", 6.0F)
      .attr("scale", 6.0F)
      .pir_lacks({"offset", "threshold", "scale"});
  activation(ops, "brelu", "hardtanh",
             [](Value x, Op op) { return clamp(x, op.real("t_min"), op.real("t_max")); })
      .attr("t_min", 0.0F)
      .attr("t_max", 24.0F);
  activation(ops, "thresholded_relu", "thresholded_relu",
             [](Value x, Op op) { return select(less_equal(x, op.real("threshold")), op.real("value"), x); })
      .attr("threshold", 1.0F)
      .attr("value", 0.0F);
  activation(ops, "hard_shrink", "hardshrink", [](Value x, Op op) {
    return select(less_equal(abs(x), op.real("threshold")), 0, x);
  }).attr("threshold", 0.5F);
  activation(ops, "softshrink", "softshrink",
             [](Value x, Op op) { return x - clamp(x, -op.real("lambda"), op.real("lambda")); })
      .attr("lambda", 0.5F)
      .pir_attr("threshold", "lambda");
  activation(ops, "softsign", "softsign", [](Value x, Op) { return x / (abs(x) + 1); });
  activation(ops, "maxout", "maxout", maxout).required("groups", AttrType::kInt).attr("axis", 1);
  ops.define("rrelu")
      .in("X")
      .out("Out")
      .out("Noise", Arity::kOptional)
      .attr("lower", 1.0F / 8)
      .attr("upper", 1.0F / 3)
      .attr("is_test", false)
      .impure()
      .pir("rrelu")
      .lower(lower_rrelu);
}

}  // namespace sampan::numerics
