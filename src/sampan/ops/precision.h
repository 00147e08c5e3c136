// The dtypes in which a lowering sees its operator. It computes float16 and bfloat16 as float32, and its
// results are rounded back, so every lowering and every tuned kernel serves them. Promoted inputs meet in one
// dtype, and weights that are stored as integers become the numbers that they stand for.
#pragma once

#include "sampan/ops/block_scope.h"
#include "sampan/ops/schema.h"

namespace sampan {

struct Promoted {
  DType dtype;
  bool is_0d;
};

// The dtype in which two operands meet. Paddle promotes among floating-point numbers, anything with a complex
// number, and anything with a 0-D tensor, which gives way to a larger one of its own kind. Others throw.
DType promotion(Promoted a, Promoted b);

// A view of one operator, whose inputs are still those that `scope` holds.
struct Precision {
  BlockScope& scope;
  const OpSchema& schema;
  const OpDesc& desc;

  // What the lowering takes for `dtype`.
  DType computed(DType dtype) const;
  // The variable `name` of an input slot, as the lowering sees it.
  Value input(std::string_view slot, std::string_view name) const;
  // What the lowering gave for an output slot, as the program holds it.
  Value output(std::string_view slot, Value value) const;
};

}  // namespace sampan
