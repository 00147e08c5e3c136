#pragma once

#include "sampan/primitives/movement.h"

namespace sampan {

// A tensor seen inside another, in elements. An axis that broadcasts has a stride of 0.
struct Strided {
  Dim offset;
  Shape strides;
};

// softmax(scale · queries · keys) · values in float32, of operands (queries, keys, values, terms...). Each
// term in turn changes the scores: a bias is added, and a mask replaces those where it is not 0. Like the
// primitives of fused.h it has a tuned kernel alone. Each operand is read where it lies, through a view, so
// splitting the heads moves nothing; nor does joining them, which is a transpose of the result.
struct Attention {
  static constexpr std::string_view kName = "attention";
  Shape scores;     // [batch..., queries, keys]
  Dim depth;        // Of a query.
  Dim value_depth;  // Of a value.
  float scale = 1;
  // As [batch..., queries, depth], [batch..., depth, keys], [batch..., keys, value depth], and `scores`.
  // The elements of a query, and those of a value, are adjacent.
  std::vector<Strided> views;
  Axes permutation;  // Of [batch..., queries, value depth]. It leaves the last axis in place.
  std::vector<std::optional<float>> fills;  // For each term, what it puts if it is a mask.
  size_t softmax_after = 0;                 // So many of the terms.

  Shape plain_shape() const {
    Shape shape = scores;
    shape.back() = value_depth;
    return shape;
  }
  Type type(Graph& /*graph*/, Operands /*operands*/) const {
    return {DType::kFloat32, permuted(plain_shape(), permutation)};
  }
  Dim flops(Value /*result*/) const { return product(scores) * (depth + value_depth) * 2; }
};

// The strides of a row-major tensor.
inline Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace sampan
