#include "sampan/ops/infer.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/schema.h"
#include "sampan/ops/type_trace.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

void set_shape(TensorDesc& tensor, const TensorDesc& inferred) {
  tensor.shape = inferred.shape;
  tensor.lod_level = inferred.lod_level;
}

// A variable of a kind that has no tensor description becomes a dense tensor.
TensorDesc& tensor_to_set(VarDesc& var) {
  if (var.kind != VarKind::kSelectedRows && var.kind != VarKind::kTensorArray)
    set_kind(var, VarKind::kDenseTensor);
  return mutable_tensor_of(var);
}

// Rows stay sparse through an operator that has only such inputs, as `scale` and `sum` may.
VarKind kind_of_results(const Program& program, int block, const OpDesc& op) {
  const std::vector<std::string> inputs = argument_names(op.inputs);
  const bool sparse = !inputs.empty() && std::ranges::all_of(inputs, [&](const std::string& name) {
    const VarDesc* var = find_var_recursive(program, block, name);
    return var != nullptr && var->kind == VarKind::kSelectedRows;
  });
  return sparse && op.input("Input").empty() ? VarKind::kSelectedRows : VarKind::kDenseTensor;
}

// Paddle's scalars hold a number of any type.
bool needs_no_conversion(const Attribute& attribute, AttrType declared) {
  return !variables_named_by(attribute).empty() ||
         (declared == AttrType::kFloat &&
          (attribute.type == AttrType::kScalar || attribute.type == AttrType::kFloat64));
}

std::vector<Attribute> checked_attributes(const OpDesc& op, const OpSchema& schema) {
  std::vector<Attribute> attributes = op.attributes;
  std::vector<std::string_view> missing;
  for (const AttrSchema& declared : schema.attributes) {
    const auto given = std::ranges::find(attributes, declared.name, &Attribute::name);
    if (given != attributes.end()) {
      if (!needs_no_conversion(*given, declared.type)) *given = as_type(*given, declared.type);
    } else if (!declared.fallback) {
      if (declared.filled_slot(op) == nullptr) missing.push_back(declared.name);
    } else if (!declared.fixed) {
      attributes.push_back({std::string(declared.name), declared.type, *declared.fallback});
    }
  }
  if (!missing.empty()) invalid("these attributes are required, but missing: {}", join(missing));
  return attributes;
}

void store_types(Program& program, int block, const TypeTrace& trace) {
  for (const OpDesc& op : program.blocks[block].ops) {
    for (const int64_t inner : blocks_of(op)) store_types(program, static_cast<int>(inner), trace);
    for (const auto& [name, type] : trace.at(&op).written) {
      VarDesc* var = find_var_recursive(program, block, name);
      // A weight is stored with the type that it has before any operator runs.
      if (var == nullptr || var->persistable) continue;
      TensorDesc& tensor = tensor_to_set(*var);
      tensor.dtype = type.dtype;
      set_shape(tensor, type);
    }
  }
}

}  // namespace

void infer_shape(Program& program, int block, const OpDesc& op) {
  for (const auto& [name, type] : operator_types(program, block, op, Reliable::kShapes).written)
    set_shape(tensor_to_set(*find_var_recursive(program, block, name)), type);
}

void infer_var_type(Program& program, int block, const OpDesc& op) {
  const OperatorTypes types = operator_types(program, block, op, Reliable::kElementTypes);
  const VarKind kind = kind_of_results(program, block, op);
  for (const auto& [name, type] : types.written) {
    VarDesc& var = *find_var_recursive(program, block, name);
    if (var.kind != VarKind::kTensorArray) set_kind(var, kind);
    mutable_tensor_of(var).dtype = type.dtype;
  }
}

void check_attrs(OpDesc& op) {
  const OpSchema& schema = OpRegistry::builtin().at(op.type);
  try {
    op.attributes = checked_attributes(op, schema);
  } catch (const Error& error) {
    throw error.within(op.type);
  }
}

void infer_types(Program& program) { store_types(program, 0, trace_types(program)); }

}  // namespace sampan
