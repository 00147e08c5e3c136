#include "sampan/api/operator.h"

#include <algorithm>

#include "sampan/api/model.h"
#include "sampan/api/signature.h"
#include "sampan/base/error.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/lower_program.h"
#include "sampan/ops/lowering.h"
#include "sampan/program/edit.h"
#include "sampan/program/sparse_table.h"

namespace sampan {
namespace {

std::vector<std::string> variables_in(const std::vector<Slot>& slots) {
  std::vector<std::string> names = argument_names(slots);
  std::erase(names, kEmptyVariable);
  return names;
}

struct Lowered {
  LoweredProgram program;
  NamedLodTensors feeds;
};

// The inputs are constants, so that the operator may take shapes and axes from their elements. One that has a
// LoD is fed instead, and so, with `shapes_suffice`, is one that has a shape and no elements.
Lowered lower_on(const Program& program, const Scope& scope, bool shapes_suffice) {
  const OpDesc& op = program.blocks[0].ops[0];
  ProgramPart part{.operators = {0}, .optional_outputs = variables_in(op.outputs)};
  Weights constants;
  NamedLodTensors feeds;
  for (const std::string& name : variables_in(op.inputs)) {
    const std::shared_ptr<Variable> variable = scope.find_var(name);
    if (!variable) fail(ErrorKind::kNotFound, "{}: the scope has no variable '{}'", op.type, name);
    if (const SelectedRows* table = scope.find_selected_rows(name);
        table != nullptr && op.type.starts_with("lookup_table")) {
      put_table(constants, name, {table->rows, table->height, table->value.tensor});
      continue;
    }
    const LodTensor* value = variable->get_if<LodTensor>();
    if (value == nullptr && variable->is_initialized())
      unimplemented("{}: '{}' must be a LoDTensor, but it is {}", op.type, name, variable->kind_name());
    if (value == nullptr || !(value->tensor.defined() || shapes_suffice))
      fail(ErrorKind::kPreconditionNotMet, "{}: the variable '{}' is not initialised", op.type, name);
    const Tensor& tensor = value->tensor;
    if (tensor.defined() && value->lod.empty()) {
      constants.emplace(name, tensor);
    } else if (std::ranges::count(feeds, name, &NamedLodTensors::value_type::first) == 0) {
      part.inputs.emplace_back(
          name, TensorDesc{tensor.dtype(), tensor.shape(), static_cast<int>(value->lod.size())});
      feeds.emplace_back(name, *value);
    }
  }
  return {lower_part(program, constants, part), std::move(feeds)};
}

NamedLodTensors results_of(const Program& program, const Scope& scope) {
  Lowered lowered = lower_on(program, scope, false);
  const Model model(std::move(lowered.program), LoadOptions());
  NamedLodTensors results;
  for (size_t i = 0; LodTensor & result : model.run_with_lod(lowered.feeds))
    results.emplace_back(model.outputs()[i++].name, std::move(result));
  return results;
}

}  // namespace

Operator::Operator(OpDesc desc) : program_(empty_program()) {
  check_attrs(desc);
  try {
    check_slots(*OpRegistry::builtin().find(desc.type), desc);
  } catch (const Error& error) {
    throw error.within(desc.type);
  }
  for (Slot& slot : desc.outputs) {
    for (std::string& name : slot.variables) {
      if (name == kTempVariable) name += text("{}@{}", desc.type, DescIds::next());
    }
  }
  program_.blocks[0].ops.push_back(std::move(desc));
}

const Attribute& Operator::attribute(std::string_view name) const {
  const Attribute* found = desc().find_attribute(name);
  if (found == nullptr) {
    fail(ErrorKind::kNotFound, "{} has no attribute '{}'; it has {}", desc().type, name,
         join(desc().attributes, ", ", [](const Attribute& other) { return other.name; }));
  }
  return *found;
}

void Operator::set_attribute(Attribute attribute) {
  this->attribute(attribute.name);
  OpDesc changed = desc();
  sampan::set_attribute(changed.attributes.edit(), std::move(attribute));
  check_attrs(changed);
  program_.blocks[0].ops[0] = std::move(changed);
}

std::vector<std::string> Operator::output_vars(bool with_intermediates) const {
  const std::vector<SlotSchema>& declared = OpRegistry::builtin().find(desc().type)->outputs;
  const std::vector<std::string> inputs = argument_names(desc().inputs);
  const auto is_intermediate = [&](const Slot& slot) {
    const auto schema = std::ranges::find(declared, slot.name, &SlotSchema::name);
    return schema != declared.end() && schema->arity == Arity::kOptional &&
           std::ranges::find_first_of(slot.variables, inputs) == slot.variables.end();
  };
  std::vector<Slot> slots = desc().outputs;
  if (!with_intermediates) std::erase_if(slots, is_intermediate);
  return argument_names(slots);
}

void Operator::run(Scope& scope, const Place& place) const {
  require_available(place);
  scope.set_lod_tensors(results_of(program_, scope));
}

void Operator::infer_shape(Scope& scope) const {
  std::vector<TensorSpec> specs = signature_of(lower_on(program_, scope, true).program).outputs;
  if (std::ranges::any_of(specs,
                          [](const TensorSpec& spec) { return std::ranges::count(spec.shape, -1) > 0; })) {
    const NamedLodTensors results = results_of(program_, scope);
    for (size_t i = 0; i < specs.size(); ++i) specs[i].shape = results[i].second.tensor.shape();
  }
  Weights stores;
  for (TensorSpec& spec : specs) {
    const Tensor* old = scope.find_tensor(spec.name);
    if (old == nullptr || old->dtype() != spec.dtype || old->shape() != spec.shape)
      stores[spec.name] = Tensor(spec.dtype, std::move(spec.shape), nullptr);
  }
  scope.set_weights(stores);
}

}  // namespace sampan
