#include "sampan/primitives/scan.h"

#include <array>
#include <cmath>
#include <limits>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

// The scan in which each element combines those that it goes into in `forward`.
Scan backwards(const Scan& forward, Scan::Combine combine) {
  return {forward.axis, combine, forward.exclusive, !forward.reverse};
}

// A factor's gradient is the sum of the products that it is in, divided by it. The first zero cannot be
// divided by, so it is taken for 1; whatever follows it has no effect.
Value product_gradient(const Scan& forward, const Backward& backward) {
  const Value x = backward.operand(0);
  const Value is_zero = equal(x, 0);
  const Value earlier_zeros =
      scan(cast(is_zero, x.dtype()), {.axis = forward.axis, .exclusive = true, .reverse = forward.reverse});
  const Value after_zero = less(0, earlier_zeros);
  const Value lifted = select(after_zero, x, select(is_zero, 1, x));
  const Scan sum = backwards(forward, Scan::Combine::kSum);
  return select(after_zero, 0,
                select(is_zero, scan(backward.gradient * scan(lifted, forward), sum),
                       scan(backward.gradient * backward.result, sum) / x));
}

// The sum of gradient[j]·exp(x[i] - result[j]) is taken in logarithms, for each sign of the gradient.
Value log_sum_exp_gradient(const Scan& forward, const Backward& backward) {
  const auto positive_part = [&](Value gradient) {
    const Value terms = log(maximum(gradient, 0)) - backward.result;
    return exp(scan(terms, backwards(forward, Scan::Combine::kLogSumExp)) + backward.operand(0));
  };
  return positive_part(backward.gradient) - positive_part(-backward.gradient);
}

}  // namespace

double Scan::empty_total() const {
  if (combine == Combine::kLogSumExp) return -std::numeric_limits<double>::infinity();
  return combine == Combine::kProduct ? 1 : 0;
}

Type Scan::type(Graph& /*graph*/, Operands operands) const {
  const Value x = operands[0];
  SAMPAN_ASSERT(axis >= 0 && axis < x.rank());
  SAMPAN_ASSERT(!exclusive || (combine != Combine::kMax && combine != Combine::kMin));
  require_arithmetic(x.dtype());
  if (x.dtype() == DType::kBool) invalid("the input must hold numbers, but it is bool");
  if (combine == Combine::kLogSumExp) require_floating(x);
  return x.type();
}

Value Scan::gradient(const Backward& backward, int /*operand*/) const {
  switch (combine) {
    case Combine::kSum: return scan(backward.gradient, backwards(*this, combine));
    case Combine::kProduct: return product_gradient(*this, backward);
    case Combine::kLogSumExp: return log_sum_exp_gradient(*this, backward);
    default: no_gradient_for("a running maximum or minimum");
  }
}

std::string Scan::describe() const {
  constexpr std::array kNames{"sum", "product", "max", "min", "log_sum_exp"};
  return text("{} {}{}{}", kNames.at(static_cast<size_t>(combine)), axis, exclusive ? " exclusive" : "",
              reverse ? " reverse" : "");
}

double log_add_exp(double a, double b) {
  if (a == b) return a + std::log(2.0);  // Infinities too, whose difference is NaN.
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace sampan
