// Tensor arrays: lists of tensors of one dtype and rank, and of any sizes. Like all values they never change,
// but one that nothing else needs grows in place. Indices are integer tensors of one element.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

Type array_of(DType dtype, int rank);

struct EmptyArray {
  static constexpr std::string_view kName = "empty_array";
  static constexpr bool kOnHost = true;
  Type given;

  Type type(Graph& /*graph*/, Operands /*operands*/) const { return given; }
};

// Of operands (array, index, element). Writing past the end lengthens the array.
struct ArrayWrite {
  static constexpr std::string_view kName = "array_write";
  static constexpr bool kOnHost = true;

  Type type(Graph& graph, Operands operands) const;
};

// Of operands (array, index). A negative index counts from the end.
struct ArrayRead {
  static constexpr std::string_view kName = "array_read";
  static constexpr bool kOnHost = true;
  Shape finds;  // The result's shape.

  Type type(Graph& graph, Operands operands) const;
};

// The elements from one index up to another, as Python slices a list. Of operands (array, start, end).
struct ArraySlice {
  static constexpr std::string_view kName = "array_slice";
  static constexpr bool kOnHost = true;

  Type type(Graph& graph, Operands operands) const;
};

// Without one element. Of operands (array, index).
struct ArrayErase {
  static constexpr std::string_view kName = "array_erase";
  static constexpr bool kOnHost = true;

  Type type(Graph& graph, Operands operands) const;
};

// An int64 vector of one element.
struct ArrayLength {
  static constexpr std::string_view kName = "array_length";
  static constexpr bool kOnHost = true;

  Type type(Graph& graph, Operands operands) const;
};

// The tuple of all elements, joined along `axis` or stacked on a new one there, and the int32 vector of their
// sizes along it.
struct ArrayJoin {
  static constexpr std::string_view kName = "array_join";
  static constexpr bool kOnHost = true;
  int axis;
  bool stacks;
  Shape finds;  // The shape of the first result, and then the array's length.

  Type type(Graph& graph, Operands operands) const;
};

Value array_read(Value array, Value index);
std::vector<Value> array_join(Value array, int64_t axis, bool stacks);

}  // namespace sampan
