// Shortens the steps that simulate quantisation: clamp, scale up, round, and scale down by two factors.
#include <algorithm>
#include <cmath>

#include "sampan/passes/rules.h"

namespace sampan::rules {
namespace {

using enum Function;

// clamp(clamp(x, a, b), low, high) = clamp(x, clamp(a, low, high), clamp(b, low, high)). A layer then takes
// a ReLU, the clamp after it and the first factor all into its epilogue.
Outcome merge_clamps(const Match& m) {
  const double low = number(m, kLow);
  const double high = number(m, kHigh);
  if (m.root.dtype() != DType::kFloat32 || m[kY].use_count() > 1) return Declined{"nothing is saved"};
  if (!(low <= high && number(m, kA) <= number(m, kB))) return Declined{"the bounds are out of order"};
  return clamp(m[kX], std::clamp(number(m, kA), low, high), std::clamp(number(m, kB), low, high));
}

// level·a·b = level·(a·b). Changes rounding.
Outcome merge_factors(const Match& m) {
  const auto factor = static_cast<float>(number(m, kA) * number(m, kB));
  if (m.root.dtype() != DType::kFloat32 || !std::isnormal(factor))
    return Declined{"the product is out of range"};
  return m[kX] * factor;
}

bool is_level(Value value) {
  const auto is = [](Value x, Function function) {
    return x.as<Map>() != nullptr && x.as<Map>()->function == function;
  };
  return is(value, kRound) || (is(value, kClamp) && is(value.operand(0), kRoundEven));
}

}  // namespace

Rules quantization() {
  const Pattern clamped = call(kClamp, {kX, scalar(kA), scalar(kB)}).as(kY);
  return {
      {"merge_clamps", call(kClamp, {clamped, scalar(kLow), scalar(kHigh)}), merge_clamps},
      {"merge_factors", Pattern(is_level).as(kX) * scalar(kA) * scalar(kB), merge_factors},
  };
}

}  // namespace sampan::rules
