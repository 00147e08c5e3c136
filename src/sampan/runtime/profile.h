#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "sampan/base/tensor.h"

namespace sampan {

// What one step of a plan did in one run.
struct StepProfile {
  std::string kernel;   // "depthwise 5x5"
  std::string library;  // "cpu", "reference", or "host" for work on whole tensors between the kernels.
  std::string source;   // The operator that it came from: "conv2d (block 0, op 14)".
  Ints shape;           // Of its result. Images are channels last.
  double flops = 0;     // Of the plain algorithm; a multiply-add is two.
  int64_t bytes = 0;    // Of its operands and its result.
  // In seconds. Steps are laid end to end from 0, and those that run interleaved, band by band, get their
  // shares of the time.
  double start = 0;
  double duration = 0;
  bool streamed = false;  // Its result went straight to the next steps, band by band, and was never whole.
};

// Gathers the rows of one run. A step that runs many times, in a loop, has one row with their sums.
class Profiler {
 public:
  static double now();

  // `step` is any address that tells the step from the others.
  void add(const void* step, StepProfile row);
  // The time in all rows so far.
  double seconds() const { return seconds_; }
  // In the order of their first runs.
  std::vector<StepProfile> rows() &&;

 private:
  std::vector<StepProfile> rows_;
  std::unordered_map<const void*, size_t> positions_;
  double seconds_ = 0;
};

}  // namespace sampan
