#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// Reverse-mode differentiation. Given the gradient of some loss by each of `outputs`, adds to their graph
// and returns its gradient by each of `inputs`: zeros where it does not depend on one.
std::vector<Value> differentiate(Operands outputs, Operands output_gradients, Operands inputs);

}  // namespace sampan
