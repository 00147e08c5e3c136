// A rule for each ProgramDesc operator that PIR has in another form.
#include <cmath>

#include "sampan/formats/pir_rewrite.h"
#include "sampan/formats/slice_ends.h"
#include "sampan/ops/einsum_equation.h"

namespace sampan::pir {
namespace {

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

}  // namespace

void apply_own_rule(Rewrite& r) {
  const auto* rule = std::ranges::find(kRules, r.op.type, &std::pair<std::string_view, Rule>::first);
  if (rule != std::end(kRules)) rule->second(r);
}

}  // namespace sampan::pir
