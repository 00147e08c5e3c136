#include "sampan/primitives/complex.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/matmul.h"

namespace sampan {
namespace {

using enum Function;

DType part_dtype(DType dtype) { return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64; }

Value join_parts(const Parts& z) { return complex_of(z.real, z.imaginary); }

// The product of complex numbers or matrices, given that of real ones.
template <class Times>
Value product_of(const Parts& a, const Parts& b, Times times) {
  return complex_of(times(a.real, b.real) - times(a.imaginary, b.imaginary),
                    times(a.real, b.imaginary) + times(a.imaginary, b.real));
}

// The parts over a size near the larger one's, whose squares can then neither overflow nor vanish.
struct Scaled {
  explicit Scaled(const Parts& z) {
    const Value larger = maximum(abs(z.real), abs(z.imaginary));
    size =
        select(equal(larger, 0), 1, minimum(larger, larger.dtype() == DType::kFloat32 ? 0x1p126 : 0x1p1022));
    parts = {z.real / size, z.imaginary / size};
    squares = parts.real * parts.real + parts.imaginary * parts.imaginary;
  }

  Value size;
  Parts parts;
  Value squares;
};

Value magnitude(const Parts& z) {
  const Scaled scaled(z);
  return sqrt(scaled.squares) * scaled.size;
}

Value quotient(const Parts& a, const Parts& b) {
  const Scaled divisor(b);
  const Value product = product_of(a, {divisor.parts.real, -divisor.parts.imaginary}, std::multiplies());
  return on_each_part(product, [&](Value part) { return part / divisor.squares / divisor.size; });
}

Value from_polar(Value radius, Value angle) {
  return complex_of(radius * map(kCos, {angle}), radius * map(kSin, {angle}));
}

}  // namespace

Type Reinterpret::type(Graph& graph, Operands operands) const {
  const Value x = operands[0];
  Shape shape = x.shape();
  if (is_complex(x.dtype())) {
    shape.emplace_back(2);
    return {part_dtype(x.dtype()), shape};
  }
  require_floating(x);
  if (shape.empty()) invalid("a 0-D tensor holds no pairs");
  graph.require(Relation::kEqual, shape.back(), 2, "the last axis must hold pairs, but its size is {0}");
  shape.pop_back();
  return {x.dtype() == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128, shape};
}

Value Reinterpret::gradient(const Backward& backward, int operand) const {
  return reshape(emit(Reinterpret{}, {backward.gradient}), backward.operand(operand).shape());
}

Value as_real(Value z) {
  if (!is_complex(z.dtype())) invalid("the input must be complex, but it is {}", name_of(z.dtype()));
  return z.as<Reinterpret>() != nullptr ? z.operand(0) : emit(Reinterpret{}, {z});
}

Value as_complex(Value pairs) {
  require_floating(pairs);
  return pairs.as<Reinterpret>() != nullptr ? pairs.operand(0) : emit(Reinterpret{}, {pairs});
}

Parts parts_of(Value z) {
  if (!is_complex(z.dtype())) return {z, full_like(z, 0)};
  const Value pairs = as_real(z);
  // A chain of arithmetic then keeps its parts apart from end to end.
  const auto* joined = pairs.as<Concat>();
  const bool is_apart = joined != nullptr && joined->axis == z.rank() && pairs.operands().size() == 2 &&
                        pairs.operand(0).size(-1) == 1;
  const auto part = [&](int index) {
    return reshape(is_apart ? pairs.operand(index) : slice_axis(pairs, z.rank(), index, 1), z.shape());
  };
  return {part(0), part(1)};
}

Value complex_of(Value real, Value imaginary) {
  const int rank = std::max(real.rank(), imaginary.rank());
  std::vector<Value> parts{with_rank(real, rank), with_rank(imaginary, rank)};
  const Shape shape = broadcast_shape(real.graph(), parts);
  Shape column = shape;
  column.emplace_back(1);
  for (Value& part : parts) part = reshape(broadcast_to(part, shape), column);
  return as_complex(concat(std::move(parts), rank));
}

Value on_each_part(Value z, const std::function<Value(Value)>& linear) {
  if (!is_complex(z.dtype())) return linear(z);
  const auto [real, imaginary] = parts_of(z);
  return join_parts({linear(real), linear(imaginary)});
}

Value conjugate(Value z) {
  if (!is_complex(z.dtype())) return z;
  const auto [real, imaginary] = parts_of(z);
  return complex_of(real, -imaginary);
}

Value complex_map(Function function, Operands operands) {
  const Operands numbers = operands.subspan(function == kSelect ? 1 : 0);
  const DType dtype = common_dtype(numbers);
  const Parts a = parts_of(numbers.front());
  const Parts b = parts_of(numbers.back());
  const auto by_parts = [&] {
    return Parts{map(function, {a.real, b.real}), map(function, {a.imaginary, b.imaginary})};
  };
  switch (function) {
    case kAdd:
    case kSubtract: return join_parts(by_parts());
    case kMultiply: return product_of(a, b, std::multiplies());
    case kDivide: return quotient(a, b);
    case kEqual:
    case kNotEqual: {
      const Parts tests = by_parts();
      return map(function == kEqual ? kAnd : kOr, {tests.real, tests.imaginary});
    }
    case kSelect:
      return join_parts({select(operands[0], a.real, b.real), select(operands[0], a.imaginary, b.imaginary)});
    case kAbs: return magnitude(a);
    case kExp: return from_polar(exp(a.real), a.imaginary);
    case kLog: return complex_of(log(magnitude(a)), map(kAtan2, {a.imaginary, a.real}));
    case kSqrt: return from_polar(sqrt(magnitude(a)), map(kAtan2, {a.imaginary, a.real}) * 0.5);
    default: unimplemented("{} of {} is not supported", definition_of(function).name, name_of(dtype));
  }
}

Value complex_cast(Value x, DType to) {
  if (!is_complex(x.dtype())) return join_parts(parts_of(cast(x, part_dtype(to))));
  if (is_complex(to)) return as_complex(cast(as_real(x), part_dtype(to)));
  return to == DType::kBool ? map(kNotEqual, {x, 0}) : cast(parts_of(x).real, to);
}

Value complex_reduce(Reduction reduction, Value z, const Axes& axes) {
  if (reduction != Reduction::kSum && reduction != Reduction::kMean)
    unimplemented("the {} of {} is not supported", Reduce{reduction}.describe(), name_of(z.dtype()));
  return on_each_part(z, [&](Value part) { return reduce(reduction, part, axes); });
}

Value complex_matmul(Value a, Value b) {
  common_dtype(std::array{a, b});
  return product_of(parts_of(a), parts_of(b), matmul);
}

}  // namespace sampan
