// Running totals along an axis.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// Element i along `axis` combines the operand's elements up to i. A NaN spreads to all that follow it.
struct Scan {
  static constexpr std::string_view kName = "scan";
  enum class Combine : uint8_t { kSum, kProduct, kMax, kMin, kLogSumExp };
  int axis;
  Combine combine = Combine::kSum;
  bool exclusive = false;  // Element i itself is left out, so the first result is `empty_total()`.
  bool reverse = false;    // It runs from the end of the axis.

  // What no elements combine to. Max and min have no such value, and are never exclusive.
  double empty_total() const;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  std::string describe() const;
  bool operator==(const Scan&) const = default;
};

// scan(x, {.axis = 1, .exclusive = true})
inline Value scan(Value x, const Scan& how) { return emit(how, {x}); }

// log(exp(a) + exp(b)), without overflow.
double log_add_exp(double a, double b);

}  // namespace sampan
