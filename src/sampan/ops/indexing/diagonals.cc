// Operators on the diagonals of matrices. A positive offset is above the main one.
#include "sampan/base/error.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

// Where a diagonal lies among the elements of a matrix.
Value diagonal_positions(Graph& graph, const Dim& rows, const Dim& columns, const Dim& offset) {
  const Dim top = max(0 - offset, 0);
  const Dim left = max(offset, 0);
  return progression(graph, top * columns + left, columns + 1, max(min(rows - top, columns - left), 0));
}

// The order that puts two axes last.
Axes ending_with(const Lowering& op, std::string_view row_axis, std::string_view column_axis, int rank) {
  const int rows = op.axis(row_axis, rank);
  const int columns = op.axis(column_axis, rank);
  if (rows == columns) invalid("'{}' and '{}' are the same axis", row_axis, column_axis);
  Axes order = identity_permutation(rank);
  std::erase_if(order, [&](int axis) { return axis == rows || axis == columns; });
  order.insert(order.end(), {rows, columns});
  return order;
}

Value as_vectors(Value matrices) {
  Shape shape(matrices.shape().begin(), matrices.shape().end() - 1);
  shape.back() = matrices.size(-2) * matrices.size(-1);
  return reshape(matrices, std::move(shape));
}

Value diagonal_of(Value matrices, const Dim& offset) {
  const Value positions = diagonal_positions(matrices.graph(), matrices.size(-2), matrices.size(-1), offset);
  return take(as_vectors(matrices), positions, matrices.rank() - 2);
}

// `values` broadcasts to the diagonals.
Value with_diagonal(Value matrices, Value values, const Dim& offset) {
  const Value positions = diagonal_positions(matrices.graph(), matrices.size(-2), matrices.size(-1), offset);
  const Value vectors = as_vectors(matrices);
  const int axis = vectors.rank() - 1;
  Shape shape = vectors.shape();
  shape[axis] = positions.size(0);
  const Value written = scatter(vectors, along_axis(positions, axis, vectors.rank()),
                                assignable(values, shape), axis, Scatter::Combine::kReplace);
  return reshape(written, matrices.shape());
}

// The smallest square matrices that have `vectors` on a diagonal.
Value embedded(Value vectors, const Dim& offset, double padding) {
  Shape shape = vectors.shape();
  shape.back() = shape.back() + max(offset, 0 - offset);
  shape.push_back(shape.back());
  return with_diagonal(broadcast_to(scalar_like(vectors, padding), shape), vectors, offset);
}

void lower_diag(Lowering& op) {
  const Value x = at_least_vector(op.in("X"));
  if (x.rank() > 2) invalid("the input must be a vector or a matrix, but it has rank {}", x.rank());
  const Dim offset = op.integer("offset");
  op.out("Out", x.rank() == 2 ? diagonal_of(x, offset) : embedded(x, offset, op.real("padding_value")));
}

void lower_diag_embed(Lowering& op) {
  const Value matrices = embedded(at_least_vector(op.in("Input")), op.integer("offset"), 0);
  op.out("Out", transpose(matrices, inverse(ending_with(op, "dim1", "dim2", matrices.rank()))));
}

void lower_diagonal(Lowering& op) {
  const Value x = op.in("Input");
  op.out("Out", diagonal_of(transpose(x, ending_with(op, "axis1", "axis2", x.rank())), op.integer("offset")));
}

void lower_fill_diagonal_tensor(Lowering& op) {
  const Value x = op.in("X");
  const Axes order = ending_with(op, "dim1", "dim2", x.rank());
  op.out("Out",
         transpose(with_diagonal(transpose(x, order), op.in("Y"), op.integer("offset")), inverse(order)));
}

void lower_eye(Lowering& op) {
  const Shape rows = op.sizes("num_rows");
  const Shape columns = op.sizes("num_columns");
  if (rows.size() != 1 || columns.size() != 1)
    invalid("'num_rows' and 'num_columns' must each be one number");
  const Value zeros = broadcast_to(value_of(op.graph(), 0, op.dtype("dtype")),
                                   {rows[0], columns[0] == -1 ? rows[0] : columns[0]});
  op.out("Out", with_diagonal(zeros, scalar_like(flattened(zeros), 1), 0));
}

void keep_triangle(Lowering& op, bool lower) {
  const Value x = op.in("X");
  if (x.rank() < 2) invalid("the input must have rank 2 or more, but it has rank {}", x.rank());
  const Value edge = along_axis(progression(op.graph(), op.integer("diagonal"), 1, x.size(-2)), 0, 2);
  const Value column = iota(op.graph(), x.size(-1));
  op.out("Out", select(lower ? less_equal(column, edge) : less_equal(edge, column), x, 0));
}

}  // namespace

void define_diagonals(OpRegistry& ops) {
  ops.define("diag").in("Diagonal").out("Out").lower([](Lowering& op) {
    op.out("Out", embedded(flattened(op.in("Diagonal")), 0, 0));
  });
  ops.define("diag_v2")
      .in("X")
      .out("Out")
      .attr("offset", 0)
      .attr("padding_value", 0.0F)
      .pir("diag")
      .lower(lower_diag);
  ops.define("diag_embed")
      .in("Input")
      .out("Out")
      .attr("offset", 0)
      .attr("dim1", -2)
      .attr("dim2", -1)
      .pir("diag_embed")
      .lower(lower_diag_embed);
  ops.define("diagonal")
      .in("Input")
      .out("Out")
      .attr("offset", 0)
      .attr("axis1", 0)
      .attr("axis2", 1)
      .pir("diagonal")
      .lower(lower_diagonal);
  ops.define("fill_diagonal_tensor")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("offset", AttrType::kLong, int64_t{0})
      .attr("dim1", 0)
      .attr("dim2", 1)
      .pir("fill_diagonal_tensor")
      .lower(lower_fill_diagonal_tensor);

  ops.define("eye")
      .out("Out")
      .required("num_rows", AttrType::kLong)
      .or_operand("RowsTensor")
      .attr("num_columns", AttrType::kLong, int64_t{-1})
      .or_operand("ColumnsTensor")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .pir("eye", {"num_rows", "num_columns"})
      .pir_dtype("dtype")
      .pir_place()
      .lower(lower_eye);

  // PIR has an operator for each triangle, and `triu` is this one with its default.
  ops.define("tril_triu")
      .in("X")
      .out("Out")
      .attr("diagonal", 0)
      .attr("lower", false)
      .pir("triu")
      .pir_lacks({"lower"})
      .lower([](Lowering& op) { keep_triangle(op, op.flag("lower")); });
  ops.define("tril").in("X").out("Out").attr("diagonal", 0).pir("tril").lower([](Lowering& op) {
    keep_triangle(op, true);
  });
}

}  // namespace sampan
