// Complex numbers, put together and taken apart.
#include "sampan/primitives/complex.h"

#include <numbers>

#include "sampan/ops/lowering.h"

namespace sampan {
namespace {

Value angle_of(Value z) {
  if (!is_complex(z.dtype())) return select(less(z, 0), std::numbers::pi, select(equal(z, z), 0, z));
  const auto [real, imaginary] = parts_of(z);
  return map(Function::kAtan2, {imaginary, real});
}

}  // namespace

void define_complex(OpRegistry& ops) {
  const auto unary = [&](std::string_view type, DType usual, Value (*function)(Value)) {
    ops.define(type).in("X").usually(usual).out("Out").pir(type).lower(
        [function](Lowering& op) { op.out("Out", function(op.in("X"))); });
  };
  unary("real", DType::kComplex64, [](Value z) { return parts_of(z).real; });
  unary("imag", DType::kComplex64, [](Value z) { return parts_of(z).imaginary; });
  unary("conj", DType::kComplex64, conjugate);
  unary("angle", DType::kComplex64, angle_of);
  unary("as_real", DType::kComplex64, as_real);
  unary("as_complex", DType::kFloat32, as_complex);

  ops.define("complex").in("X").in("Y").out("Out").pir("complex").lower(
      [](Lowering& op) { op.out("Out", complex_of(op.in("X"), op.in("Y"))); });
}

}  // namespace sampan
