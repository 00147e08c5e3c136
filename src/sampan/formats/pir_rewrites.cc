#include "sampan/formats/pir_rewrites.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/slice_ends.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/einsum_equation.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/lowering.h"
#include "sampan/ops/precision.h"
#include "sampan/ops/type_trace.h"
#include "sampan/program/edit.h"

namespace sampan::pir {
namespace {

using Attributes = std::vector<Attribute>;

Attribute integer(std::string name, int64_t value) { return {std::move(name), AttrType::kInt, value}; }
Attribute integers(std::string name, Ints values) {
  return {std::move(name), AttrType::kInts, std::move(values)};
}
Attribute real(std::string name, double value) { return {std::move(name), AttrType::kFloat, value}; }
Attribute out_dtype(DType dtype) { return integer("out_dtype", static_cast<int64_t>(dtype)); }

Ints counting(int64_t first, int64_t end) {
  Ints numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

class FreshNames {
 public:
  explicit FreshNames(const TypeTrace& trace) {
    for (const auto& [op, types] : trace) {
      for (const auto* slots : {&op->inputs, &op->outputs}) {
        for (const Slot& slot : *slots) taken_.insert(slot.variables.begin(), slot.variables.end());
      }
    }
  }

  std::string next() {
    while (true) {
      if (std::string name = text("@PIR@{}", count_++); !taken_.contains(name)) return name;
    }
  }

 private:
  std::unordered_set<std::string_view> taken_;
  int64_t count_ = 0;
};

// One operator, with all of its attributes, and those that are put in front of it.
class Rewrite {
 public:
  Rewrite(OpDesc original, const OperatorTypes& types, FreshNames& names)
      : op(std::move(original)), read_(types.read), names_(names) {}

  OpDesc op;

  bool has(std::string_view slot) const { return is_filled(op.input(slot)); }
  std::string in(std::string_view slot) const { return op.input(slot)[0]; }
  // Of an input of the original operator.
  const TensorDesc& type(std::string_view slot) const { return read_.at(in(slot)); }
  int64_t rank(std::string_view slot) const { return std::ssize(type(slot).shape); }
  Ints ranks(std::string_view slot) const {
    Ints each;
    for (const std::string& name : op.input(slot)) each.push_back(std::ssize(read_.at(name).shape));
    return each;
  }

  template <class T>
  T get(std::string_view name) const {
    return std::get<T>(op.find_attribute(name)->value);
  }
  double number(std::string_view name) const {
    return std::get<double>(as_type(*op.find_attribute(name), AttrType::kFloat64).value);
  }
  void set(Attribute attribute) { set_attribute(op.attributes.edit(), std::move(attribute)); }
  void set_in(std::string_view slot, std::string variable) {
    set_slot(op.inputs, slot, {std::move(variable)});
  }
  // Back to its default, and without the tensors that replace it.
  void reset(std::string_view name) {
    remove_attribute(op.attributes.edit(), name);
    for (const SlotSchema& slot : OpRegistry::builtin().at(op.type).find_attribute(name)->tensors)
      remove_slot(op.inputs, slot.name);
  }

  // Adds an operator in front, with `inputs` in its first slots, and gives its result.
  std::string before(std::string_view type, const std::vector<std::string>& inputs,
                     Attributes attributes = {}) {
    return before(make(type, inputs, std::move(attributes), {}));
  }
  std::string before(OpDesc added) {
    set_slot(added.outputs, "Out", {names_.next()});
    return finished_.emplace_back(std::move(added)).output("Out")[0];
  }
  // Casts an input, after which `type` still knows it.
  void convert(std::string_view slot, DType dtype) {
    TensorDesc converted = type(slot);
    if (std::exchange(converted.dtype, dtype) == dtype) return;
    set_in(slot, before("cast", {in(slot)}, {out_dtype(dtype)}));
    read_.emplace(in(slot), std::move(converted));
  }
  // Puts another operator in this one's place.
  void become(std::string_view type, const std::vector<std::string>& inputs, Attributes attributes = {}) {
    op = make(type, inputs, std::move(attributes), op.output("Out")[0]);
  }
  // Passes the result through another operator, which is the current one from then on.
  void then(std::string_view type, Attributes attributes) {
    become(type, {before(op)}, std::move(attributes));
  }

  std::vector<OpDesc> finish() && {
    finished_.push_back(std::move(op));
    for (OpDesc& each : finished_) {
      check_attrs(each);
      const OpSchema& schema = OpRegistry::builtin().at(each.type);
      for (const PirSpelling& spelling : schema.spellings) {
        for (const std::string_view slot : spelling.results) {
          const bool is_list =
              std::ranges::find(schema.outputs, slot, &SlotSchema::name)->arity == Arity::kList;
          if (!is_list && !is_filled(each.output(slot))) set_slot(each.outputs, slot, {names_.next()});
        }
      }
    }
    return std::move(finished_);
  }

 private:
  static OpDesc make(std::string_view type, const std::vector<std::string>& inputs, Attributes attributes,
                     const std::string& result) {
    OpDesc made{std::string(type), {}, {{"Out", {result}}}, std::move(attributes)};
    for (size_t i = 0; i < inputs.size(); ++i)
      set_slot(made.inputs, OpRegistry::builtin().at(type).inputs.at(i).name, {inputs[i]});
    return made;
  }

  OperatorTypes::ByName read_;
  FreshNames& names_;
  std::vector<OpDesc> finished_;
};

// Rules for any operator

void pass_variables_in_slots(Rewrite& r, const OpSchema& schema) {
  for (const AttrSchema& declared : schema.attributes) {
    const Attribute* given = r.op.find_attribute(declared.name);
    if (given == nullptr || variables_named_by(*given).empty()) continue;
    const Arity arity = given->type == AttrType::kVars ? Arity::kList : Arity::kOptional;
    const auto slot = std::ranges::find(declared.tensors, arity, &SlotSchema::arity);
    if (slot == declared.tensors.end()) unimplemented("'{}' is computed", declared.name);
    const std::span<const std::string> variables = variables_named_by(*given);
    if (declared.filled_slot(r.op) == nullptr)
      set_slot(r.op.inputs, slot->name, {variables.begin(), variables.end()});
    remove_attribute(r.op.attributes.edit(), declared.name);
  }
}

void name_the_layout(OpDesc& op) {
  for (Attribute& attribute : op.attributes.edit()) {
    const bool is_layout = attribute.name == "data_format" || attribute.name == "data_layout";
    if (is_layout && attribute.value == AttrValue("AnyLayout")) attribute.value = "NCHW";
  }
}

// PIR's operators take one dtype, as Paddle 3 promotes while it exports.
void promote_operands(Rewrite& r, const OpSchema& schema) {
  if (schema.promoted.size() != 2) return;
  const TensorDesc& a = r.type(schema.promoted[0]);
  const TensorDesc& b = r.type(schema.promoted[1]);
  const DType dtype = promotion({a.dtype, a.shape.empty()}, {b.dtype, b.shape.empty()});
  for (const std::string_view slot : schema.promoted) r.convert(slot, dtype);
}

// PIR lines up the last axes, so the smaller operand gets 1s behind it, or loses those that hang over.
void align_operands(Rewrite& r) {
  const auto axis = r.get<int64_t>("axis");
  r.reset("axis");
  if (axis == -1 || r.rank("X") == r.rank("Y")) return;
  const std::string_view smaller = r.rank("X") < r.rank("Y") ? "X" : "Y";
  const int64_t rank = r.rank(smaller);
  const int64_t wanted = std::max(r.rank("X"), r.rank("Y")) - axis;
  if (wanted == rank) return;
  const Attribute axes = integers("axes", counting(std::min(rank, wanted), std::max(rank, wanted)));
  r.set_in(smaller, r.before(wanted > rank ? "unsqueeze2" : "squeeze2", {r.in(smaller)}, {axes}));
}

void rewrite_reduction(Rewrite& r) {
  if (r.get<int64_t>("reduce_all") != 0) {
    r.reset("reduce_all");
    r.reset("dim");
    r.set(integers("dim", {}));
  }
  if (const auto dtype = r.get<int64_t>("out_dtype"); dtype >= 0 && r.op.type != "reduce_sum") {
    r.set_in("X", r.before("cast", {r.in("X")}, {integer("out_dtype", dtype)}));
    r.reset("out_dtype");
  }
}

// Rules for one operator

void use_second_version(Rewrite& r) { r.op.type += "2"; }

Attributes axis_range(int64_t first, int64_t end) {
  return {integer("start_axis", first), integer("stop_axis", end - 1)};
}

std::string flattened(Rewrite& r, const std::string& x, int64_t first, int64_t end) {
  return end - first == 1 ? x : r.before("flatten_contiguous_range", {x}, axis_range(first, end));
}

void rewrite_flatten(Rewrite& r) {
  const int64_t rank = r.rank("X");
  const auto given = r.get<int64_t>("axis");
  const int64_t axis = given < 0 ? given + rank : given;
  if (axis == 0 || axis == rank) {
    r.become("reshape2", {r.in("X")}, {integers("shape", axis == 0 ? Ints{1, -1} : Ints{-1, 1})});
  } else {
    r.become("flatten_contiguous_range", {flattened(r, r.in("X"), axis, rank)}, axis_range(0, axis));
  }
}

void rewrite_matmul(Rewrite& r) {
  const double alpha = r.number("alpha");
  r.become(
      "matmul_v2", {r.in("X"), r.in("Y")},
      {integer("trans_x", r.get<int64_t>("transpose_X")), integer("trans_y", r.get<int64_t>("transpose_Y"))});
  if (alpha != 1) r.then("scale", {real("scale", alpha)});
}

void rewrite_mul(Rewrite& r) {
  const auto x_cut = r.get<int64_t>("x_num_col_dims");
  const auto y_cut = r.get<int64_t>("y_num_col_dims");
  const Ints y_shape = r.type("Y").shape;
  const std::string x = flattened(r, r.in("X"), x_cut, r.rank("X"));
  const std::string y = flattened(r, flattened(r, r.in("Y"), y_cut, r.rank("Y")), 0, y_cut);
  r.become("matmul_v2", {x, y});
  if (std::ssize(y_shape) == y_cut + 1) return;
  Ints shape(x_cut, 0);
  shape.insert(shape.end(), y_shape.begin() + y_cut, y_shape.end());
  if (std::ranges::count(shape, -1) > 1) unimplemented("Y has several unknown sizes after 'y_num_col_dims'");
  r.then("reshape2", {integers("shape", std::move(shape))});
}

// The first version takes its ratio from the sizes, and the second from a scale where it is given one. They
// agree for a whole number. For any other, a first resize finds the size that the second is then given.
void rewrite_first_resize(Rewrite& r) {
  const double scale = r.number("scale");
  r.op.type += "_v2";
  const int64_t axes = r.rank("X") - 2;
  r.set({"scale", AttrType::kFloats, std::vector<double>(scale > 0 ? axes : 0, scale)});
  if (!r.has("OutSize") && !r.has("SizeTensor")) {
    if (!r.has("Scale") && scale == std::floor(scale)) return;
    const int64_t first = r.get<std::string>("data_layout").ends_with('C') ? 1 : 2;
    const Attributes sides = {integers("axes", {0}), integers("starts", {first}),
                              integers("ends", {first + axes}), integers("infer_flags", {1})};
    r.set_in("OutSize", r.before("slice", {r.before("shape", {r.before(r.op)})}, sides));
  }
  r.reset("scale");
}

void refuse_fused_inputs(Rewrite& r) {
  if (r.has("Bias") || r.has("ResidualData")) unimplemented("a bias or a residual is fused in");
}

void rewrite_relu6(Rewrite& r) {
  if (const double threshold = r.number("threshold"); threshold != 6)
    r.become("clip", {r.in("X")}, {real("min", 0), real("max", threshold)});
}

void rewrite_swish(Rewrite& r) {
  if (r.number("beta") == 1) return;
  const std::string gate =
      r.before("sigmoid", {r.before("scale", {r.in("X")}, {real("scale", r.number("beta"))})});
  r.become("elementwise_mul", {r.in("X"), gate});
}

void rewrite_hard_swish(Rewrite& r) {
  const double scale = r.number("scale");
  if (r.number("offset") == 3 && r.number("threshold") == 6 && scale == 6) return;
  const std::string shifted = r.before("scale", {r.in("X")}, {real("bias", r.number("offset"))});
  const std::string gate = r.before("clip", {shifted}, {real("min", 0), real("max", r.number("threshold"))});
  r.become("elementwise_mul", {r.in("X"), gate});
  r.then("scale", {real("scale", 1 / scale)});
}

void rewrite_pow(Rewrite& r) {
  if (!r.has("FactorTensor")) return;
  const std::string factor = r.before("cast", {r.in("FactorTensor")}, {out_dtype(r.type("X").dtype)});
  r.become("elementwise_pow", {r.in("X"), r.before("squeeze2", {factor})});
}

// ProgramDesc writes the tolerances as text, and PIR takes them as operands.
void rewrite_closeness(Rewrite& r) {
  for (const auto& [name, slot] : {std::pair("rtol", "Rtol"), std::pair("atol", "Atol")}) {
    if (r.has(slot)) continue;
    const AttrValue number = parse_number(r.get<std::string>(name)).value();
    r.set_in(slot, r.before("fill_constant", {},
                            {integers("shape", {1}), integer("dtype", static_cast<int64_t>(DType::kFloat64)),
                             as_type({"value", AttrType::kScalar, number}, AttrType::kFloat64)}));
  }
}

// Paddle 3's kernel leaves ellipses and implicit results to its Python.
void rewrite_einsum(Rewrite& r) {
  const Ints ranks = r.ranks("Operands");
  const numerics::Equation equation = numerics::parse_equation(r.get<std::string>("equation"), ranks);
  r.set({"equation", AttrType::kString, spelled_out(equation)});
}

void rewrite_truncated_gaussian(Rewrite& r) {
  if (r.number("a") != r.number("b")) return;
  r.set(real("a", r.number("mean") - 2 * r.number("std")));
  r.set(real("b", r.number("mean") + 2 * r.number("std")));
}

void rewrite_fill_constant(Rewrite& r) {
  const std::optional<AttrValue> number = parse_number(r.get<std::string>("str_value"));
  r.reset("str_value");
  if (r.has("ValueTensor")) return;
  const AttrValue value = number.value_or(r.op.find_attribute("value")->value);
  constexpr int64_t kLargestExact = int64_t{1} << 53;  // PIR's `full` holds a double.
  const auto* whole = std::get_if<int64_t>(&value);
  if (whole != nullptr && (*whole > kLargestExact || *whole < -kLargestExact)) {
    r.set_in("ValueTensor", r.before("full_int_array", {}, {{"value", AttrType::kLongs, Ints{*whole}}}));
  } else {
    r.set(as_type({"value", AttrType::kScalar, value}, AttrType::kFloat64));
  }
}

void rewrite_split(Rewrite& r) {
  if (r.has("SectionsTensor") || r.has("SectionsTensorList") || !r.get<Ints>("sections").empty())
    r.reset("num");
}

// Paddle reads a flag for each axis: -1 where the bounds are computed.
void rewrite_slice(Rewrite& r) {
  const size_t axes = r.get<Ints>("axes").size();
  if (r.get<Ints>("infer_flags").size() == axes) return;
  const bool computed =
      r.has("StartsTensor") || r.has("StartsTensorList") || r.has("EndsTensor") || r.has("EndsTensorList");
  r.set(integers("infer_flags", Ints(axes, computed ? -1 : 1)));
}

// PIR cannot update a weight. At inference a quantiser's outputs of state only repeat it, or are not read.
void drop_quantizer_state(Rewrite& r) {
  if (r.op.find_attribute("is_test") != nullptr && r.get<int64_t>("is_test") == 0) return;
  std::erase_if(r.op.outputs, [&](const Slot& slot) {
    return std::ranges::any_of(r.op.inputs, [&](const Slot& input) {
      return input.name != "X" && input.variables == slot.variables;
    });
  });
}

// At inference it only copies, and Paddle 3 would demand its state.
void rewrite_observer(Rewrite& r) {
  if (r.get<int64_t>("is_test") == 0) return;
  std::erase_if(r.op.outputs, [](const Slot& slot) { return slot.name != "Out"; });
  r.op = {"assign", {{"X", {r.in("X")}}}, r.op.outputs};
}

void rewrite_linear_quantizer(Rewrite& r) {
  drop_quantizer_state(r);
  for (const char* slot : {"InAccum", "InState"}) {
    if (!r.has(slot))
      r.set_in(slot, r.in("Scale"));  // Paddle 3 demands them, though only training reads them.
  }
  if (r.get<int64_t>("qmax") != 0) return;
  const auto levels = static_cast<int64_t>(std::exp2(std::min(r.number("bit_length"), 32.0) - 1));
  r.set(integer("qmin", -levels));
  r.set(integer("qmax", levels - 1));
}

// Paddle 3.2 runs PIR's dequantize_linear with the kernel of quantize_linear, so the older operators stand
// in.
void rewrite_dequantize_linear(Rewrite& r) {
  rewrite_linear_quantizer(r);
  const auto axis = r.get<int64_t>("quant_axis");
  const double highest = r.number("qmax");
  r.op.outputs = {{"Out", {r.op.output("Y")[0]}}};
  if (r.get<int64_t>("only_observer") != 0) return r.become("assign", {r.in("X")});
  const int64_t rank = r.rank("X");
  // Always, as a weight that is declared float32 may hold integers.
  r.set_in("X", r.before("cast", {r.in("X")}, {out_dtype(r.type("Scale").dtype)}));
  if (axis < 0)
    return r.become("fake_dequantize_max_abs", {r.in("X"), r.in("Scale")}, {real("max_range", highest)});
  Ints shape(rank - axis, 1);
  shape[0] = -1;
  const std::string scale = r.before("reshape2", {r.in("Scale")}, {integers("shape", shape)});
  r.become("elementwise_mul", {r.in("X"), scale});
  r.then("scale", {real("scale", 1 / highest)});
}

void rewrite_value_lists(Rewrite& r) {
  for (const std::string_view name : OpRegistry::builtin().at(r.op.type).spellings[0].lacking) {
    Attribute list = *r.op.find_attribute(name);
    r.reset(name);
    list.name = "values";
    if (!same_value(list.value, Ints())) r.set(std::move(list));
  }
}

void rewrite_set_value(Rewrite& r) {
  respell_backward_ends(r.op, -1, -kNoBound);
  rewrite_value_lists(r);
  if (!r.has("ValueTensor")) return;
  for (const std::string_view name : {"shape", "values"}) remove_attribute(r.op.attributes.edit(), name);
}

void rewrite_strided_slice(Rewrite& r) {
  respell_backward_ends(r.op, -1, -kNoBound);
  const auto dropped = r.get<Ints>("decrease_axis");
  r.reset("decrease_axis");
  r.reset("infer_flags");
  if (!dropped.empty()) r.then("squeeze2", {integers("axes", dropped)});
}

void rewrite_arg_reduce(Rewrite& r) {
  if (r.get<int64_t>("dtype") < 0) r.reset("dtype");
}

// The first version takes its indices as a column.
void use_plain_indices(Rewrite& r) {
  const std::string_view slot = r.has("Ids") ? "Ids" : "X";
  r.set_in(slot, r.before("squeeze2", {r.in(slot)}, {integers("axes", {-1})}));
  r.op.type += "_v2";
}

void rewrite_one_hot(Rewrite& r) {
  if (r.op.type == "one_hot") use_plain_indices(r);
  const auto dtype = r.get<int64_t>("dtype");
  r.reset("dtype");
  if (dtype != static_cast<int64_t>(DType::kFloat32)) r.then("cast", {integer("out_dtype", dtype)});
}

void rewrite_expand(Rewrite& r) {
  r.op.type = "tile";
  r.set(integers("repeat_times", r.get<Ints>("expand_times")));
  for (Slot& slot : r.op.inputs) {
    if (slot.name != "X") slot.name = slot.name == "ExpandTimes" ? "RepeatTimes" : "repeat_times_tensor";
  }
}

void rewrite_crop(Rewrite& r) {
  r.op.type = "crop_tensor";
  if (r.has("Y")) r.set_in("Shape", r.before("shape", {r.in("Y")}));
  remove_slot(r.op.inputs, "Y");
  if (r.get<Ints>("offsets").empty()) r.set(integers("offsets", Ints(r.rank("X"), 0)));
}

void rewrite_pad2d(Rewrite& r) {
  if (r.has("Paddings")) unimplemented("'paddings' is computed");
  const auto sides = r.get<Ints>("paddings");
  const auto mode = r.get<std::string>("mode");
  const bool last = r.get<std::string>("data_format") == "NHWC";
  const Attribute depth = integers("axes", {last ? 1 : 2});
  r.become("pad3d", {r.before("unsqueeze2", {r.in("X")}, {depth})},
           {integers("paddings", {sides[2], sides[3], sides[0], sides[1], 0, 0}),
            real("value", r.number("pad_value")),
            {"mode", AttrType::kString, mode == "edge" ? "replicate" : mode},
            {"data_format", AttrType::kString, last ? "NDHWC" : "NCDHW"}});
  r.then("squeeze2", {depth});
}

void rewrite_unique(Rewrite& r) {
  if (r.get<int64_t>("is_sorted") == 0) unimplemented("'is_sorted' is false, as Paddle 3 always sorts");
}

void rewrite_as_assign(Rewrite& r) { r.become("assign", {r.in("X")}); }

void rewrite_rnn(Rewrite& r) {
  const Attributes empty{integers("shape", {0}), integer("dtype", static_cast<int64_t>(DType::kUInt8))};
  r.set_in("DropoutStateIn", r.before("fill_constant", {}, empty));
}

using Rule = void (*)(Rewrite&);

constexpr std::pair<std::string_view, Rule> kRules[] = {
    {"reshape", use_second_version},
    {"squeeze", use_second_version},
    {"unsqueeze", use_second_version},
    {"transpose", use_second_version},
    {"flatten", rewrite_flatten},
    {"flatten2", rewrite_flatten},
    {"matmul", rewrite_matmul},
    {"mul", rewrite_mul},
    {"nearest_interp", rewrite_first_resize},
    {"linear_interp", rewrite_first_resize},
    {"bilinear_interp", rewrite_first_resize},
    {"trilinear_interp", rewrite_first_resize},
    {"bicubic_interp", rewrite_first_resize},
    {"conv2d", refuse_fused_inputs},
    {"conv3d", refuse_fused_inputs},
    {"depthwise_conv2d", refuse_fused_inputs},
    {"conv2d_transpose", refuse_fused_inputs},
    {"conv3d_transpose", refuse_fused_inputs},
    {"depthwise_conv2d_transpose", refuse_fused_inputs},
    {"deformable_conv_v1", [](Rewrite& r) { r.op.type = "deformable_conv"; }},
    {"relu6", rewrite_relu6},
    {"swish", rewrite_swish},
    {"hard_swish", rewrite_hard_swish},
    {"pow", rewrite_pow},
    {"allclose", rewrite_closeness},
    {"einsum", rewrite_einsum},
    {"isclose", rewrite_closeness},
    {"truncated_gaussian_random", rewrite_truncated_gaussian},
    {"fill_constant", rewrite_fill_constant},
    {"rnn", rewrite_rnn},
    {"split", rewrite_split},
    {"slice", rewrite_slice},
    {"fake_quantize_range_abs_max", drop_quantizer_state},
    {"fake_quantize_moving_average_abs_max", drop_quantizer_state},
    {"fake_quantize_dequantize_moving_average_abs_max", drop_quantizer_state},
    {"moving_average_abs_max_scale", rewrite_observer},
    {"quantize_linear", rewrite_linear_quantizer},
    {"dequantize_linear", rewrite_dequantize_linear},
    {"strided_slice", rewrite_strided_slice},
    {"set_value", rewrite_set_value},
    {"assign_value", rewrite_value_lists},
    {"fill_constant_batch_size_like", rewrite_fill_constant},
    {"fill_zeros_like", [](Rewrite& r) { r.op.type = "fill_any_like"; }},
    {"range",
     [](Rewrite& r) {
       if (r.get<int64_t>("dtype") < 0) r.set(integer("dtype", static_cast<int64_t>(r.type("Start").dtype)));
     }},
    {"arg_max", rewrite_arg_reduce},
    {"arg_min", rewrite_arg_reduce},
    {"top_k", [](Rewrite& r) { r.op.type += "_v2"; }},
    {"lookup_table", use_plain_indices},
    {"one_hot", rewrite_one_hot},
    {"one_hot_v2", rewrite_one_hot},
    {"expand", rewrite_expand},
    {"crop", rewrite_crop},
    {"pad2d", rewrite_pad2d},
    {"tril_triu",
     [](Rewrite& r) {
       if (r.get<int64_t>("lower") != 0) r.op.type = "tril";
     }},
    {"unique", rewrite_unique},
    {"share_data", rewrite_as_assign},
    {"memcpy", rewrite_as_assign},

};

// PIR has operators of its own for tensor arrays, and names the array that it writes as an operand.
OpDesc with_arrays_spelled(OpDesc op, const Program& program, int block) {
  const auto holds_array = [&](std::span<const std::string> names) {
    return is_filled(names) && is_tensor_array(program, block, names[0]);
  };
  if (op.type == "assign" && holds_array(op.input("X"))) op.type = "assign_array";
  if (op.type == "write_to_array" && op.input("Array").empty())
    set_slot(op.inputs, "Array", {op.output("Out").begin(), op.output("Out").end()});
  if (op.type == "slice" && holds_array(op.input("Input"))) {
    op.type = holds_array(op.output("Out")) ? "slice_array" : "slice_array_dense";
    if (op.type == "slice_array_dense")
      std::erase_if(op.inputs, [](const Slot& slot) { return slot.name.starts_with("Ends"); });
  }
  return op;
}

bool lacks(const OpSchema& schema, std::string_view attribute) {
  return !schema.spellings.empty() && std::ranges::count(schema.spellings[0].lacking, attribute) > 0;
}

std::vector<OpDesc> rewritten(const OpDesc& op, const OpSchema& schema, const OperatorTypes& types,
                              FreshNames& names) {
  Rewrite r(op, types, names);
  pass_variables_in_slots(r, schema);
  check_attrs(r.op);
  name_the_layout(r.op);
  promote_operands(r, schema);
  if (lacks(schema, "axis")) align_operands(r);
  if (lacks(schema, "reduce_all")) rewrite_reduction(r);
  const auto* rule = std::ranges::find(kRules, schema.type, &std::pair<std::string_view, Rule>::first);
  if (rule != std::end(kRules)) rule->second(r);
  if (types.scalar_as_vector) r.then("reshape2", {integers("shape", {1})});
  return std::move(r).finish();
}

}  // namespace

Program in_pir_terms(const Program& program, Causes& causes) {
  const TypeTrace trace = trace_types(program);
  FreshNames names(trace);
  Program result{program.format};
  for (const BlockDesc& block : program.blocks) {
    BlockDesc& copy = result.blocks.push_back({block.parent, block.vars});
    for (const OpDesc& op : block.ops) {
      const auto types = trace.find(&op);
      if (types == trace.end()) continue;  // Nothing runs this block.
      const OpSchema* schema = OpRegistry::builtin().find(op.type);
      if (schema == nullptr || !types->second.inferred || !blocks_of(op).empty() ||
          op.type == "select_input") {
        copy.ops.push_back(with_arrays_spelled(op, program, static_cast<int>(result.blocks.size()) - 1));
        continue;
      }
      try {
        for (OpDesc& each : rewritten(op, *schema, types->second, names)) copy.ops.push_back(std::move(each));
      } catch (const Error& error) {
        causes.insert(text("{} where {}", op.type, error.what()));
        copy.ops.push_back(op);
      }
    }
  }
  return result;
}

}  // namespace sampan::pir
