#pragma once

#include "sampan/api/model.h"
#include "sampan/ops/lower_program.h"

namespace sampan {

struct Signature {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
};

// As the file declares it.
Signature signature_of(const Program& program);
// As the graph computes it from the declared inputs.
Signature signature_of(const LoweredProgram& lowered);

}  // namespace sampan
