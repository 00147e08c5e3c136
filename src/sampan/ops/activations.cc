// Functions of one tensor, element by element.
#include <limits>
#include <numbers>

#include "sampan/ops/layout.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

using Formula = std::function<Value(Value x, const Lowering& op)>;

OpSchema& unary(OpRegistry& ops, std::string_view type, std::string_view pir_name, Formula formula) {
  return ops.define(type).in("X").out("Out").pir(pir_name).lower(
      [formula = std::move(formula)](Lowering& op) { op.out("Out", formula(op.in("X"), op)); });
}

// For formulas whose constants would be truncated on integers.
OpSchema& activation(OpRegistry& ops, std::string_view type, std::string_view pir_name, Formula formula) {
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

}  // namespace

void define_activations(OpRegistry& ops) {
  using Op = const Lowering&;
  for (const Function function : {Function::kAbs, Function::kFloor, Function::kSqrt, Function::kExp,
                                  Function::kLog, Function::kTanh, Function::kSigmoid, Function::kErf}) {
    const std::string_view name = definition_of(function).name;
    unary(ops, name, name, [function](Value x, Op) { return map(function, {x}); });
  }
  unary(ops, "square", "square", [](Value x, Op) { return x * x; });
  activation(ops, "reciprocal", "reciprocal", [](Value x, Op) { return 1 / x; });
  activation(ops, "rsqrt", "rsqrt", [](Value x, Op) { return 1 / sqrt(x); });
  activation(ops, "relu", "relu",
             [](Value x, Op) { return clamp(x, 0, std::numeric_limits<double>::infinity()); });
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
  activation(ops, "silu", "silu", [](Value x, Op) { return x * sigmoid(x); });
  activation(ops, "swish", "swish", [](Value x, Op op) { return x * sigmoid(x * op.real("beta")); })
      .attr("beta", 1.0F)
      .pir_lacks({"beta"});
  activation(ops, "gelu", "gelu", gelu).attr("approximate", false);
}

}  // namespace sampan
