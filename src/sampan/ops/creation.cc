// Operators that make a tensor from attributes or from another's shape.
#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// `str_value` exists because the float `value` cannot hold a large integer or a double.
Value fill_value(const Lowering& op) {
  const DType dtype = op.dtype("dtype");
  const std::string digits = op.string("str_value");
  if (digits.empty() || op.has("ValueTensor")) return op.scalar("value", dtype);
  const std::optional<AttrValue> number = parse_number(digits);
  if (!number) invalid("attribute 'str_value' must be a number, but it is '{}'", digits);
  const auto* integer = std::get_if<int64_t>(&*number);
  return op.graph().add(Constant{integer != nullptr
                                     ? Tensor::of(dtype, {}, std::span(integer, 1))
                                     : Tensor::of(dtype, {}, std::span(&std::get<double>(*number), 1))});
}

// The batch of an input with a LoD is its sequences.
void lower_fill_like_batch(Lowering& op) {
  const Value x = op.in("Input");
  const int axis = op.axis("input_dim_idx", x.rank());
  const std::vector<Value> lod = op.lod("Input");
  Shape shape = op.sizes("shape");
  shape[op.axis("output_dim_idx", static_cast<int>(shape.size()))] =
      axis == 0 && !lod.empty() ? lod.back().size(0) - 1 : x.size(axis);
  op.out("Out", broadcast_to(fill_value(op), std::move(shape)));
}

void lower_is_empty(Lowering& op) {
  const Value count = value_of(op.graph(), product(op.in("X").shape()), DType::kInt64);
  op.out_scalar_as_declared("Out", equal(count, 0));
}

void shape_operator(OpRegistry& ops, std::string_view type, DType dtype) {
  ops.define(type).in("Input").out("Out").pir(type).lower([dtype](Lowering& op) {
    const Value x = op.in("Input");
    op.out("Out", op.graph().add_sizes(dtype, {x.rank()}, x.shape()));
  });
}

}  // namespace

void define_creation(OpRegistry& ops) {
  ops.define("fill_constant")
      .out("Out")
      .attr("shape", AttrType::kLongs, Ints{})
      .or_tensor("ShapeTensor")
      .or_tensor_list("ShapeTensorList")
      .attr("value", 0.0F)
      .or_tensor("ValueTensor")
      .attr("str_value", "")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .pir("full")
      .pir_type("shape", AttrType::kLongs, PirForm::kIntArray)
      .pir_type("value", AttrType::kFloat64)
      .pir_dtype("dtype")
      .pir_lacks({"str_value"})
      .pir_place()
      .pir("full_with_tensor", {"value", "shape"})
      .pir_dtype("dtype")
      .pir_lacks({"str_value"})
      .lower([](Lowering& op) { op.out("Out", broadcast_to(fill_value(op), op.sizes("shape"))); });

  // PIR's constant list, where something other than an attribute reads it.
  ops.define("full_int_array")
      .out("Out")
      .required("value", AttrType::kLongs)
      .attr("dtype", static_cast<int>(DType::kInt64))
      .pir("full_int_array")
      .pir_dtype("dtype")
      .pir_place()
      .lower([](Lowering& op) {
        const Shape values = op.sizes("value");
        op.out("Out", op.graph().add_sizes(op.dtype("dtype"), {std::ssize(values)}, values));
      });

  ops.define("fill_any_like")
      .in("X")
      .out("Out")
      .attr("value", 0.0F)
      .or_operand("ValueTensor")
      .attr("dtype", -1)
      .pir("full_like", {"X", "value"})
      .pir_dtype("dtype")
      .pir_place()
      .pir("empty_like")
      .pir("fill", {"X", "value"})
      .lower([](Lowering& op) {
        const Value x = op.in("X");
        const DType dtype = op.integer("dtype") < 0 ? x.dtype() : op.dtype("dtype");
        op.out("Out", broadcast_to(op.scalar("value", dtype), x.shape()));
      });

  ops.define("fill_zeros_like").in("X").out("Out").lower([](Lowering& op) {
    op.out("Out", full_like(op.in("X"), 0));
  });

  ops.define("fill_constant_batch_size_like")
      .in("Input")
      .out("Out")
      .required("shape", AttrType::kInts)
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .attr("value", 0.0F)
      .attr("str_value", "")
      .attr("input_dim_idx", 0)
      .attr("output_dim_idx", 0)
      .pir("full_batch_size_like")
      .pir_type("value", AttrType::kFloat64)
      .pir_dtype("dtype")
      .pir_lacks({"str_value"})
      .pir_place()
      .lower(lower_fill_like_batch);

  // Paddle leaves the elements as they happen to be. Ours are zeros.
  ops.define("empty")
      .out("Out")
      .attr("shape", AttrType::kLongs, Ints{})
      .or_tensor("ShapeTensor")
      .or_tensor_list("ShapeTensorList")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .pir("empty", {"shape"})
      .pir_dtype("dtype")
      .pir_place()
      .lower([](Lowering& op) {
        op.out("Out", broadcast_to(value_of(op.graph(), 0, op.dtype("dtype")), op.sizes("shape")));
      });

  with_old_value_lists(ops.define("assign_value")
                           .out("Out")
                           .attr("shape", Ints{})
                           .attr("dtype", static_cast<int>(DType::kFloat32))
                           .attr("values", AttrType::kScalars, Ints{})
                           .pir("assign_value")
                           .pir_dtype("dtype")
                           .pir_place())
      .lower([](Lowering& op) { op.out("Out", listed_values(op, op.dtype("dtype"), op.integers("shape"))); });

  const auto pass_on = [](Lowering& op) { op.out("Out", op.scope().read(op.variable("X"))); };
  ops.define("assign")
      .in("X")
      .out("Out")
      .keeps_halves()
      .pir("assign")
      .pir("assign_out")
      .pir("share_data")
      .pir("memcpy")
      .pir("memcpy_d2h")
      .pir("memcpy_h2d")

      .lower(pass_on);
  for (const std::string_view type : {"share_data", "memcpy", "memcpy_d2h", "memcpy_h2d"})
    ops.define(type).in("X").out("Out").keeps_halves().lower(pass_on);

  ops.define("size").in("Input").out("Out").pir("numel").lower([](Lowering& op) {
    op.out_scalar_as_declared("Out", value_of(op.graph(), product(op.in("Input").shape()), DType::kInt64));
  });
  ops.define("is_empty").in("X").out("Out").pir("is_empty").lower(lower_is_empty);

  shape_operator(ops, "shape", DType::kInt32);
  shape_operator(ops, "shape64", DType::kInt64);
}

}  // namespace sampan
