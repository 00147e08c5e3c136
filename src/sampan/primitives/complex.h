// Complex numbers. They are moved as they are, but no kernel computes with them: `map`, `cast`, `reduce` and
// `matmul` take them apart into real arithmetic, through the functions at the end.
#pragma once

#include <functional>

#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/reduction.h"

namespace sampan {

// The same bytes the other way: complex numbers as real ones with a last axis of 2, or those as complex.
struct Reinterpret {
  static constexpr std::string_view kName = "reinterpret";

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  bool operator==(const Reinterpret&) const = default;
};

Value as_real(Value z);
Value as_complex(Value pairs);

struct Parts {
  Value real;
  Value imaginary;
};

// A real value has zeros for its imaginary part.
Parts parts_of(Value z);
// The two broadcast.
Value complex_of(Value real, Value imaginary);
// Applies a function that is linear over the reals to a real value, or to each part of a complex one.
Value on_each_part(Value z, const std::function<Value(Value)>& linear);
Value conjugate(Value z);

// The operands have one rank.
Value complex_map(Function function, Operands operands);
// To a complex dtype, from one, or both.
Value complex_cast(Value x, DType to);
Value complex_reduce(Reduction reduction, Value z, const Axes& axes);
Value complex_matmul(Value a, Value b);

}  // namespace sampan
