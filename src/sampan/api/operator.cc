#include "sampan/api/operator.h"

#include <algorithm>

#include "sampan/api/model.h"
#include "sampan/api/signature.h"
#include "sampan/base/error.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/lower_program.h"
#include "sampan/ops/lowering.h"
#include "sampan/program/edit.h"

namespace sampan {
namespace {

std::vector<std::string> variables_in(const std::vector<Slot>& slots) {
  std::vector<std::string> names = argument_names(slots);
  std::erase(names, kEmptyVariable);
  return names;
}

// The inputs are constants, so that the operator may take shapes and axes from their elements. With
// `shapes_suffice`, one that has a shape and no elements becomes an input of the graph.
LoweredProgram lower_on(const Program& program, const Scope& scope, bool shapes_suffice) {
  const OpDesc& op = program.blocks[0].ops[0];
  ProgramPart part{.operators = {0}, .optional_outputs = variables_in(op.outputs)};
  Weights constants;
  for (const std::string& name : variables_in(op.inputs)) {
    const std::shared_ptr<Variable> variable = scope.find_var(name);
    if (!variable) fail(ErrorKind::kNotFound, "{}: the scope has no variable '{}'", op.type, name);
    const LodTensor* value = variable->get_if<LodTensor>();
    if (value == nullptr && variable->is_initialized())
      unimplemented("{}: '{}' must be a LoDTensor, but it is {}", op.type, name, variable->kind_name());
    if (value == nullptr || !(value->tensor.defined() || shapes_suffice))
      fail(ErrorKind::kPreconditionNotMet, "{}: the variable '{}' is not initialised", op.type, name);
    if (!value->lod.empty()) unimplemented("{}: '{}' has a LoD, which no operator supports", op.type, name);
    if (value->tensor.defined()) {
      constants.emplace(name, value->tensor);
    } else {
      part.inputs.emplace_back(name, TensorDesc{value->tensor.dtype(), value->tensor.shape()});
    }
  }
  return lower_part(program, constants, part);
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
  const Model model(lower_on(program_, scope, false), LoadOptions());
  Weights stores;
  for (size_t i = 0; Tensor & result : model.run({})) stores[model.outputs()[i++].name] = std::move(result);
  scope.set_weights(stores);
}

void Operator::infer_shape(Scope& scope) const {
  Weights stores;
  for (TensorSpec& spec : signature_of(lower_on(program_, scope, true)).outputs) {
    const Tensor* old = scope.find_tensor(spec.name);
    if (old == nullptr || old->dtype() != spec.dtype || old->shape() != spec.shape)
      stores[spec.name] = Tensor(spec.dtype, std::move(spec.shape), nullptr);
  }
  scope.set_weights(stores);
}

}  // namespace sampan
