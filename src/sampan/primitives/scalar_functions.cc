// The table of scalar functions: what each computes, its derivative, and its action on sizes.
// At a kink the derivative is the one that Paddle chooses.
#include <array>
#include <cmath>
#include <numbers>

#include "sampan/base/error.h"
#include "sampan/base/integers.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/special_functions.h"

namespace sampan {
namespace {

using enum Function;
using enum ScalarFunction::Kind;
using B = const Backward&;
using D = const Dim&;
using I = int64_t;
using V = Value;

// Integers wrap, as they do in Paddle.
I wrapping_add(I a, I b) { return static_cast<I>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b)); }
I wrapping_multiply(I a, I b) { return static_cast<I>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b)); }
I negated(I a) { return wrapping_multiply(a, -1); }

I quotient(I a, I b) {
  if (b == 0) invalid("the integer {} is divided by zero", a);
  return b == -1 ? negated(a) : a / b;
}

I floored_quotient(I a, I b) { return b == 0 || b == -1 ? quotient(a, b) : floor_div(a, b); }

I integer_power(I base, I exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  I power = 1;
  for (; exponent > 0; exponent /= 2, base = wrapping_multiply(base, base)) {
    if (exponent % 2 == 1) power = wrapping_multiply(power, base);
  }
  return power;
}

// With the sign of the divisor.
double real_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// The quotient that goes with that remainder. a / b itself may round up to the next integer.
double real_floored_quotient(double a, double b) {
  if (b == 0) return a / b;
  const double rest = std::fmod(a, b);
  return std::nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
}

// A count outside the width shifts everything out.
I shifted_left(I a, I count) {
  return count < 0 || count > 63 ? 0 : static_cast<I>(static_cast<uint64_t>(a) << count);
}
I shifted_right(I a, I count) { return a >> (count < 0 || count > 63 ? 63 : count); }

// Each keeps a NaN in either argument.
constexpr auto kLarger = [](auto a, auto b, auto) { return a < b || std::isnan(b) ? b : a; };
constexpr auto kSmaller = [](auto a, auto b, auto) { return b < a || std::isnan(b) ? b : a; };
constexpr auto kClamped = [](auto x, auto low, auto high) { return x < low ? low : high < x ? high : x; };
constexpr auto kSelected = [](auto condition, auto a, auto b) { return condition != 0 ? a : b; };

template <class Test>
constexpr ScalarFunction predicate(Function function, std::string_view name, int arity, Test /*test*/) {
  constexpr auto kApply = []<class T>(T a, T b, T) { return static_cast<T>(Test{}(a, b)); };
  return {function, name, arity, kPredicate, kApply, kApply};
}

// A function of one floating-point number. `Slope` gives its derivative from its argument and its result.
template <class Real, class Slope>
constexpr ScalarFunction smooth(Function function, std::string_view name, Real /*real*/, Slope /*slope*/) {
  constexpr auto kApply = [](double x, double, double) { return Real{}(x); };
  constexpr auto kGradient = [](B b, int) { return b.gradient * Slope{}(b.operand(0), b.result); };
  return {function, name, 1, kArithmetic, kApply, nullptr, kGradient};
}

template <class Integer>
constexpr ScalarFunction bitwise(Function function, std::string_view name, Integer /*integer*/) {
  return {function, name, 2, kArithmetic, nullptr, [](I a, I b, I) -> I { return Integer{}(a, b); }};
}

// The derivative of digamma, by the same steps as that.
Value trigamma(Value x) {
  using std::numbers::pi;
  const Value reflects = less(x, 0);
  Value z = select(reflects, 1 - x, x);
  Value total = scalar_like(x, 0);
  for (int step = 0; step < 12; ++step, z = z + 1) total = total + 1 / (z * z);
  Value series = scalar_like(x, 0);
  for (const double term : {-691.0 / 2730, 5.0 / 66, -1.0 / 30, 1.0 / 42, -1.0 / 30, 1.0 / 6})
    series = (series + term) / (z * z);
  total = total + (series + 0.5 / z + 1) / z;
  const Value sine = map(kSin, {x * pi});
  return select(reflects, pi * pi / (sine * sine) - total, total);
}

// The gradient goes to the first operand where `first_wins`, and else to the second.
Value route(B b, int operand, Value first_wins) {
  return operand == 0 ? select(first_wins, b.gradient, 0) : select(first_wins, 0, b.gradient);
}

Value clamp_gradient(B b, int operand) {
  if (operand > 0) return {};
  const Value x = b.operand(0);
  return select(map(kAnd, {less(b.operand(1), x), less(x, b.operand(2))}), b.gradient, 0);
}

Value power_gradient(B b, int operand) {
  const Value base = b.operand(0);
  const Value exponent = b.operand(1);
  return b.gradient * (operand == 0 ? exponent * map(kPower, {base, exponent - 1}) : b.result * log(base));
}

const auto kTable = std::to_array<ScalarFunction>({
    {kAdd, "add", 2, kArithmetic, [](double a, double b, double) { return a + b; },
     [](I a, I b, I) { return wrapping_add(a, b); }, [](B b, int) { return b.gradient; },
     [](D a, D b) { return a + b; }},
    {kSubtract, "subtract", 2, kArithmetic, [](double a, double b, double) { return a - b; },
     [](I a, I b, I) { return wrapping_add(a, negated(b)); },
     [](B b, int i) { return i == 0 ? b.gradient : -b.gradient; }, [](D a, D b) { return a - b; }},
    {kMultiply, "multiply", 2, kArithmetic, [](double a, double b, double) { return a * b; },
     [](I a, I b, I) { return wrapping_multiply(a, b); },
     [](B b, int i) { return b.gradient * b.operand(1 - i); }, [](D a, D b) { return a * b; }},
    {kDivide, "divide", 2, kArithmetic, [](double a, double b, double) { return a / b; },
     [](I a, I b, I) { return quotient(a, b); },
     [](B b, int i) { return (i == 0 ? b.gradient : -b.gradient * b.result) / b.operand(1); },
     [](D a, D b) { return floor_div(a, b); }},
    {kFloorDivide, "floor_divide", 2, kArithmetic,
     [](double a, double b, double) { return real_floored_quotient(a, b); },
     [](I a, I b, I) { return floored_quotient(a, b); }, nullptr, [](D a, D b) { return floor_div(a, b); }},
    {kRemainder, "remainder", 2, kArithmetic, [](double a, double b, double) { return real_remainder(a, b); },
     [](I a, I b, I) { return wrapping_add(a, negated(wrapping_multiply(floored_quotient(a, b), b))); },
     [](B b, int i) {
       return i == 0 ? b.gradient : -b.gradient * map(kFloorDivide, {b.operand(0), b.operand(1)});
     },
     [](D a, D b) { return a - floor_div(a, b) * b; }},
    {kPower, "power", 2, kArithmetic, [](double a, double b, double) { return std::pow(a, b); },
     [](I a, I b, I) { return integer_power(a, b); }, power_gradient},
    {kMax, "max", 2, kArithmetic, kLarger, kLarger,
     [](B b, int i) { return route(b, i, less(b.operand(1), b.operand(0))); },
     [](D a, D b) { return max(a, b); }},
    {kMin, "min", 2, kArithmetic, kSmaller, kSmaller,
     [](B b, int i) { return route(b, i, less(b.operand(0), b.operand(1))); },
     [](D a, D b) { return min(a, b); }},
    {kClamp, "clamp", 3, kArithmetic, kClamped, kClamped, clamp_gradient},
    {kSelect, "select", 3, kSelection, kSelected, kSelected,
     [](B b, int i) { return route(b, i - 1, b.operand(0)); }},

    predicate(kEqual, "equal", 2, std::equal_to()),
    predicate(kNotEqual, "not_equal", 2, std::not_equal_to()),
    predicate(kLess, "less", 2, std::less()),
    predicate(kLessEqual, "less_equal", 2, std::less_equal()),
    predicate(kAnd, "and", 2, std::logical_and()),
    predicate(kOr, "or", 2, std::logical_or()),
    predicate(kNot, "not", 1, std::equal_to()),

    {kAbs, "abs", 1, kArithmetic, [](double x, double, double) { return std::abs(x); },
     [](I x, I, I) { return x < 0 ? negated(x) : x; },
     [](B b, int) {
       return select(less(0, b.operand(0)), b.gradient, select(less(b.operand(0), 0), -b.gradient, 0));
     }},
    {kFloor, "floor", 1, kArithmetic, [](double x, double, double) { return std::floor(x); },
     [](I x, I, I) { return x; }},
    {kSqrt, "sqrt", 1, kArithmetic, [](double x, double, double) { return std::sqrt(x); }, nullptr,
     [](B b, int) { return b.gradient * 0.5 / b.result; }},
    {kExp, "exp", 1, kArithmetic, [](double x, double, double) { return std::exp(x); }, nullptr,
     [](B b, int) { return b.gradient * b.result; }},
    {kLog, "log", 1, kArithmetic, [](double x, double, double) { return std::log(x); }, nullptr,
     [](B b, int) { return b.gradient / b.operand(0); }},
    {kTanh, "tanh", 1, kArithmetic, [](double x, double, double) { return std::tanh(x); }, nullptr,
     [](B b, int) { return b.gradient * (1 - b.result * b.result); }},
    {kSigmoid, "sigmoid", 1, kArithmetic, [](double x, double, double) { return 1 / (1 + std::exp(-x)); },
     nullptr, [](B b, int) { return b.gradient * b.result * (1 - b.result); }},
    {kErf, "erf", 1, kArithmetic, [](double x, double, double) { return std::erf(x); }, nullptr,
     [](B b, int) {
       return b.gradient * exp(-b.operand(0) * b.operand(0)) * (2 * std::numbers::inv_sqrtpi);
     }},
    {kRound, "round", 1, kArithmetic, [](double x, double, double) { return std::round(x); },
     [](I x, I, I) { return x; }},
    {kRoundEven, "round_even", 1, kArithmetic, [](double x, double, double) { return std::nearbyint(x); },
     [](I x, I, I) { return x; }},

    smooth(
        kLog1p, "log1p", [](double x) { return std::log1p(x); }, [](V x, V) { return 1 / (x + 1); }),
    smooth(
        kExpm1, "expm1", [](double x) { return std::expm1(x); }, [](V, V y) { return y + 1; }),
    smooth(
        kSin, "sin", [](double x) { return std::sin(x); }, [](V x, V) { return map(kCos, {x}); }),
    smooth(
        kCos, "cos", [](double x) { return std::cos(x); }, [](V x, V) { return -map(kSin, {x}); }),
    smooth(
        kTan, "tan", [](double x) { return std::tan(x); }, [](V, V y) { return y * y + 1; }),
    smooth(
        kAsin, "asin", [](double x) { return std::asin(x); }, [](V x, V) { return 1 / sqrt(1 - x * x); }),
    smooth(
        kAcos, "acos", [](double x) { return std::acos(x); }, [](V x, V) { return -1 / sqrt(1 - x * x); }),
    {kAtan2, "atan2", 2, kArithmetic, [](double y, double x, double) { return std::atan2(y, x); }, nullptr,
     [](B b, int i) {
       const Value y = b.operand(0);
       const Value x = b.operand(1);
       return b.gradient * (i == 0 ? x : -y) / (x * x + y * y);
     }},
    smooth(
        kSinh, "sinh", [](double x) { return std::sinh(x); }, [](V x, V) { return map(kCosh, {x}); }),
    smooth(
        kCosh, "cosh", [](double x) { return std::cosh(x); }, [](V x, V) { return map(kSinh, {x}); }),
    smooth(
        kAsinh, "asinh", [](double x) { return std::asinh(x); }, [](V x, V) { return 1 / sqrt(x * x + 1); }),
    smooth(
        kAcosh, "acosh", [](double x) { return std::acosh(x); }, [](V x, V) { return 1 / sqrt(x * x - 1); }),
    smooth(
        kAtanh, "atanh", [](double x) { return std::atanh(x); }, [](V x, V) { return 1 / (1 - x * x); }),
    smooth(
        kErfInverse, "erfinv", [](double x) { return erf_inverse(x); },
        [](V, V y) { return exp(y * y) * (0.5 / std::numbers::inv_sqrtpi); }),
    smooth(
        kLogGamma, "lgamma", [](double x) { return log_gamma(x); },
        [](V x, V) { return map(kDigamma, {x}); }),
    smooth(
        kDigamma, "digamma", [](double x) { return digamma(x); }, [](V x, V) { return trigamma(x); }),

    bitwise(kBitAnd, "bit_and", std::bit_and()),
    bitwise(kBitOr, "bit_or", std::bit_or()),
    bitwise(kBitXor, "bit_xor", std::bit_xor()),
    bitwise(kShiftLeft, "shift_left", [](I a, I count) { return shifted_left(a, count); }),
    bitwise(kShiftRight, "shift_right", [](I a, I count) { return shifted_right(a, count); }),
});

}  // namespace

const ScalarFunction& definition_of(Function function) {
  const ScalarFunction& row = kTable.at(static_cast<size_t>(function));
  SAMPAN_ASSERT(row.function == function);
  return row;
}

}  // namespace sampan
