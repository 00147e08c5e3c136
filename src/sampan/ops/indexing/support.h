// What the lowerings of the indexing operators share.
#pragma once

#include "sampan/ops/lowering.h"
#include "sampan/ops/shapes.h"
#include "sampan/primitives/movement.h"

namespace sampan {

// The positions that are chosen on one axis: start, start + step, ...
struct Stretch {
  Dim start;
  Dim count;
  Dim step = 1;
  Value index;  // A tensor that holds the one position, in place of `start`. It may count from the end.
};

// A stretch for each axis.
using Region = std::vector<Stretch>;

// The box of `shape` in the first corner.
Region corner(const Shape& shape);
Shape shape_of(const Region& region);
Value read_region(Value x, const Region& region);
// A copy of `x` that has `part`, of the region's shape, in the region.
Value write_region(Value x, const Region& region, Value part);

// A size of 0 copies that of `x`, and one of -1 takes the rest.
Value reshape_as_asked(Value x, Shape shape);

// As `broadcast_to`, for a shape whose rank comes from the program.
Value expanded(Value x, Shape shape);
// `x` as the value of an assignment to something of `shape`: NumPy's rule, which also drops leading 1s.
Value assignable(Value x, Shape shape);
std::vector<Value> broadcast_together(std::vector<Value> tensors);
// `indices` without a broadcast off `axis`, which gather and scatter do by themselves.
Value unexpanded(Value indices, int axis);

// The first `axes` of `x` as one, and the position there of each point of `points`, which has their
// coordinates along its last axis.
struct FlatView {
  FlatView(Value x, Value points, int64_t axes);

  Value data;
  Value positions;
};

// The int64 coordinates, [count, rank], of the elements that are not zero.
Value nonzero(Value x);
// a / b, rounded as a float32 division is. No pass makes a product of it, so it is safe to round to a whole.
Value exact_quotient(Value a, Value b);
// The constant of `shape` in the attribute `values`, or in the one for its type that older programs have.
Value listed_values(const Lowering& op, DType dtype, Ints shape);
OpSchema& with_old_value_lists(OpSchema& schema);

}  // namespace sampan
