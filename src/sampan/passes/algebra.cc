#include <algorithm>
#include <cmath>

#include "sampan/passes/rules.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

using enum Function;

// x·1 = x + 0 = x
Rule drop_neutral(std::string_view name, Pattern pattern, double neutral) {
  return {name, std::move(pattern), [neutral](const Match& m) -> Outcome {
            if (number(m, kA) != neutral) return Declined{"the constant is not neutral"};
            return m[kX];
          }};
}

// x / c = x · (1 / c). Changes rounding.
Outcome divide_by_constant(const Match& m) {
  if (m.root.dtype() != DType::kFloat32) return Declined{"only float32 gains"};
  if (m[kX].as<Constant>() != nullptr) return Declined{"the quotient will be folded"};
  const Tensor& divisors = m[kA].as<Constant>()->tensor;
  for (const float divisor : std::span(divisors.as<float>(), divisors.count())) {
    if (!std::isnormal(divisor) || !std::isnormal(1 / divisor))
      return Declined{"the reciprocal is out of range"};
  }
  return m[kX] * (1 / m[kA]);
}

Outcome small_power(const Match& m) {
  const Value x = m[kX];
  const double exponent = number(m, kA);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  return Declined{"the exponent is not 1, 2 or 3"};
}

// f(broadcast(x), y) = broadcast(f(x, y)). A map broadcasts by itself, so often nothing is left to do after.
Outcome sink_broadcast(const Match& m) {
  std::vector<Value> operands = m.root.operands();
  for (Value& operand : operands) {
    if (operand.as<Broadcast>() != nullptr) operand = operand.operand(0);
  }
  if (operands == m.root.operands()) return Declined{"no operand is a broadcast"};
  return broadcast_to(m.root.graph().add_primitive(m.root.primitive(), std::move(operands)), m.root.shape());
}

// Paddle's `where` broadcasts its condition as a number.
Outcome drop_casts_of_bool(const Match& m) {
  if (m[kX].dtype() != DType::kBool) return Declined{"the first cast may round"};
  return cast(m[kX], m.root.dtype());
}

// float32(a < b) = a < b ? 1 : 0, which a formula computes without storing the bools.
Outcome mask_as_select(const Match& m) {
  const Value mask = m[kX];
  if (m.root.dtype() != DType::kFloat32 || mask.dtype() != DType::kBool || mask.use_count() > 1 ||
      mask.operand(0).dtype() != DType::kFloat32) {
    return Declined{"not a comparison of floats that serves only as a float32 mask"};
  }
  return select(mask, scalar_like(m.root, 1), 0);
}

// bool(mask ? 1 : 0) = mask
Outcome select_as_mask(const Match& m) {
  if (m.root.dtype() != DType::kBool || number(m, kA) != 1 || number(m, kB) != 0)
    return Declined{"the result is not the mask"};
  return m[kX];
}

// Summing in stages also keeps the rounding error of a long sum down.
Outcome reduce_last_axis_first(const Match& m) {
  const Value x = m[kX];
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (m.root.size(axis) == 1 && x.size(axis) != 1) axes.push_back(axis);
  }
  if (axes.size() < 2 || x.dtype() != DType::kFloat32) return Declined{"not several axes of float32"};
  const Reduce& whole = *m.root.as<Reduce>();
  return emit(whole, {reduce(whole.reduction, x, {axes.back()})});
}

}  // namespace

Rules algebra() {
  const Pattern constant = is<Constant>().as(kA);
  return {
      drop_neutral("times_one", kX * scalar(kA), 1),
      drop_neutral("plus_zero", kX + scalar(kA), 0),
      {"divide_by_constant", call(kDivide, {kX, constant}), divide_by_constant},
      {"subtract_constant", call(kSubtract, {kX, constant}),
       [](const Match& m) -> Outcome {
         if (!is_floating(m.root.dtype())) return Declined{"an integer may have no negative"};
         return m[kX] + -m[kA];
       }},
      {"small_power", call(kPower, {kX, scalar(kA)}), small_power},
      {"mask_as_select", is<Cast>({is<Map>().as(kX)}), mask_as_select},
      {"select_as_mask", is<Cast>({call(kSelect, {kX, scalar(kA), scalar(kB)})}), select_as_mask},
      {"broadcast_after_map", is<Map>(), sink_broadcast},
      {"broadcast_after_cast", is<Cast>(), sink_broadcast},
      {"merge_broadcasts", is<Broadcast>({is<Broadcast>({kX})}),
       [](const Match& m) { return broadcast_to(m[kX], m.root.shape()); }},
      {"drop_casts_of_bool", is<Cast>({is<Cast>({kX})}), drop_casts_of_bool},
      {"merge_reshapes", is<Reshape>({is<Reshape>({kX})}),
       [](const Match& m) { return reshape(m[kX], m.root.shape()); }},
      {"drop_reshape", is<Reshape>({kX}),
       [](const Match& m) -> Outcome {
         if (m[kX].shape() != m.root.shape()) return Declined{"the shape changes"};
         return m[kX];
       }},
  };
}

Rules reductions() { return {{"reduce_last_axis_first", is<Reduce>({kX}), reduce_last_axis_first}}; }

}  // namespace sampan::rules
