// Operators that make a tensor from attributes or from another's shape.
#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/block_scope.h"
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
      .lower([](Lowering& op) {
        const Value x = op.in("X");
        const DType dtype = op.integer("dtype") < 0 ? x.dtype() : op.dtype("dtype");
        op.out("Out", broadcast_to(op.scalar("value", dtype), x.shape()));
      });

  ops.define("assign").in("X").out("Out").keeps_halves().pir("assign").lower(
      [](Lowering& op) { op.out("Out", op.scope().read(op.variable("X"))); });

  shape_operator(ops, "shape", DType::kInt32);
  shape_operator(ops, "shape64", DType::kInt64);
}

}  // namespace sampan
