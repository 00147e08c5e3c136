// For kernels that move elements without looking at them, and so depend only on their size.
#pragma once

#include <cstring>
#include <type_traits>

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {

// Calls `action` with `bytes` as a compile-time constant where some dtype has that size, and else with 0.
template <class Action>
auto for_width(int64_t bytes, Action action) {
  switch (bytes) {
    case 1: return action(std::integral_constant<int64_t, 1>());
    case 2: return action(std::integral_constant<int64_t, 2>());
    case 4: return action(std::integral_constant<int64_t, 4>());
    case 8: return action(std::integral_constant<int64_t, 8>());
    case 16: return action(std::integral_constant<int64_t, 16>());
    default: return action(std::integral_constant<int64_t, 0>());
  }
}

// Loops::copy_runs for any dtype. Strides and lengths are in its elements.
class RunCopier {
 public:
  RunCopier(const Loops& loops, DType dtype) : loops_(loops), bytes_(size_of(dtype)) {}

  int64_t element_bytes() const { return bytes_; }

  void operator()(const std::byte* input, int64_t input_stride, std::byte* output, int64_t output_stride,
                  int64_t length, int64_t runs) const {
    if (const int64_t words = bytes_ / kFloatBytes; words > 0) {
      return loops_.copy_runs(reinterpret_cast<const float*>(input), input_stride * words,
                              reinterpret_cast<float*>(output), output_stride * words, length * words, runs);
    }
    for (int64_t run = 0; run < runs; ++run)
      std::memcpy(output + run * output_stride * bytes_, input + run * input_stride * bytes_,
                  length * bytes_);
  }

 private:
  const Loops& loops_;
  int64_t bytes_;
};

}  // namespace sampan::cpu
