// The rewrites that any operator may need. pir_rules.cc has those of single ones.
#include "sampan/formats/pir_rewrites.h"

#include "sampan/formats/pir_rewrite.h"
#include "sampan/ops/precision.h"

namespace sampan::pir {
namespace {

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
  apply_own_rule(r);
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
