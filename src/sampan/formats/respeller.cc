// Respells a program that came from PIR so that Paddle 2.6, and the tools that read its files, accept it.
#include "sampan/formats/respeller.h"

#include <array>
#include <set>
#include <unordered_map>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/model_files.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/infer.h"

namespace sampan::paddle2 {
namespace {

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

bool is_numbered(const VarDesc& var) { return var.name.starts_with('%') && !var.persistable; }

// The names tell even of a program that has been through bytes since.
bool came_from_pir(const Program& program) {
  return program.format == ProgramFormat::kPir || std::ranges::any_of(program.blocks[0].vars, is_numbered);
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

}  // namespace

Respeller::Respeller(Program program) : program_(std::move(program)) {
  for (const BlockDesc& each : program_.blocks) {
    for (const VarDesc& var : each.vars) taken_.insert(var.name);
    for (const OpDesc& op : each.ops) {
      for (const Slot& slot : op.inputs) read_.insert(slot.variables.begin(), slot.variables.end());
    }
  }
}

Program Respeller::respell() && {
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

std::string Respeller::fresh_name(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = text("{}_{}", wanted, ++repeats_);
  return name;
}

VarDesc& Respeller::variable(std::span<const std::string> names) {
  if (names.size() != 1) invalid("a slot has {} variables instead of 1", names.size());
  VarDesc* var = find_var_recursive(program_, block_, names[0]);
  if (!var) invalid("'{}' is not declared", names[0]);
  return *var;
}

std::string Respeller::cast(const std::string& name, DType dtype) {
  const TensorDesc type = type_of({&name, 1});
  if (type.dtype == dtype) return name;
  std::string result = declare("cast", TensorDesc{dtype, type.shape});
  respell({"cast", {{"X", {name}}}, {{"Out", {result}}}, {dtype_attribute("out_dtype", dtype)}});
  return result;
}

Names Respeller::unpack(const std::string& name) {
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

void Respeller::tidy_variables() {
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

void Respeller::stamp() {
  program_.format = ProgramFormat::kProgramDesc;
  program_.version = kPaddleVersion;
  program_.op_versions.emplace();
  for (const auto& [type, version] : kRevisions)
    program_.op_versions->push_back({std::string(type), version});
}

void Respeller::conform_attributes(OpDesc& op, const OpSchema& schema) {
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

void Respeller::complete_outputs(OpDesc& op, const OpSchema& schema) {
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

}  // namespace sampan::paddle2

namespace sampan {

Program to_paddle2(Program program) {
  return paddle2::came_from_pir(program) ? paddle2::Respeller(std::move(program)).respell()
                                         : std::move(program);
}

}  // namespace sampan
