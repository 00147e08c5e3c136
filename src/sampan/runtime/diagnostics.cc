#include "sampan/runtime/diagnostics.h"

#include <cmath>
#include <cstdio>

#include "sampan/base/error.h"

namespace sampan {

void require_finite(const View& result) {
  if (result.dtype != DType::kFloat32 && result.dtype != DType::kFloat64) return;
  int64_t nans = 0;
  int64_t infinities = 0;
  for (int64_t i = 0; i < result.count(); ++i) {
    const double value = result.dtype == DType::kFloat32 ? result.as<float>()[i] : result.as<double>()[i];
    nans += std::isnan(value);
    infinities += std::isinf(value);
  }
  if (nans + infinities == 0) return;
  fail(ErrorKind::kPreconditionNotMet, "FLAGS_check_nan_inf: of {} results, {} are NaN and {} are infinite",
       result.count(), nans, infinities);
}

void print_times(std::span<const StepProfile> steps) {
  std::string lines;
  for (const StepProfile& step : steps)
    lines += text("{:10.1f} us  {} {}  {}\n", step.duration * 1e6, step.kernel, to_string(step.shape),
                  step.source);
  std::fputs(lines.c_str(), stderr);
}

}  // namespace sampan
