#pragma once

#include "sampan/primitives/fused.h"

namespace sampan {

struct SmoothActivation {
  Activation::Kind kind;
  Value input;
};

// The activation that `root` computes, in any spelling, if nothing else reads its input or its steps.
std::optional<SmoothActivation> find_smooth_activation(Value root);

}  // namespace sampan
