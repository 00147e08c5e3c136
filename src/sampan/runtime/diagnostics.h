// What the debugging flags add to a run.
#pragma once

#include "sampan/runtime/kernel.h"
#include "sampan/runtime/profile.h"

namespace sampan {

// Throws kPreconditionNotMet, with their counts, if `result` holds a NaN or an infinity.
void require_finite(const View& result);

// One line for each step, on standard error.
void print_times(std::span<const StepProfile> steps);

}  // namespace sampan
