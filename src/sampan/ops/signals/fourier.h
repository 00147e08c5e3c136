// The discrete Fourier transform, of any length n in O(n log n).
#pragma once

#include "sampan/base/tensor.h"

namespace sampan {

// Transforms each run along the last axis of a complex tensor, in double precision and without scaling. The
// exponent is negative if `forward`.
Tensor fourier_transform(const Tensor& signals, bool forward, int threads);

}  // namespace sampan
