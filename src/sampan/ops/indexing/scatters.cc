// Operators that write at the positions that a tensor holds. Of updates to one position, the last wins.
#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

using enum Scatter::Combine;

Value scatter_wrapping(Value x, Value indices, Value updates, int axis, Scatter::Combine combine) {
  return emit(Scatter{axis, combine, true}, {x, indices, updates});
}

// One slice of `updates` along `axis` for each of the `indices`.
Value put_slices(Value x, Value indices, Value updates, int axis, Scatter::Combine combine) {
  return scatter_wrapping(x, along_axis(indices, axis, x.rank()), updates, axis, combine);
}

// `updates` has the shape of the points, and then that of the axes that they leave.
Value put_at_points(Value x, Value points, int64_t axes, Value updates, Scatter::Combine combine) {
  const FlatView view(x, points, axes);
  Shape shape = view.positions.shape();
  shape.insert(shape.end(), x.shape().begin() + axes, x.shape().end());
  Shape rows = view.data.shape();
  rows[0] = product(view.positions.shape());
  updates = reshape(assignable(updates, std::move(shape)), std::move(rows));
  return reshape(put_slices(view.data, view.positions, updates, 0, combine), x.shape());
}

// Without `overwrite`, a row that is named becomes the sum of its updates alone.
void lower_scatter(Lowering& op) {
  Value x = at_least_vector(op.in("X"));
  const Value ids = op.in("Ids");
  Value updates = op.in("Updates");
  if (updates.rank() == x.rank() - 1) updates = with_axis(updates, 0);
  require_rank(updates, x.rank(), "the updates");
  updates = slice_axis(updates, 0, 0, product(ids.shape()));
  if (!op.flag("overwrite")) x = put_slices(x, ids, full_like(updates, 0), 0, kReplace);
  op.out("Out",
         reshape(put_slices(x, ids, updates, 0, op.flag("overwrite") ? kReplace : kAdd), op.in("X").shape()));
}

void lower_scatter_nd_add(Lowering& op) {
  const Value points = at_least_vector(op.in("Index"));
  const int64_t axes = op.pinned(points.size(-1), "the number of coordinates");
  op.out("Out", put_at_points(op.in("X"), points, axes, op.in("Updates"), kAdd));
}

void lower_index_add(Lowering& op) {
  const Value x = op.in("X");
  const int axis = op.axis("axis", x.rank());
  require_rank(op.in("AddValue"), x.rank(), "the values");
  op.graph().require(Relation::kEqual, product(op.in("Index").shape()), op.in("AddValue").size(axis),
                     "there are {} indices for {} updates");
  op.out("Out", put_slices(x, op.in("Index"), op.in("AddValue"), axis, kAdd));
}

// x[indices] = value. A mask stands for the coordinates of its true elements.
void lower_index_put(Lowering& op) {
  const Value x = op.in("x");
  const Value value = cast(op.in("value"), x.dtype());
  const std::vector<Value> indices = op.ins("indices");
  const bool accumulates = op.flag("accumulate");
  std::vector<Value> coordinates;
  for (const Value index : indices) {
    if (index.dtype() != DType::kBool) {
      coordinates.push_back(cast(index, DType::kInt64));
      continue;
    }
    const int first = static_cast<int>(coordinates.size());
    if (first + index.rank() > x.rank()) invalid("the indices have more axes than the data's {}", x.rank());
    for (int axis = 0; axis < index.rank(); ++axis) {
      op.graph().require(Relation::kEqual, index.size(axis), x.size(first + axis),
                         "the mask has size {} where the data has {}");
    }
    if (indices.size() == 1 && product(value.shape()) == 1) {  // No size then depends on the data.
      Shape shape = index.shape();
      shape.resize(x.rank(), 1);
      const Value number = reshape(value, {});
      return op.out("out", select(reshape(index, std::move(shape)), accumulates ? x + number : number, x));
    }
    const Value points = nonzero(at_least_vector(index));
    for (int axis = 0; axis < points.size(1).offset(); ++axis)
      coordinates.push_back(flattened(slice_axis(points, 1, axis, 1)));
  }
  coordinates = broadcast_together(std::move(coordinates));
  const int last = coordinates[0].rank();
  for (Value& coordinate : coordinates) coordinate = with_axis(coordinate, last);
  op.out("out", put_at_points(x, concat(coordinates, last), std::ssize(coordinates), value,
                              accumulates ? kAdd : kReplace));
}

// The indices may be smaller than the data off the axis, and the values larger than the indices.
void lower_put_along_axis(Lowering& op) {
  constexpr std::array kCombines{kAdd, kAdd, kReplace, kMultiply, kMultiply, kMax, kMin};
  const int reduction = op.choice("Reduce", {"mean", "add", "assign", "mul", "multiply", "amax", "amin"});
  const Scatter::Combine combine = kCombines.at(reduction);
  const Value x = op.in("Input");
  const int axis = op.axis("Axis", x.rank());
  require_rank(op.in("Index"), x.rank(), "the indices");
  require_rank(op.in("Value"), x.rank(), "the values");
  Shape reached = op.in("Index").shape();
  const Value values = read_region(cast(op.in("Value"), x.dtype()), corner(reached));
  reached[axis] = x.size(axis);
  const Value indices = unexpanded(op.in("Index"), axis);

  const auto reduced = [&](Value base, Value updates) {
    if (!op.flag("Include_self") && combine != kReplace) {
      const bool is_idempotent = combine == kMax || combine == kMin;
      const Value neutral = is_idempotent ? updates : full_like(updates, combine == kMultiply ? 1 : 0);
      base = scatter_wrapping(base, indices, neutral, axis, kReplace);
    }
    return scatter_wrapping(base, indices, updates, axis, combine);
  };
  Value part = reduced(read_region(x, corner(reached)), values);
  if (reduction == 0) part = part / reduced(full_like(part, 1), full_like(values, 1));
  op.out("Result", write_region(x, corner(reached), part));
}

}  // namespace

void define_scatters(OpRegistry& ops) {
  ops.define("scatter")
      .in("X")
      .in("Ids")
      .usually(DType::kInt64)
      .in("Updates")
      .out("Out")
      .attr("overwrite", true)
      .pir("scatter")
      .lower(lower_scatter);
  ops.define("scatter_nd_add")
      .in("X")
      .in("Index")
      .usually(DType::kInt64)
      .in("Updates")
      .out("Out")
      .pir("scatter_nd_add")
      .lower(lower_scatter_nd_add);
  ops.define("index_add")
      .in("X")
      .in("Index")
      .usually(DType::kInt64)
      .in("AddValue")
      .out("Out")
      .attr("axis", 0)
      .pir("index_add")
      .lower(lower_index_add);
  ops.define("index_put")
      .in("x")
      .in("indices", Arity::kList)
      .usually(DType::kInt64)
      .in("value")
      .out("out")
      .attr("accumulate", false)
      .pir("index_put")
      .lower(lower_index_put);

  ops.define("put_along_axis")
      .in("Input")
      .in("Index")
      .usually(DType::kInt64)
      .in("Value")
      .out("Result")
      .required("Axis", AttrType::kInt)
      .attr("Reduce", "assign")
      .attr("Include_self", true)
      .pir("put_along_axis")
      .pir_attr("axis", "Axis")
      .pir_attr("reduce", "Reduce")
      .pir_attr("include_self", "Include_self")
      .lower(lower_put_along_axis);

  ops.define("masked_fill")
      .in("X")
      .in("Mask")
      .usually(DType::kBool)
      .in("Value")
      .out("Out")
      .pir("masked_fill")
      .lower([](Lowering& op) {
        op.out("Out", select(op.in("Mask"), cast(op.in("Value"), op.in("X").dtype()), op.in("X")));
      });
}

}  // namespace sampan
