#include "sampan/ops/schema.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan {
namespace {

OpSchema& declare(OpSchema& schema, std::string_view name, AttrType type, std::optional<AttrValue> fallback) {
  schema.attributes.push_back({name, type, std::move(fallback)});
  return schema;
}

void default_to_slots(std::vector<std::string_view>& names, const std::vector<SlotSchema>& slots) {
  if (names.empty()) std::ranges::transform(slots, std::back_inserter(names), &SlotSchema::name);
}

}  // namespace

const SlotSchema* AttrSchema::filled_slot(const OpDesc& op) const {
  const auto found =
      std::ranges::find_if(tensors, [&](const SlotSchema& slot) { return is_filled(op.input(slot.name)); });
  return found == tensors.end() ? nullptr : &*found;
}

OpSchema& OpSchema::in(std::string_view slot, Arity arity) {
  inputs.push_back({slot, arity});
  return *this;
}

OpSchema& OpSchema::out(std::string_view slot, Arity arity) {
  outputs.push_back({slot, arity});
  return *this;
}

OpSchema& OpSchema::usually(DType dtype) {
  inputs.back().usual_dtype = dtype;
  return *this;
}

OpSchema& OpSchema::attr(std::string_view name, bool fallback) {
  return declare(*this, name, AttrType::kBool, int64_t{fallback});
}

OpSchema& OpSchema::attr(std::string_view name, int fallback) {
  return declare(*this, name, AttrType::kInt, int64_t{fallback});
}

OpSchema& OpSchema::attr(std::string_view name, float fallback) {
  return declare(*this, name, AttrType::kFloat, double{fallback});
}

OpSchema& OpSchema::attr(std::string_view name, const char* fallback) {
  return declare(*this, name, AttrType::kString, std::string(fallback));
}

OpSchema& OpSchema::attr(std::string_view name, Ints fallback) {
  return declare(*this, name, AttrType::kInts, std::move(fallback));
}

OpSchema& OpSchema::attr(std::string_view name, std::vector<double> fallback) {
  return declare(*this, name, AttrType::kFloats, std::move(fallback));
}

OpSchema& OpSchema::attr(std::string_view name, AttrType attribute_type, AttrValue fallback) {
  return declare(*this, name, attribute_type, std::move(fallback));
}

OpSchema& OpSchema::required(std::string_view name, AttrType attribute_type) {
  return declare(*this, name, attribute_type, std::nullopt);
}

OpSchema& OpSchema::promotes(std::vector<std::string_view> slots) {
  promoted = std::move(slots);
  return *this;
}

OpSchema& OpSchema::keeps_halves() {
  sees_halves = true;
  return *this;
}

OpSchema& OpSchema::impure() {
  is_impure = true;
  return *this;
}

OpSchema& OpSchema::fixed() {
  attributes.back().fixed = true;
  return *this;
}

OpSchema& OpSchema::or_tensor(std::string_view slot) {
  attributes.back().tensors.push_back({slot, Arity::kOptional});
  return *this;
}

OpSchema& OpSchema::or_tensor_list(std::string_view slot) {
  attributes.back().tensors.push_back({slot, Arity::kList});
  return *this;
}

OpSchema& OpSchema::or_operand(std::string_view slot, Arity arity) {
  attributes.back().tensors.push_back({slot, arity, true});
  return *this;
}

OpSchema& OpSchema::pir(std::string_view name, std::vector<std::string_view> operands,
                        std::vector<std::string_view> results) {
  spellings.push_back({name, std::move(operands), std::move(results)});
  return *this;
}

OpSchema& OpSchema::pir_attr(std::string_view pir_name, std::string_view name) {
  spellings.back().attributes.emplace_back(pir_name, name);
  return *this;
}

OpSchema& OpSchema::pir_type(std::string_view name, AttrType attribute_type, PirForm form) {
  spellings.back().types.push_back({name, attribute_type, form});
  return *this;
}

OpSchema& OpSchema::pir_lacks(std::initializer_list<std::string_view> names) {
  std::ranges::copy(names, std::back_inserter(spellings.back().lacking));
  return *this;
}

OpSchema& OpSchema::pir_place() {
  spellings.back().has_place = true;
  return *this;
}

OpSchema& OpSchema::pir_in_place() {
  spellings.back().in_place = true;
  return *this;
}

OpSchema& OpSchema::lower(std::function<void(Lowering&)> function) {
  lowering = std::move(function);
  return *this;
}

const AttrSchema* OpSchema::find_attribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &AttrSchema::name);
  return found == attributes.end() ? nullptr : &*found;
}

const OpRegistry& OpRegistry::builtin() {
  static const OpRegistry* const registry = [] {
    auto* ops = new OpRegistry;
    ops->define_families();
    for (OpSchema& schema : ops->schemas_) {
      for (PirSpelling& spelling : schema.spellings) {
        default_to_slots(spelling.operands, schema.inputs);
        default_to_slots(spelling.results, schema.outputs);
        SAMPAN_ASSERT(ops->by_pir_name_.emplace(spelling.name, PirOp{&schema, &spelling}).second);
      }
    }
    return ops;
  }();
  return *registry;
}

OpSchema& OpRegistry::define(std::string_view type) {
  OpSchema& schema = schemas_.emplace_back(OpSchema{type});
  SAMPAN_ASSERT(by_type_.emplace(type, &schema).second);
  return schema;
}

const OpSchema* OpRegistry::find(std::string_view type) const {
  const auto found = by_type_.find(type);
  return found == by_type_.end() ? nullptr : found->second;
}

const OpSchema& OpRegistry::at(std::string_view type) const {
  const OpSchema* schema = find(type);
  if (schema == nullptr) fail(ErrorKind::kNotFound, "Sampan has no operator '{}'", type);
  return *schema;
}

std::optional<OpRegistry::PirOp> OpRegistry::find_pir(std::string_view name) const {
  const auto found = by_pir_name_.find(name);
  return found == by_pir_name_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace sampan
