// Matrix products.
#include "sampan/base/error.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// As NumPy's: a vector is a row on the left and a column on the right, and its axis of 1 is then removed.
Value general_product(Value x, bool transpose_x, Value y, bool transpose_y) {
  if (x.rank() == 0 || y.rank() == 0) invalid("a 0-D tensor has no matrix product");
  const Value left = x.rank() == 1 ? reshape(x, {1, x.size(0)}) : transpose_x ? transpose_matrices(x) : x;
  const Value right = y.rank() == 1 ? reshape(y, {y.size(0), 1}) : transpose_y ? transpose_matrices(y) : y;
  const Value result = matmul(left, right);
  Shape shape = result.shape();
  if (x.rank() == 1) shape.erase(shape.end() - 2);
  if (y.rank() == 1) shape.pop_back();
  return reshape(result, std::move(shape));
}

// Flattens each operand to a matrix, and gives the result the outer sizes of both.
void lower_mul(Lowering& op) {
  const auto halves = [&](std::string_view slot, std::string_view attribute) {
    const std::span<const Dim> sizes = op.in(slot).shape();
    const int64_t cut = op.integer(attribute);
    if (cut < 1 || cut >= std::ssize(sizes))
      invalid("'{}' is {}, but {} has rank {}", attribute, cut, slot, sizes.size());
    return std::pair(sizes.first(cut), sizes.subspan(cut));
  };
  const auto [x_outer, x_inner] = halves("X", "x_num_col_dims");
  const auto [y_inner, y_outer] = halves("Y", "y_num_col_dims");

  Shape shape(x_outer.begin(), x_outer.end());
  shape.push_back(product(x_inner));
  const Value result =
      matmul(reshape(op.in("X"), shape), reshape(op.in("Y"), {product(y_inner), product(y_outer)}));
  shape.pop_back();
  shape.insert(shape.end(), y_outer.begin(), y_outer.end());
  op.out("Out", reshape(result, std::move(shape)));
}

// The marks that oneDNN's fusion passes leave in a saved program.
OpSchema& unfused(OpSchema& op) {
  for (const char* name : {"fused_reshape_X", "fused_reshape_Y", "fused_reshape_Out", "fused_transpose_X",
                           "fused_transpose_Y", "fused_transpose_Out"}) {
    op.attr(name, Ints{}).fixed();
  }
  return op.attr("fuse_activation", "").fixed();
}

}  // namespace

void define_matrices(OpRegistry& ops) {
  unfused(ops.define("matmul_v2"))
      .in("X")
      .in("Y")
      .out("Out")
      .attr("trans_x", false)
      .attr("trans_y", false)
      .pir("matmul")
      .pir_attr("transpose_x", "trans_x")
      .pir_attr("transpose_y", "trans_y")
      .lower([](Lowering& op) {
        op.out_scalar_as_declared(
            "Out", general_product(op.in("X"), op.flag("trans_x"), op.in("Y"), op.flag("trans_y")));
      });

  unfused(ops.define("matmul"))
      .in("X")
      .in("Y")
      .out("Out")
      .attr("transpose_X", false)
      .attr("transpose_Y", false)
      .attr("alpha", 1.0F)
      .attr("head_number", 1)
      .fixed()
      .lower([](Lowering& op) {
        const Value result =
            general_product(op.in("X"), op.flag("transpose_X"), op.in("Y"), op.flag("transpose_Y"));
        op.out_scalar_as_declared("Out", result * op.real("alpha"));
      });

  ops.define("mul")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("x_num_col_dims", 1)
      .attr("y_num_col_dims", 1)
      .lower(lower_mul);
}

}  // namespace sampan
