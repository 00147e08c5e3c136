#pragma once

#include <cstdint>
#include <string>

#include "sampan/base/tensor.h"

namespace sampan {

// What one step of a plan did in one run.
struct StepProfile {
  std::string kernel;   // "depthwise 5x5"
  std::string library;  // "cpu" or "reference"
  std::string source;   // The operator that it came from: "conv2d (block 0, op 14)".
  Ints shape;           // Of its result. Images are channels last.
  double flops = 0;     // Of the plain algorithm; a multiply-add is two.
  int64_t bytes = 0;    // Of its operands and its result.
  // In seconds, `start` from the start of the run. Steps that run interleaved, band by band, are laid end
  // to end with their shares of the time.
  double start = 0;
  double duration = 0;
  bool streamed = false;  // Its result went straight to the next steps, band by band, and was never whole.
};

}  // namespace sampan
