// The operators that Paddle 2 has in another form than PIR, or not at all.
#include <array>
#include <bit>
#include <cmath>

#include "sampan/base/error.h"
#include "sampan/formats/respeller.h"
#include "sampan/formats/slice_ends.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/infer.h"

namespace sampan::paddle2 {
namespace {

// Paddle 3 also takes these as int64.
constexpr auto kInt32Slots = std::to_array<std::string_view>({"Num", "OutSize", "RoisNum", "SizeTensor"});

// What only PIR has: a whole operator, or one of its attributes at any value but the default.
struct PirOnly {
  std::string_view type;
  std::string_view attribute;
};

constexpr auto kPirOnly = std::to_array<PirOnly>({
    {"argsort", "stable"},
    {"baddbmm"},
    {"bitwise_left_shift"},
    {"bitwise_right_shift"},
    {"conv2d_transpose_bias"},
    {"copysign"},
    {"cumprod", "exclusive"},
    {"cumprod", "reverse"},
    {"histogram", "density"},
    {"kldiv_loss", "log_target"},
    {"lp_pool2d"},
    {"max_pool2d_with_index", "ceil_mode"},
    {"max_pool3d_with_index", "ceil_mode"},
    {"rint"},
    {"swiglu"},
    {"thresholded_relu", "value"},
    {"truncated_gaussian_random", "a"},
    {"truncated_gaussian_random", "b"},
    {"variance"},
});

void refuse_if_pir_only(const OpDesc& op, const OpSchema& schema) {
  for (const auto& [type, attribute] : kPirOnly) {
    if (type != op.type) continue;
    if (attribute.empty()) unimplemented("{}, which Paddle 2 lacks", type);
    const Attribute* given = op.find_attribute(attribute);
    if (given && !same_value(given->value, *schema.find_attribute(attribute)->fallback))
      unimplemented("{} with '{}' set, which Paddle 2 lacks", type, attribute);
  }
}

}  // namespace

void Respeller::respell(OpDesc op) {
  if (op.type == "shape64") return shape64(std::move(op));
  if (op.type == "full_int_array") return full_int_array(std::move(op));
  if (op.type == "fill_any_like" && !op.input("ValueTensor").empty()) return fill_like(std::move(op));
  if (op.type == "sync_batch_norm") op.type = "batch_norm";
  if (op.type == "deformable_conv" && op.input("Mask").empty()) op.type = "deformable_conv_v1";
  if (op.type == "create_array") return;  // Declaring it is enough.
  if (op.type == "array_pop" || op.type.starts_with("slice_array")) return slice_array(std::move(op));
  if (op.type == "assign_array") op.type = "assign";
  if (op.type == "write_to_array") remove_slot(op.inputs, "Array");
  if (op.type == "range") cast_inputs_to_result(op);
  if (op.type == "masked_fill") return masked_fill(std::move(op));
  if (op.type == "tril") {
    op.type = "tril_triu";
    set_attribute(op.attributes.edit(), {"lower", AttrType::kBool, int64_t{1}});
  }
  if (op.type == "feed") variable(op.output("Out")).need_check_feed = true;

  std::vector<OpDesc> afterwards;
  if (const OpSchema* schema = OpRegistry::builtin().find(op.type)) {
    refuse_if_pir_only(op, *schema);
    if (op.type == "fill_constant") keep_digits(op);
    if (op.type.ends_with("quantize_linear")) count_bits(op);
    if (op.type == "slice" || op.type == "strided_slice" || op.type == "set_value") respell_bounds(op);
    if (op.type == "assign_value") list_values_by_type(op);
    if (op.type == "batch_norm") afterwards = update_statistics_in_place(op);
    conform_attributes(op, *schema);
    complete_outputs(op, *schema);
    add_what_paddle_requires(op);
    if (op.type == "histogram") narrow_histogram(op);
  } else if (op.type.find('.') != std::string::npos) {  // Still under its dialect's name.
    unimplemented("{}", op.type);
  }
  block().ops.push_back(std::move(op));
  for (OpDesc& next : afterwards) block().ops.push_back(std::move(next));
}

void Respeller::add_what_paddle_requires(OpDesc& op) {
  if (op.type == "cast")
    set_attribute(op.attributes.edit(), dtype_attribute("in_dtype", type_of(op.input("X")).dtype));
  if (op.type == "while") {
    if (op.output("StepScopes").empty()) {
      set_slot(op.outputs, "StepScopes", {declare("while.StepScopes", std::nullopt, VarKind::kStepScopes)});
    }
    set_attribute(op.attributes.edit(), {"is_test", AttrType::kBool, int64_t{1}});
  }
  if (op.type == "conditional_block" && op.output("Scope").empty())
    set_slot(op.outputs, "Scope", {declare("conditional_block.Scope", std::nullopt, VarKind::kStepScopes)});
  if (const Ints* axes = value_of<Ints>(op, "dim"); axes && axes->empty()) {
    set_attribute(op.attributes.edit(), {"reduce_all", AttrType::kBool, int64_t{1}});
  }
  for (Slot& slot : op.inputs) {
    if (std::ranges::count(kInt32Slots, slot.name) == 0) continue;
    for (std::string& name : slot.variables) name = cast(name, DType::kInt32);
  }
}

void Respeller::shape64(OpDesc op) {
  const Names result(op.output("Out").begin(), op.output("Out").end());
  const std::string narrow = declare("shape", TensorDesc{DType::kInt32, type_of(result).shape});
  respell({"shape", std::move(op.inputs), {{"Out", {narrow}}}});
  respell({"cast", {{"X", {narrow}}}, {{"Out", result}}, {dtype_attribute("out_dtype", DType::kInt64)}});
}

void Respeller::full_int_array(OpDesc op) {
  check_attrs(op);
  const Ints* values = value_of<Ints>(op, "value");
  if (!values) invalid("'value' must be a list of integers");
  const DType dtype = type_of(op.output("Out")).dtype;
  const auto fill = [&](std::vector<Slot> outputs, int64_t count, int64_t value) {
    respell({"fill_constant",
             {},
             std::move(outputs),
             {{"shape", AttrType::kLongs, Ints{count}},
              {"value", AttrType::kLong, value},
              dtype_attribute("dtype", dtype)}});
  };
  if (values->size() < 2) return fill(op.outputs, std::ssize(*values), values->empty() ? 0 : values->front());
  Names elements;
  for (const int64_t value : *values) {
    elements.push_back(declare("element", TensorDesc{dtype, {1}}));
    fill({{"Out", {elements.back()}}}, 1, value);
  }
  respell({"concat", {{"X", elements}}, op.outputs});
}

void Respeller::slice_array(OpDesc op) {
  check_attrs(op);
  const auto slice = [&](std::string_view result, int64_t start, int64_t end) {
    const Names array(op.input("X").begin(), op.input("X").end());
    const Names target(op.output(result).begin(), op.output(result).end());
    const std::string part = declare("part", variable(target).tensor, variable(target).kind);
    slice_array({"slice_array",
                 {{"Input", array}},
                 {{"Out", {part}}},
                 {{"starts", AttrType::kInts, Ints{start}}, {"ends", AttrType::kInts, Ints{end}}}});
    respell({"assign", {{"X", {part}}}, {{"Out", target}}});
  };
  constexpr int64_t kEnd = std::numeric_limits<int32_t>::max();
  if (op.type == "array_pop") {
    const int64_t index = *value_of<int64_t>(op, "index");
    if (index != 0 && index != -1) unimplemented("only the first or the last element can be removed");
    slice("Out", index, kEnd);
    return index == 0 ? slice("Rest", 1, kEnd) : slice("Rest", 0, -1);
  }
  if (variable(op.output("Out")).kind != VarKind::kTensorArray) {
    set_attribute(op.attributes.edit(), {"ends", AttrType::kInts, Ints{kEnd}});
    set_attribute(op.attributes.edit(), {"decrease_axis", AttrType::kInts, Ints{0}});
  }
  op.type = "slice";
  set_attribute(op.attributes.edit(), {"axes", AttrType::kInts, Ints{0}});
  respell(std::move(op));
}

void Respeller::fill_like(OpDesc op) {
  const std::string like = variable(op.input("X")).name;
  const DType dtype = type_of(op.output("Out")).dtype;
  const std::string sizes =
      declare("shape", TensorDesc{DType::kInt32, {std::ssize(type_of(op.input("X")).shape)}});
  respell({"shape", {{"Input", {like}}}, {{"Out", {sizes}}}});
  const std::string value = cast(variable(op.input("ValueTensor")).name, dtype);
  respell({"fill_constant",
           {{"ShapeTensor", {sizes}}, {"ValueTensor", {value}}},
           std::move(op.outputs),
           {dtype_attribute("dtype", dtype)}});
}

void Respeller::keep_digits(OpDesc& op) {
  const auto* integer = value_of<int64_t>(op, "value");
  const auto* real = value_of<double>(op, "value");
  const auto* digits = value_of<std::string>(op, "str_value");
  if ((digits && !digits->empty()) || !op.input("ValueTensor").empty()) return;
  if (integer || (real && std::isfinite(*real) && static_cast<float>(*real) != *real)) {
    set_attribute(op.attributes.edit(),
                  {"str_value", AttrType::kString, integer ? text("{}", *integer) : text("{}", *real)});
  }
}

void Respeller::count_bits(OpDesc& op) {
  const auto* given = value_of<int64_t>(op, "qmax");
  if (!given || *given == 0) return;
  const auto highest = static_cast<uint64_t>(*given);
  if (!std::has_single_bit(highest + 1)) unimplemented("'qmax' is {}, which no bit length gives", *given);
  const auto bits = static_cast<int64_t>(std::bit_width(highest)) + 1;
  set_attribute(op.attributes.edit(), {"bit_length", AttrType::kInt, bits});
}

void Respeller::respell_bounds(OpDesc& op) {
  for (Ints* bounds : {value_of<Ints>(op, "starts"), value_of<Ints>(op, "ends")}) {
    if (!bounds) continue;
    for (int64_t& bound : *bounds) bound = std::clamp(bound, -kNoBound, kNoBound);
  }
  respell_backward_ends(op, -kNoBound, -1);
  // A flag of 1 makes Paddle read the bound from the attribute, which is empty once any bound is computed.
  const bool is_computed = op.inputs.size() > 1;
  if (const Ints* axes = value_of<Ints>(op, "axes"); axes && op.type != "set_value")
    set_attribute(op.attributes.edit(),
                  {"infer_flags", AttrType::kInts, Ints(axes->size(), is_computed ? -1 : 1)});
}

void Respeller::list_values_by_type(OpDesc& op) {
  const auto values = std::ranges::find(op.attributes.edit(), "values", &Attribute::name);
  if (values == op.attributes.edit().end()) return;
  const DType dtype = type_of(op.output("Out")).dtype;
  values->name =
      is_floating(dtype) ? text("fp{}_values", 8 * size_of(dtype)) : text("{}_values", name_of(dtype));
  if (is_half(dtype) || !OpRegistry::builtin().at(op.type).find_attribute(values->name))
    unimplemented("the values are {}", name_of(dtype));
}

void Respeller::cast_inputs_to_result(OpDesc& op) {
  const DType dtype = type_of(op.output("Out")).dtype;
  for (Slot& slot : op.inputs) slot.variables = {cast(std::string(variable(slot.variables).name), dtype)};
}

void Respeller::masked_fill(OpDesc op) {
  const TensorDesc type = type_of(op.output("Out"));
  Names same;
  for (const std::string_view slot : {"Mask", "Value", "X"})
    same.push_back(cast(std::string(variable(op.input(slot)).name), type.dtype));
  const Names whole{declare("mask", type), declare("value", type), declare("data", type)};
  respell({"broadcast_tensors", {{"X", same}}, {{"Out", whole}}});
  respell({"where",
           {{"Condition", {cast(whole[0], DType::kBool)}}, {"X", {whole[1]}}, {"Y", {whole[2]}}},
           std::move(op.outputs)});
}

void Respeller::narrow_histogram(OpDesc& op) {
  if (!op.input("Weight").empty()) unimplemented("histogram with weights, which Paddle 2 lacks");
  for (Attribute& each : op.attributes.edit()) {
    if (each.name == "min" || each.name == "max") each = as_type(each, AttrType::kInt);
  }
}

std::vector<OpDesc> Respeller::update_statistics_in_place(OpDesc& op) {
  std::vector<OpDesc> copies;
  for (const std::string slot : {"Mean", "Variance"}) {
    const std::string statistic = variable(op.input(slot)).name;
    for (const std::string& result : op.output(slot + "Out")) {
      if (result != statistic && read_.contains(result))
        copies.push_back({"assign", {{"X", {statistic}}}, {{"Out", {result}}}});
    }
    set_slot(op.outputs, slot + "Out", {statistic});
  }
  return copies;
}

}  // namespace sampan::paddle2
