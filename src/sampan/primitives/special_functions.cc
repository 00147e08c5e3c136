#include "sampan/primitives/special_functions.h"

#include <cmath>
#include <initializer_list>
#include <limits>
#include <numbers>

namespace sampan {
namespace {

using std::numbers::pi;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

}  // namespace

// Winitzki's approximation is good to 0.2%, and each step of Halley's method triples the digits.
double erf_inverse(double y) {
  const double size = std::abs(y);
  if (!(size < 1)) return size == 1 ? std::copysign(kInfinity, y) : kNaN;
  constexpr double kFit = 0.147;
  const double logarithm = std::log1p(-size) + std::log1p(size);
  const double middle = 2 / (pi * kFit) + logarithm / 2;
  double x = std::sqrt(std::fmax(std::sqrt(middle * middle - logarithm / kFit) - middle, 0));
  for (int step = 0; step < 3; ++step) {
    const double miss = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= miss / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x) + x * miss);
  }
  return std::copysign(x, y);
}

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

// Reflection makes the argument positive, and the recurrence makes it large enough for the asymptotic series.
double digamma(double x) {
  if (x <= 0) return x == std::floor(x) ? kNaN : digamma(1 - x) - pi / std::tan(pi * (x - std::round(x)));
  double total = 0;
  while (x < 12) {
    total -= 1 / x;
    x += 1;
  }
  double series = 0;
  for (const double term : {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = (series + term) / (x * x);
  return total + std::log(x) - 0.5 / x - series;
}

}  // namespace sampan
