// Matrix products.
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/matmul.h"

namespace sampan::numerics {
namespace {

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

Value product_of(Value x, Value y) { return general_product(x, false, y, false); }

// A product whose operands have fixed ranks.
void product_operator(OpRegistry& ops, std::string_view type, int rank, std::string_view right,
                      int right_rank) {
  ops.define(type).in("X").in(right).out("Out").pir(type).lower([=](Lowering& op) {
    require_rank(op.in("X"), rank, "X");
    require_rank(op.in(right), right_rank, right);
    op.out("Out", product_of(op.in("X"), op.in(right)));
  });
}

// beta·Input + alpha·X·Y
void affine_product_operator(OpRegistry& ops, std::string_view type, int rank) {
  ops.define(type)
      .in("Input")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("Alpha", 1.0F)
      .attr("Beta", 1.0F)
      .pir(type)
      .pir_attr("alpha", "Alpha")
      .pir_attr("beta", "Beta")
      .lower([rank](Lowering& op) {
        require_rank(op.in("X"), rank, "X");
        require_rank(op.in("Y"), rank, "Y");
        const Value scaled = matmul(op.in("X"), op.in("Y")) * op.real("Alpha");
        // As in BLAS, a beta of 0 hides a NaN in the input.
        op.out("Out", op.real("Beta") == 0
                          ? scaled
                          : reshape(scaled + op.in("Input") * op.real("Beta"), scaled.shape()));
      });
}

void lower_dot(Lowering& op) {
  const Value x = op.in("X");
  require_rank(op.in("Y"), x.rank(), "Y");
  const Axes last{checked_axis(-1, x.rank())};
  op.out_scalar_as_declared(
      "Out", without_axes(reduce(Reduction::kSum, x * reshape(op.in("Y"), x.shape()), last), last));
}

// Out[i, k] = X[i]·Weight[k]·Y[i] + Bias[k]
void lower_bilinear(Lowering& op) {
  const Value x = op.in("X");
  const Value weight = op.in("Weight");
  require_rank(x, 2, "X");
  require_rank(weight, 3, "the weight");
  const Value columns =
      reshape(transpose(weight, {1, 0, 2}), {weight.size(1), weight.size(0) * weight.size(2)});
  const Value left = reshape(matmul(x, columns), {x.size(0), weight.size(0), weight.size(2)});
  const Value terms = left * reshape(op.in("Y"), {x.size(0), 1, weight.size(2)});
  const Value sums = without_axes(reduce(Reduction::kSum, terms, {2}), {2});
  op.out("Out", op.has("Bias") ? sums + reshape(op.in("Bias"), {weight.size(0)}) : sums);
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
      .pir("legacy_matmul")
      .pir_attr("transpose_x", "transpose_X")
      .pir_attr("transpose_y", "transpose_Y")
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
      .pir("matmul_with_flatten")
      .lower(lower_mul);

  product_operator(ops, "bmm", 3, "Y", 3);
  product_operator(ops, "mv", 2, "Vec", 1);
  affine_product_operator(ops, "addmm", 2);
  affine_product_operator(ops, "baddbmm", 3);
  ops.define("dot").in("X").in("Y").out("Out").pir("dot").lower(lower_dot);
  ops.define("multi_dot").in("X", Arity::kList).out("Out").pir("multi_dot").lower([](Lowering& op) {
    const std::vector<Value> factors = op.ins("X");
    op.out_scalar_as_declared("Out",
                              std::accumulate(factors.begin() + 1, factors.end(), factors[0], product_of));
  });
  ops.define("bilinear_tensor_product")
      .in("X")
      .in("Y")
      .in("Weight")
      .in("Bias", Arity::kOptional)
      .out("Out")
      .pir("bilinear")
      .lower(lower_bilinear);
}

}  // namespace sampan::numerics
