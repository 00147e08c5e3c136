#include "sampan/ops/fused_activation.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {

Value fused_activation(Value x, std::string_view name, double alpha, double beta) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (name.empty() || name == "identity") return x;
  require_floating(x);
  if (name == "relu" || name == "leaky_relu") {
    return alpha == 0 ? clamp(x, 0, std::numeric_limits<double>::infinity())
                      : select(less(0, x), x, x * alpha);
  }
  // Older passes put the bound in alpha, newer ones in beta, and some leave both unset.
  if (name == "relu6") return clamp(x, 0, alpha > 0 || beta > 0 ? std::max(alpha, beta) : 6);
  if (name == "clip") return clamp(x, alpha, beta);
  if (name == "hard_sigmoid") return clamp(x * alpha + beta, 0, 1);
  if (name == "hard_swish") return x * clamp(x + 3, 0, 6) / 6;
  if (name == "sigmoid") return sigmoid(x);
  if (name == "swish") return x * sigmoid(x * (alpha == 0 ? 1 : alpha));
  if (name == "tanh") return tanh(x);
  if (name == "abs") return abs(x);
  if (name == "sqrt") return sqrt(x);
  if (name == "mish") return x * tanh(map(Function::kLog1p, {exp(x)}));
  if (name == "elu") return select(less(0, x), x, map(Function::kExpm1, {x}) * alpha);
  if (name == "gelu" || name == "gelu_erf") return x * (map(Function::kErf, {x * (sqrt2 / 2)}) * 0.5 + 0.5);
  if (name == "gelu_tanh") return x * (tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi)) * 0.5 + 0.5);
  unimplemented("the fused activation '{}' is not supported", name);
}

}  // namespace sampan
