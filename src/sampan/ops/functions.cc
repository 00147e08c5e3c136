// The functions of mathematics, and rounding, element by element.
#include <cmath>
#include <numbers>

#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"

namespace sampan::numerics {
namespace {

using enum Function;
using Op = const Lowering&;

// A function whose values are fractions takes integers as float32.
Value as_fractional(Value x) {
  return is_integer(x.dtype()) || x.dtype() == DType::kBool ? cast(x, DType::kFloat32) : x;
}

OpSchema& fractional(OpRegistry& ops, std::string_view name, Value (*formula)(Value)) {
  return unary(ops, name, name, [formula](Value x, Op) { return formula(as_fractional(x)); });
}

// In float64, so that a float32 power of the base gives a whole number, which models then round down.
Value logarithm(Value x, double natural_log_of_base) {
  return cast(log(cast(x, DType::kFloat64)) / natural_log_of_base, x.dtype());
}

Value rounded(Function rounding, Value x, Op op) {
  const int64_t decimals = op.integer("decimals");
  if (decimals == 0 || !is_floating(x.dtype())) return map(rounding, {x});
  const double unit = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals > 0 ? map(rounding, {x * unit}) / unit : map(rounding, {x / unit}) * unit;
}

Value logit(Value x, Op op) {
  require_floating(x);
  const double margin = op.real("eps");
  const Value p = margin != 0 ? clamp(x, margin, 1 - margin) : x;
  return log(p / (1 - p));
}

Value is_infinite(Value x) { return equal(abs(as_fractional(x)), kInfinity); }
Value is_finite(Value x) { return less(abs(as_fractional(x)), kInfinity); }

// The second version tests each element. The first says whether any, or all, pass.
void test_operators(OpRegistry& ops, std::string_view name, std::string_view second_version,
                    Value (*test)(Value), Reduction reduction) {
  unary(ops, second_version, name, [test](Value x, Op) { return test(x); });
  unary(ops, name, "", [=](Value x, Op) { return reshape(reduce_whole(reduction, test(x)), {1}); });
}

}  // namespace

void define_functions(OpRegistry& ops) {
  for (const Function function :
       {kSqrt, kExp,  kExpm1, kLog,   kLog1p, kSin,     kCos, kTan,        kAsin,     kAcos,   kSinh,
        kCosh, kTanh, kAsinh, kAcosh, kAtanh, kSigmoid, kErf, kErfInverse, kLogGamma, kDigamma}) {
    const std::string_view name = definition_of(function).name;
    OpSchema& schema =
        unary(ops, name, name, [function](Value x, Op) { return map(function, {as_fractional(x)}); });
    if (function == kLogGamma) schema.pir("gammaln");
  }
  fractional(ops, "reciprocal", [](Value x) { return 1 / x; });
  fractional(ops, "rsqrt", [](Value x) { return 1 / sqrt(x); });
  fractional(ops, "atan", [](Value x) { return map(kAtan2, {x, 1}); });
  fractional(ops, "log2", [](Value x) { return logarithm(x, std::numbers::ln2); });
  fractional(ops, "log10", [](Value x) { return logarithm(x, std::numbers::ln10); });
  unary(ops, "logit", "logit", logit).attr("eps", 1e-6F);

  unary(ops, "abs", "abs", [](Value x, Op) { return abs(x); });
  unary(ops, "square", "square", [](Value x, Op) { return x * x; });
  unary(ops, "sign", "sign",
        [](Value x, Op) { return select(less(0, x), 1, select(less(x, 0), -1, scalar_like(x, 0))); });

  unary(ops, "floor", "floor", [](Value x, Op) { return floor(x); });
  unary(ops, "ceil", "ceil", [](Value x, Op) { return ceiling(x); });
  unary(ops, "trunc", "trunc", [](Value x, Op) { return truncated(x); });
  // Paddle 2 rounds ties away from zero, and Paddle 3 to the even neighbour, so these are two operators.
  unary(ops, "round", "", std::bind_front(rounded, kRound)).attr("decimals", 0);
  unary(ops, "rint", "round", std::bind_front(rounded, kRoundEven))
      .attr("decimals", 0)
      .pir("rint")
      .pir_lacks({"decimals"});

  test_operators(ops, "isnan", "isnan_v2", is_nan, Reduction::kSum);
  test_operators(ops, "isinf", "isinf_v2", is_infinite, Reduction::kSum);
  test_operators(ops, "isfinite", "isfinite_v2", is_finite, Reduction::kProduct);
}

}  // namespace sampan::numerics
