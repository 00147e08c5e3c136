// Operators that make a tensor from attributes or from another's shape.
#include <charconv>

#include "sampan/base/error.h"
#include "sampan/ops/families.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

template <class Number>
std::optional<Tensor> parse_as(const std::string& digits, DType dtype) {
  Number number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, problem] = std::from_chars(digits.data(), end, number);
  if (problem != std::errc() || stop != end) return std::nullopt;
  return Tensor::of(dtype, {}, std::span<const Number>(&number, 1));
}

// `str_value` exists because the float `value` cannot hold a large integer or a double.
Value fill_value(const Lowering& op) {
  const DType dtype = op.dtype("dtype");
  const std::string digits = op.string("str_value");
  if (digits.empty() || op.has("ValueTensor")) return op.scalar("value", dtype);
  std::optional<Tensor> tensor = parse_as<int64_t>(digits, dtype);
  if (!tensor) tensor = parse_as<double>(digits, dtype);
  if (!tensor) invalid("attribute 'str_value' must be a number, but it is '{}'", digits);
  return op.graph().add(Constant{*tensor});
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
      .attr("shape", Ints{})
      .or_tensor("ShapeTensor")
      .or_tensor_list("ShapeTensorList")
      .attr("value", 0.0F)
      .or_tensor("ValueTensor")
      .attr("str_value", "")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .pir("full")
      .pir("full_with_tensor", {"value", "shape"})
      .lower([](Lowering& op) { op.out("Out", broadcast_to(fill_value(op), op.sizes("shape"))); });

  // PIR's constant list, where something other than an attribute reads it.
  ops.define("full_int_array")
      .out("Out")
      .required("value", AttrType::kLongs)
      .attr("dtype", static_cast<int>(DType::kInt64))
      .pir("full_int_array")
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
      .lower([](Lowering& op) {
        const Value x = op.in("X");
        const DType dtype = op.integer("dtype") < 0 ? x.dtype() : op.dtype("dtype");
        op.out("Out", broadcast_to(op.scalar("value", dtype), x.shape()));
      });

  ops.define("assign").in("X").out("Out").pir("assign").lower(
      [](Lowering& op) { op.out("Out", op.in("X")); });

  shape_operator(ops, "shape", DType::kInt32);
  shape_operator(ops, "shape64", DType::kInt64);
}

}  // namespace sampan
