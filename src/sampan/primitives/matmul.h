#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// [..., m, k] by [..., k, n]. The operands have one rank, and their leading axes broadcast.
struct MatMul {
  static constexpr std::string_view kName = "matmul";

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  Dim flops(Value result) const;
  bool operator==(const MatMul&) const = default;
};

// The operands have at least two axes each.
Value matmul(Value a, Value b);
Value transpose_matrices(Value x);

}  // namespace sampan
