#include "sampan/primitives/checks.h"

#include "sampan/base/error.h"

namespace sampan {

DType common_dtype(Operands operands) {
  const DType dtype = operands[0].dtype();
  for (const Value operand : operands) {
    if (operand.dtype() != dtype) {
      invalid("the inputs must have one dtype, but they are {} and {}", name_of(dtype),
              name_of(operand.dtype()));
    }
  }
  return dtype;
}

void require_floating(Value x) {
  require_arithmetic(x.dtype());
  if (!is_floating(x.dtype())) invalid("the input must be floating-point, but it is {}", name_of(x.dtype()));
}

void require_rank(Value x, int rank, std::string_view what) {
  if (x.rank() != rank) invalid("{} must have rank {}, but it has rank {}", what, rank, x.rank());
}

int checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) invalid("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace sampan
