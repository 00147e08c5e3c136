// Layer norm that a model spells out in means and roots. These rules change rounding.
#include <algorithm>

#include "sampan/passes/rules.h"
#include "sampan/primitives/movement.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

using enum Function;

Pattern mean_of_last_axis(Pattern operand) {
  const auto test = [](Value value) {
    const auto* reduce = value.as<Reduce>();
    if (reduce == nullptr || reduce->reduction != Reduction::kMean || value.rank() == 0) return false;
    Shape kept = value.operand(0).shape();
    kept.back() = 1;
    return value.shape() == kept;
  };
  return Pattern(test, {std::move(operand)});
}

Pattern scalar_equal_to(double number) {
  return Pattern([number](Value value) { return scalar_value(value) == number; });
}

Outcome normalize(const Match& m) {
  const Value x = m[kX];
  if (x.dtype() != DType::kFloat32) return Declined{"only float32 gains"};
  const auto filled = [&](double value) {
    return broadcast_to(reshape(scalar_like(x, value), {1}), {x.size(-1)});
  };
  return emit(Normalize{number(m, kA)}, {x, filled(1), filled(0)});
}

// (n·scale + shift)·a = n·(scale·a) + shift·a, and likewise a sum joins the shift.
Outcome fold_vector(const Match& m) {
  const Value normal = m[kY];
  if (normal.use_count() > 1) return Declined{"the norm has other uses"};
  const Dim width = m[kA].size(-1);
  if (product(m[kA].shape()) != width || (width != 1 && width != normal.size(-1)))
    return Declined{"the constant is not a vector along the normalised axis"};
  const Value vector = reshape(m[kA], {width});
  std::vector<Value> operands = normal.operands();
  const Function function = m.root.as<Map>()->function;
  if (function == kMultiply) operands[1] = operands[1] * vector;
  operands[2] = map(function, {operands[2], vector});
  return emit(*normal.as<Normalize>(), std::move(operands));
}

}  // namespace

Rules normalizations() {
  const Pattern centred = call(kSubtract, {kX, mean_of_last_axis(kX)}).as(kY);
  const Pattern variance = mean_of_last_axis(Pattern(kY) * kY) + scalar(kA);
  const Pattern deviation = call(kSqrt, {variance});
  const Pattern normal = is<Normalize>().as(kY);
  const Pattern constant = is<Constant>().as(kA);
  return {
      {"norm_by_quotient", call(kDivide, {centred, deviation}), normalize},
      {"norm_by_reciprocal", centred * call(kDivide, {scalar_equal_to(1), deviation}), normalize},
      {"norm_by_power", centred * call(kPower, {variance, scalar_equal_to(-0.5)}), normalize},
      {"fold_norm_scale", normal * constant, fold_vector},
      {"fold_norm_shift", normal + constant, fold_vector},
  };
}

}  // namespace sampan::rules
