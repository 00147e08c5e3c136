// Operators into which Paddle's passes have folded their neighbours. Each is lowered to those steps again.
#include "sampan/ops/fused_layers.h"

#include <array>

#include "sampan/base/error.h"
#include "sampan/ops/fused_activation.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/matmul.h"

namespace sampan {
namespace {

// What oneDNN's passes add to an operator

OpSchema& with_post_operations(OpSchema& schema) {
  return schema.attr("fuse_activation", "")
      .attr("fuse_alpha", 0.0F)
      .attr("fuse_beta", 0.0F)
      .attr("fused_output_scale", 1.0F);
}

// They differ from 1 in a program that was rewritten for oneDNN's integer kernels.
OpSchema& with_unit_scales(OpSchema& schema, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) schema.attr(name, 1.0F).fixed();
  return schema;
}

Value post_operations(const Lowering& op, Value x) {
  if (op.has("ResidualData")) x = x + op.in("ResidualData");
  x = fused_activation(x, op.string("fuse_activation"), op.real("fuse_alpha"), op.real("fuse_beta"));
  return x * op.real("fused_output_scale");
}

// Each of these three does nothing where its attribute is empty.

Value reshaped(const Lowering& op, std::string_view name, Value x) {
  return op.sizes(name).empty() ? x : reshape_as_asked(x, op.sizes(name));
}

Value transposed(const Lowering& op, std::string_view name, Value x) {
  Axes axes;
  for (const int64_t axis : op.integers(name)) axes.push_back(checked_axis(axis, x.rank()));
  return axes.empty() ? x : transpose(x, std::move(axes));
}

Value unsqueezed(const Lowering& op, Value x) {
  for (const int64_t axis : op.integers("fused_unsqueeze2_axes"))
    x = with_axis(x, checked_axis(axis, x.rank() + 1));
  return x;
}

void lower_fc(Lowering& op) {
  constexpr int kPadding = 4;
  Value weights = op.in("W");
  require_rank(weights, 2, "W");
  if (op.flag("padding_weights"))
    weights = slice(weights, {0, 0}, {weights.size(0) - kPadding, weights.size(1) - kPadding});
  const Value y = dense(op, flattened_from(op.in("Input"), op.integer("in_num_col_dims")), weights, "Bias");
  op.out("Out", reshaped(op, "fused_reshape2_shape",
                         post_operations(op, fused_activation(y, op.string("activation_type")))));
}

void lower_fused_matmul(Lowering& op) {
  const Value x = transposed(op, "fused_transpose_X", reshaped(op, "fused_reshape_X", op.in("X")));
  const Value y = transposed(op, "fused_transpose_Y", reshaped(op, "fused_reshape_Y", op.in("Y")));
  const Value sums = numerics::general_product(x, op.flag("trans_x"), y, op.flag("trans_y"));
  const Value result = post_operations(op, sums * op.real("matmul_alpha"));
  op.out_scalar_as_declared("Out",
                            reshaped(op, "fused_reshape_Out", transposed(op, "fused_transpose_Out", result)));
}

void fused_elementwise(OpRegistry& ops, std::string_view type, Function function) {
  OpSchema& schema =
      ops.define(type).in("X").in("Y").out("Out").attr("axis", -1).attr("fused_unsqueeze2_axes", Ints{});
  with_unit_scales(with_post_operations(schema), {"scale_x", "scale_y", "scale_out"})
      .lower([function](Lowering& op) {
        const auto [x, y] = numerics::aligned_operands(op);
        op.out("Out", unsqueezed(op, post_operations(op, map(function, {x, y}))));
      });
}

void lower_fused_transpose(Lowering& op) {
  const Value x = op.in("X");
  std::vector<bool> dropped(x.rank());
  for (const int64_t axis : op.integers("fused_squeeze2_axes")) dropped[checked_axis(axis, x.rank())] = true;
  const Value moved = transposed(op, "axis", without_marked_axes(x, dropped));
  op.out("Out", reshaped(op, "fused_reshape2_shape", unsqueezed(op, moved)));
}

void lower_fused_softplus(Lowering& op) {
  const Value y = numerics::softplus(op.in("X"), op.real("beta"), op.real("threshold"));
  op.out("Out",
         fused_activation(y, op.string("fuse_activation"), op.real("fuse_alpha"), op.real("fuse_beta")));
}

// From the other passes

void lower_squared_mat_sub(Lowering& op) {
  const Value x = op.in("X");
  const Value y = op.in("Y");
  require_rank(x, 2, "X");
  require_rank(y, 2, "Y");
  const Value sums = matmul(x, y);
  const std::array squares{x * x, y * y, sums * sums};
  op.out("SquaredX", squares[0]);
  op.out("SquaredY", squares[1]);
  op.out("SquaredXY", squares[2]);
  op.out("Out", (squares[2] - matmul(squares[0], squares[1])) * op.real("scalar"));
}

void lower_repeated_fc_relu(Lowering& op) {
  const std::vector<Value> weights = op.ins("W");
  const std::vector<Value> biases = op.ins("Bias");
  if (weights.size() != biases.size())
    invalid("there are {} weights, but {} biases", weights.size(), biases.size());
  std::vector<Value> results;
  Value x = op.in("X");
  require_rank(x, 2, "X");
  for (size_t i = 0; i < weights.size(); ++i) {
    require_rank(weights[i], 2, "each weight");
    x = results.emplace_back(fused_activation(matmul(x, weights[i]) + flattened(biases[i]), "relu"));
  }
  results.pop_back();
  if (op.wants("ReluOut")) op.outs("ReluOut", results);
  op.out("Out", x);
}

void lower_fused_gemm_epilogue(Lowering& op) {
  const Value sums =
      numerics::general_product(op.in("X"), op.flag("trans_x"), op.in("Y"), op.flag("trans_y"));
  constexpr std::array kActivations{"", "relu", "gelu_tanh"};  // cuBLASLt has no other GELU.
  const char* const activation = kActivations.at(op.choice("activation", {"none", "relu", "gelu"}));
  op.out("Out", fused_activation(sums + flattened(op.in("Bias")), activation));
  op.out_type("ReserveSpace", {DType::kFloat32, {-1}});
}

void lower_transpose_flatten_concat(Lowering& op) {
  std::vector<Value> parts = op.ins("X");
  for (Value& part : parts) {
    const Value rows = flattened_from(transposed(op, "trans_axis", part), op.integer("flatten_axis"));
    part = reshape(rows, {product(std::span(rows.shape()).first(rows.rank() - 1)), rows.size(-1)});
  }
  op.out("Out", concat(std::move(parts), op.axis("concat_axis", 2)));
}

void define_onednn_fusions(OpRegistry& ops) {
  with_unit_scales(with_post_operations(ops.define("fc")), {"Scale_in", "Scale_out"})
      .in("Input")
      .in("W")
      .in("Bias", Arity::kOptional)
      .in("ResidualData", Arity::kOptional)
      .out("Out")
      .attr("in_num_col_dims", 1)
      .attr("activation_type", "")
      .attr("padding_weights", false)
      .attr("fused_reshape2_shape", Ints{})
      .pir("fc", {"Input", "W", "Bias"})
      .pir_lacks({"fuse_activation", "fuse_alpha", "fuse_beta", "fused_output_scale", "fused_reshape2_shape"})
      .lower(lower_fc);

  OpSchema& product = with_post_operations(ops.define("fused_matmul"));
  for (const char* name : {"fused_reshape_X", "fused_reshape_Y", "fused_reshape_Out", "fused_transpose_X",
                           "fused_transpose_Y", "fused_transpose_Out"}) {
    product.attr(name, Ints{});
  }
  with_unit_scales(product, {"Scale_x", "Scale_y", "Scale_out"})
      .in("X")
      .in("Y")
      .in("ResidualData", Arity::kOptional)
      .out("Out")
      .attr("trans_x", false)
      .attr("trans_y", false)
      .attr("matmul_alpha", 1.0F)
      .lower(lower_fused_matmul);

  fused_elementwise(ops, "fused_elementwise_add", Function::kAdd);
  fused_elementwise(ops, "fused_elementwise_sub", Function::kSubtract);
  fused_elementwise(ops, "fused_elementwise_mul", Function::kMultiply);
  fused_elementwise(ops, "fused_elementwise_div", Function::kDivide);

  with_unit_scales(ops.define("fused_transpose"), {"scale"})
      .in("X")
      .out("Out")
      .out("XShape", Arity::kOptional)
      .required("axis", AttrType::kInts)
      .attr("fused_squeeze2_axes", Ints{})
      .attr("fused_unsqueeze2_axes", Ints{})
      .attr("fused_reshape2_shape", Ints{})
      .attr("shift", 0.0F)
      .fixed()
      .attr("output_data_type", "")
      .fixed()
      .lower(lower_fused_transpose);

  ops.define("fused_softplus")
      .in("X")
      .out("Out")
      .attr("beta", 1.0F)
      .attr("threshold", 20.0F)
      .attr("fuse_activation", "")
      .attr("fuse_alpha", 0.0F)
      .attr("fuse_beta", 0.0F)
      .lower(lower_fused_softplus);
}

}  // namespace

Value flattened_from(Value x, int64_t first) {
  const int axis = checked_axis(first, x.rank());
  Shape shape(x.shape().begin(), x.shape().begin() + axis);
  shape.push_back(product(std::span(x.shape()).subspan(axis)));
  return reshape(x, std::move(shape));
}

Value dense(const Lowering& op, Value x, Value weights, std::string_view bias) {
  require_rank(weights, 2, "the weight");
  const Value sums = numerics::general_product(x, false, weights, false);
  return op.has(bias) ? sums + flattened(op.in(bias)) : sums;
}

void define_fused_layers(OpRegistry& ops) {
  define_onednn_fusions(ops);

  ops.define("fusion_squared_mat_sub")
      .in("X")
      .in("Y")
      .out("SquaredX", Arity::kOptional)
      .out("SquaredY", Arity::kOptional)
      .out("SquaredXY", Arity::kOptional)
      .out("Out")
      .attr("scalar", 1.0F)
      .pir("fusion_squared_mat_sub")
      .lower(lower_squared_mat_sub);

  ops.define("fusion_repeated_fc_relu")
      .in("X")
      .in("W", Arity::kList)
      .in("Bias", Arity::kList)
      .out("ReluOut", Arity::kList)
      .out("Out")
      .pir("fusion_repeated_fc_relu")
      .lower(lower_repeated_fc_relu);

  ops.define("fusion_transpose_flatten_concat")
      .in("X", Arity::kList)
      .out("Out")
      .required("trans_axis", AttrType::kInts)
      .required("flatten_axis", AttrType::kInt)
      .required("concat_axis", AttrType::kInt)
      .pir("fusion_transpose_flatten_concat")
      .lower(lower_transpose_flatten_concat);

  ops.define("fused_gemm_epilogue")
      .in("X")
      .in("Y")
      .in("Bias")
      .out("Out")
      .out("ReserveSpace", Arity::kOptional)
      .attr("trans_x", false)
      .attr("trans_y", false)
      .attr("activation", "none")
      .pir("fused_gemm_epilogue")
      .lower(lower_fused_gemm_epilogue);
}

}  // namespace sampan
