// Exporters and authors spell GELU in dozens of ways, so it is recognised by its values and not by its form.
// The functions that may take part are analytic, and so few that a short formula of them which agrees with an
// activation across its whole bend, and far out on both sides, agrees everywhere.
#include "sampan/passes/activations.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace sampan {
namespace {

using Kind = Activation::Kind;

constexpr size_t kMostSteps = 12;
constexpr auto kProbes = std::to_array<double>(
    {-40, -9.7, -4.3, -2.9, -2.1, -1.3, -0.7, -0.2, 0, 0.1, 0.6, 1.1, 1.7, 2.6, 3.4, 5.9, 11.3, 60, 3000});

double value_at(Kind kind, double x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (kind == Kind::kSwish) return x / (1 + std::exp(-x));
  const double step =
      kind == Kind::kGelu ? std::erf(x / sqrt2) : std::tanh((x + 0.044715 * x * x * x) * sqrt2 * inv_sqrtpi);
  return x * (1 + step) / 2;
}

bool is_analytic(Value value) {
  using enum Function;
  constexpr std::array kAnalytic{kAdd, kSubtract, kMultiply, kDivide, kExp, kTanh, kSigmoid, kErf};
  const auto* map = value.as<Map>();
  return map != nullptr && value.dtype() == DType::kFloat32 &&
         std::ranges::count(kAnalytic, map->function) > 0;
}

// Analytic maps of one value and scalar constants.
class Curve {
 public:
  // False if `value` is no such thing.
  bool add(Value value) {
    if (scalar_value(value) || value == input_ || std::ranges::count(steps_, value) > 0) return true;
    if (!is_analytic(value)) return !std::exchange(input_, value);
    if (++entered_ > kMostSteps ||
        !std::ranges::all_of(value.operands(), [&](Value operand) { return add(operand); }))
      return false;
    steps_.push_back(value);
    return true;
  }

  Value input() const { return input_; }

  // Whether only the last step is read from outside.
  bool is_private() const {
    const auto stays_inside = [&](Value value) {
      return std::ranges::count_if(value.users(), [&](Value user) {
               return std::ranges::count(steps_, user) > 0;
             }) == value.use_count();
    };
    return stays_inside(input_) && std::all_of(steps_.begin(), steps_.end() - 1, stays_inside);
  }

  double at(double x) const {
    std::array<double, kMostSteps> results{};
    for (size_t i = 0; i < steps_.size(); ++i) {
      std::array<double, 2> arguments{};
      std::ranges::transform(steps_[i].operands(), arguments.begin(), [&](Value operand) {
        if (const std::optional<double> number = scalar_value(operand)) return *number;
        return operand == input_ ? x : results[std::ranges::find(steps_, operand) - steps_.begin()];
      });
      results[i] = definition_of(steps_[i].as<Map>()->function).real(arguments[0], arguments[1], 0);
    }
    return results[steps_.size() - 1];
  }

 private:
  Value input_;
  std::vector<Value> steps_;  // Operands first.
  size_t entered_ = 0;
};

}  // namespace

std::optional<SmoothActivation> find_smooth_activation(Value root) {
  Curve curve;
  if (!is_analytic(root) || !curve.add(root) || !curve.input() || !curve.is_private()) return std::nullopt;
  for (const Kind kind : {Kind::kSwish, Kind::kGelu, Kind::kGeluByTanh}) {
    // The constants have been rounded to float32.
    const auto agrees = [&](double x) {
      return std::abs(curve.at(x) - value_at(kind, x)) <= 2e-7 * std::abs(x);
    };
    if (std::ranges::all_of(kProbes, agrees)) return SmoothActivation{kind, curve.input()};
  }
  return std::nullopt;
}

}  // namespace sampan
