// Respells a program that came from PIR so that Paddle 2.6, and the tools that read its files, accept it.
// Most of that follows from the schemas; the operators that need more have a function each.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/model_files.h"
#include "sampan/formats/slice_ends.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/schema.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

using Names = std::vector<std::string>;

constexpr int64_t kPaddleVersion = 2'006'002;

// Those of our operators whose definition Paddle 2.6.2 has revised, with its number for the revision.
constexpr auto kRevisions = std::to_array<std::pair<std::string_view, int>>({
    {"clip", 1},
    {"collect_fpn_proposals", 1},
    {"conv2d", 1},
    {"conv2d_transpose", 2},
    {"depthwise_conv2d", 1},
    {"depthwise_conv2d_transpose", 1},
    {"distribute_fpn_proposals", 2},
    {"elementwise_add", 1},
    {"elementwise_div", 1},
    {"elementwise_mul", 1},
    {"elementwise_pow", 1},
    {"elementwise_sub", 1},
    {"equal", 1},
    {"fill_constant", 2},
    {"flip", 1},
    {"gather", 1},
    {"generate_proposals_v2", 1},
    {"greater_equal", 1},
    {"greater_than", 1},
    {"leaky_relu", 1},
    {"less_equal", 1},
    {"less_than", 1},
    {"linspace", 1},
    {"lookup_table_v2", 1},
    {"matmul", 1},
    {"matrix_nms", 1},
    {"not_equal", 1},
    {"roi_align", 3},
    {"roi_pool", 2},
    {"roll", 2},
    {"set_value", 4},
    {"unique_consecutive", 1},
    {"yolo_box", 1},
});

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

bool is_numbered(const VarDesc& var) { return var.name.starts_with('%') && !var.persistable; }

// The names tell even of a program that has been through bytes since.
bool came_from_pir(const Program& program) {
  return program.format == ProgramFormat::kPir || std::ranges::any_of(program.blocks[0].vars, is_numbered);
}

Attribute dtype_attribute(std::string name, DType dtype) {
  return {std::move(name), AttrType::kInt, static_cast<int64_t>(dtype)};
}

template <class T>
T* value_of(OpDesc& op, std::string_view name) {
  const auto found = std::ranges::find(op.attributes.edit(), name, &Attribute::name);
  return found == op.attributes.edit().end() ? nullptr : std::get_if<T>(&found->value);
}

// Calls `action` on each place where an operator names a variable.
template <class Action>
void for_each_name(Program& program, Action action) {
  for (BlockDesc& block : program.blocks) {
    for (OpDesc& op : block.ops) {
      for (Slot& slot : op.inputs) std::ranges::for_each(slot.variables, action);
      for (Slot& slot : op.outputs) std::ranges::for_each(slot.variables, action);
      for (Attribute& attribute : op.attributes.edit()) {
        if (attribute.type == AttrType::kVar) action(std::get<std::string>(attribute.value));
        if (attribute.type == AttrType::kVars)
          std::ranges::for_each(std::get<Names>(attribute.value), action);
      }
    }
  }
}

class Respeller {
 public:
  explicit Respeller(Program program) : program_(std::move(program)) {
    for (const BlockDesc& each : program_.blocks) {
      for (const VarDesc& var : each.vars) taken_.insert(var.name);
      for (const OpDesc& op : each.ops) {
        for (const Slot& slot : op.inputs) read_.insert(slot.variables.begin(), slot.variables.end());
      }
    }
  }

  Program respell() && {
    std::set<std::string> causes;
    for (block_ = 0; block_ < std::ssize(program_.blocks); ++block_) {
      for (OpDesc& op : std::exchange(block().ops, {})) {
        const std::string type = op.type;
        try {
          respell(std::move(op));
        } catch (const Error& error) {
          const std::string cause = error.what();
          causes.insert(cause.starts_with(type) ? cause : text("{}: {}", type, cause));
        }
      }
    }
    if (!causes.empty())
      unimplemented("a ProgramDesc cannot express this program:\n  {}", join(causes, ";\n  "));
    tidy_variables();
    stamp();
    return std::move(program_);
  }

 private:
  BlockDesc& block() { return program_.blocks[block_]; }

  // Variables

  std::string fresh_name(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second) name = text("{}_{}", wanted, ++repeats_);
    return name;
  }

  std::string declare(const std::string& wanted, std::optional<TensorDesc> type,
                      VarKind kind = VarKind::kDenseTensor) {
    return block().vars.push_back({fresh_name(wanted), kind, std::move(type)}).name;
  }

  VarDesc& variable(std::span<const std::string> names) {
    if (names.size() != 1) invalid("a slot has {} variables instead of 1", names.size());
    VarDesc* var = find_var_recursive(program_, block_, names[0]);
    if (!var) invalid("'{}' is not declared", names[0]);
    return *var;
  }

  TensorDesc type_of(std::span<const std::string> names) { return tensor_of(variable(names)); }

  std::string cast(const std::string& name, DType dtype) {
    const TensorDesc type = type_of({&name, 1});
    if (type.dtype == dtype) return name;
    std::string result = declare("cast", TensorDesc{dtype, type.shape});
    respell({"cast", {{"X", {name}}}, {{"Out", {result}}}, {dtype_attribute("out_dtype", dtype)}});
    return result;
  }

  // A tensor for each element of a vector.
  Names unpack(const std::string& name) {
    const TensorDesc type = type_of({&name, 1});
    constexpr int64_t kLongest = 1 << 16;
    if (type.shape.size() != 1 || type.shape[0] < 1 || type.shape[0] > kLongest) {
      invalid("'{}' must be a short vector of known length, but is {}", name, to_string(type.shape));
    }
    Names elements(type.shape[0]);
    for (std::string& element : elements) element = declare("element", TensorDesc{type.dtype, {1}});
    respell({"split", {{"X", {name}}}, {{"Out", elements}}, {{"num", AttrType::kInt, type.shape[0]}}});
    return elements;
  }

  // Drops what no operator names any more, and gives "%12" a name that is an identifier, "tmp_12".
  void tidy_variables() {
    std::unordered_set<std::string> used;
    for_each_name(program_, [&](const std::string& name) { used.insert(name); });
    std::unordered_set<std::string> visible;
    for (const Names& names : {feed_names(program_), fetch_names(program_)})
      visible.insert(names.begin(), names.end());

    std::unordered_map<std::string, std::string> renamed;
    for (BlockDesc& each : program_.blocks) {
      for (VarDesc var : std::exchange(each.vars, {})) {
        if (!var.persistable && !used.contains(var.name)) continue;
        if (is_numbered(var) && !visible.contains(var.name)) {
          std::string& name = renamed[var.name];
          if (name.empty()) name = fresh_name("tmp_" + var.name.substr(1));
          var.name = name;
        }
        if (var.kind == VarKind::kDenseTensor) mutable_tensor_of(var);
        each.vars.push_back(std::move(var));
      }
    }
    for_each_name(program_, [&](std::string& name) {
      if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
    });
  }

  void stamp() {
    program_.format = ProgramFormat::kProgramDesc;
    program_.version = kPaddleVersion;
    program_.op_versions.emplace();
    for (const auto& [type, version] : kRevisions)
      program_.op_versions->push_back({std::string(type), version});
  }

  // What holds for every operator

  void respell(OpDesc op) {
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

  // A computed value that has no slot in Paddle 2 goes, element by element, to the attribute's list slot if
  // it has one. Otherwise the attribute itself names the variables.
  void conform_attributes(OpDesc& op, const OpSchema& schema) {
    std::erase_if(op.attributes.edit(), [&](const Attribute& each) {
      return !schema.find_attribute(each.name) && !each.name.starts_with("op_");
    });
    std::vector<Attribute> naming;
    for (const AttrSchema& attribute : schema.attributes) {
      const std::string name(attribute.name);
      const auto own = std::ranges::find(attribute.tensors, false, &SlotSchema::is_pir_only);
      for (const SlotSchema& slot : attribute.tensors) {
        const Names variables(op.input(slot.name).begin(), op.input(slot.name).end());
        if (variables.empty()) continue;
        // Paddle demands a required attribute even where it does not look at it.
        if (!attribute.fallback && !op.find_attribute(name)) {
          op.attributes.edit().push_back(
              {name, attribute.type, attribute.type == AttrType::kInts ? AttrValue(Ints()) : 0.0});
        }
        if (!slot.is_pir_only) continue;
        remove_slot(op.inputs, slot.name);
        if (own != attribute.tensors.end()) {
          set_slot(op.inputs, own->name, unpack(variables[0]));
          set_attribute(op.attributes.edit(), {name, attribute.type, Ints(op.input(own->name).size(), -1)});
        } else if (slot.arity == Arity::kList) {
          naming.push_back({name, AttrType::kVars, variables});
        } else {
          naming.push_back({name, AttrType::kVar, variables[0]});
        }
      }
    }
    check_attrs(op);
    // That leaves doubles and scalars as they are, but Paddle's kernels take only the declared type.
    for (Attribute& attribute : op.attributes.edit()) {
      const AttrSchema* declared = schema.find_attribute(attribute.name);
      if (declared && variables_named_by(attribute).empty()) attribute = as_type(attribute, declared->type);
    }
    for (Attribute& attribute : naming) set_attribute(op.attributes.edit(), std::move(attribute));
  }

  // Paddle's kernels write every output, read or not.
  void complete_outputs(OpDesc& op, const OpSchema& schema) {
    for (const SlotSchema& slot : schema.outputs) {
      if (slot.arity == Arity::kList) continue;
      if (op.output(slot.name).empty()) {
        TensorDesc type;
        if (slot.name == "XShape") {
          type = type_of(op.input("X"));
          type.shape.insert(type.shape.begin(), 0);
        }
        set_slot(op.outputs, slot.name, {declare(text("{}.{}", op.type, slot.name), std::move(type))});
      } else if (VarDesc& var = variable(op.output(slot.name)); var.kind == VarKind::kRaw) {
        var.kind = VarKind::kDenseTensor;  // PIR gave it no type.
        if (op.type == "assign") var.tensor = type_of(op.input("X"));
      }
    }
  }

  // Single operators

  // What Paddle 2 or OpenVINO looks at, though it adds nothing to the meaning.
  void add_what_paddle_requires(OpDesc& op) {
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

  void shape64(OpDesc op) {
    const Names result(op.output("Out").begin(), op.output("Out").end());
    const std::string narrow = declare("shape", TensorDesc{DType::kInt32, type_of(result).shape});
    respell({"shape", std::move(op.inputs), {{"Out", {narrow}}}});
    respell({"cast", {{"X", {narrow}}}, {{"Out", result}}, {dtype_attribute("out_dtype", DType::kInt64)}});
  }

  void full_int_array(OpDesc op) {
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
    if (values->size() < 2)
      return fill(op.outputs, std::ssize(*values), values->empty() ? 0 : values->front());
    Names elements;
    for (const int64_t value : *values) {
      elements.push_back(declare("element", TensorDesc{dtype, {1}}));
      fill({{"Out", {elements.back()}}}, 1, value);
    }
    respell({"concat", {{"X", elements}}, op.outputs});
  }

  // `slice` gives an element or an array, as its result is declared.
  void slice_array(OpDesc op) {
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

  // Only `fill_constant` has a slot for a computed value.
  void fill_like(OpDesc op) {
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

  // The attribute `value` is a float, so a number that needs more goes in `str_value` as well.
  static void keep_digits(OpDesc& op) {
    const auto* integer = value_of<int64_t>(op, "value");
    const auto* real = value_of<double>(op, "value");
    const auto* digits = value_of<std::string>(op, "str_value");
    if ((digits && !digits->empty()) || !op.input("ValueTensor").empty()) return;
    if (integer || (real && std::isfinite(*real) && static_cast<float>(*real) != *real)) {
      set_attribute(op.attributes.edit(),
                    {"str_value", AttrType::kString, integer ? text("{}", *integer) : text("{}", *real)});
    }
  }

  // Paddle 2 knows no `qmax`, and takes the highest level from `bit_length`.
  static void count_bits(OpDesc& op) {
    const auto* given = value_of<int64_t>(op, "qmax");
    if (!given || *given == 0) return;
    const auto highest = static_cast<uint64_t>(*given);
    if (!std::has_single_bit(highest + 1)) unimplemented("'qmax' is {}, which no bit length gives", *given);
    const auto bits = static_cast<int64_t>(std::bit_width(highest)) + 1;
    set_attribute(op.attributes.edit(), {"bit_length", AttrType::kInt, bits});
  }

  // The bounds have 32 bits, and the largest stands for the end of any axis.
  static void respell_bounds(OpDesc& op) {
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

  void list_values_by_type(OpDesc& op) {
    const auto values = std::ranges::find(op.attributes.edit(), "values", &Attribute::name);
    if (values == op.attributes.edit().end()) return;
    const DType dtype = type_of(op.output("Out")).dtype;
    values->name =
        is_floating(dtype) ? text("fp{}_values", 8 * size_of(dtype)) : text("{}_values", name_of(dtype));
    if (is_half(dtype) || !OpRegistry::builtin().at(op.type).find_attribute(values->name))
      unimplemented("the values are {}", name_of(dtype));
  }

  void cast_inputs_to_result(OpDesc& op) {
    const DType dtype = type_of(op.output("Out")).dtype;
    for (Slot& slot : op.inputs) slot.variables = {cast(std::string(variable(slot.variables).name), dtype)};
  }

  // Paddle 2's `where` does not broadcast.
  void masked_fill(OpDesc op) {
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

  static void narrow_histogram(OpDesc& op) {
    if (!op.input("Weight").empty()) unimplemented("histogram with weights, which Paddle 2 lacks");
    for (Attribute& each : op.attributes.edit()) {
      if (each.name == "min" || each.name == "max") each = as_type(each, AttrType::kInt);
    }
  }

  // Paddle 2 demands that the running statistics leave in the variables that they came in. Returns the
  // copies to PIR's own results, where those are read.
  std::vector<OpDesc> update_statistics_in_place(OpDesc& op) {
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

  Program program_;
  int block_ = 0;
  std::unordered_set<std::string> taken_;
  std::unordered_set<std::string> read_;
  int64_t repeats_ = 0;
};

}  // namespace

Program to_paddle2(Program program) {
  return came_from_pir(program) ? Respeller(std::move(program)).respell() : std::move(program);
}

}  // namespace sampan
