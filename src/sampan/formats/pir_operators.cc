#include "sampan/formats/pir_operators.h"

#include <algorithm>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/formats/slice_ends.h"
#include "sampan/ops/schema.h"
#include "sampan/program/edit.h"

namespace sampan::pir {
namespace {

constexpr std::string_view kOperatorDialect = "pd_op.";
constexpr std::string_view kForeignAttribute = " with this kind of";

template <class Number>
std::vector<Number> numbers_as(const AttrValue& list) {
  if (const auto* same = std::get_if<std::vector<Number>>(&list)) return *same;
  using Other = std::conditional_t<std::is_same_v<Number, double>, int64_t, double>;
  const auto& others = std::get<std::vector<Other>>(list);
  const DType dtype = std::is_same_v<Other, double> ? DType::kFloat64 : DType::kInt64;
  std::vector<Number> numbers;
  numbers.reserve(others.size());
  for (const Other& other : others) {
    numbers.push_back(load_element<Number>(dtype, reinterpret_cast<const std::byte*>(&other), 0));
  }
  return numbers;
}

// The elements of all of a value's variables, when each is a constant.
template <class Number>
std::optional<AttrValue> known_numbers(const Value& value, const Constants& constants, bool as_list) {
  std::vector<Number> numbers;
  for (const std::string& variable : value.variables) {
    const auto found = constants.find(variable);
    if (found == constants.end()) return std::nullopt;
    for (const Number number : numbers_as<Number>(found->second)) numbers.push_back(number);
  }
  if (as_list) return numbers;
  return numbers.size() == 1 ? std::optional<AttrValue>(numbers[0]) : std::nullopt;
}

std::optional<AttrValue> known_as(AttrType type, const Value& value, const Constants& constants) {
  switch (type) {
    case AttrType::kBool:
    case AttrType::kInt:
    case AttrType::kLong: return known_numbers<int64_t>(value, constants, false);
    case AttrType::kBools:
    case AttrType::kInts:
    case AttrType::kLongs: return known_numbers<int64_t>(value, constants, true);
    case AttrType::kFloat:
    case AttrType::kFloat64:
    case AttrType::kScalar: return known_numbers<double>(value, constants, false);
    case AttrType::kFloats:
    case AttrType::kFloat64s:
    case AttrType::kScalars: return known_numbers<double>(value, constants, true);
    default: return std::nullopt;
  }
}

// False when the operand is computed, and the attribute has no input slot of its form.
bool pass_for_attribute(const Value& operand, const AttrSchema& schema, const Constants& constants,
                        OpDesc& op) {
  if (std::optional<AttrValue> known = known_as(schema.type, operand, constants)) {
    std::erase_if(op.attributes.edit(),
                  [&](const Attribute& attribute) { return attribute.name == schema.name; });
    op.attributes.edit().push_back({std::string(schema.name), schema.type, std::move(*known)});
    return true;
  }
  const auto slot = std::ranges::find_if(schema.tensors, [&](const SlotSchema& each) {
    return (each.arity == Arity::kList) == operand.is_list;
  });
  if (slot == schema.tensors.end()) return false;
  op.inputs.push_back({std::string(slot->name), operand.variables});
  return true;
}

std::string position_name(size_t index, bool is_list) { return text("{}{}", index, is_list ? "[]" : ""); }

std::vector<Slot> positional_slots(Values values) {
  std::vector<Slot> slots;
  for (const Value* value : values)
    slots.push_back({position_name(slots.size(), value->is_list), value->variables});
  return slots;
}

std::optional<OpRegistry::PirOp> find_spelling(std::string_view name) {
  if (!name.starts_with(kOperatorDialect)) return std::nullopt;
  name.remove_prefix(kOperatorDialect.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  return OpRegistry::builtin().find_pir(name);
}

}  // namespace

std::optional<AttrValue> constant_of(const Operation& operation) {
  const bool is_list = operation.name == "pd_op.full_int_array";
  if (!is_list && operation.name != "pd_op.full") return std::nullopt;
  const auto value = std::ranges::find(operation.attributes, "value", &Attribute::name);
  if (value == operation.attributes.end() || operation.results.size() != 1) return std::nullopt;
  if (is_list) return std::holds_alternative<Ints>(value->value) ? std::optional(value->value) : std::nullopt;

  const Definition& result = operation.results[0];
  if (result.types.size() != 1 || !result.types[0]) return std::nullopt;
  const DType dtype = result.types[0]->dtype;
  const Ints& shape = result.types[0]->shape;
  const bool is_number =
      std::holds_alternative<double>(value->value) || std::holds_alternative<int64_t>(value->value);
  if (!is_number || std::ranges::count(shape, 1) != std::ssize(shape)) return std::nullopt;

  // The file has the number as it was written; its readers get it as the tensor holds it.
  const AttrValue written = list_of({&value->value, 1});
  if (dtype == DType::kFloat64) return numbers_as<double>(written);
  if (dtype != DType::kFloat32 && dtype != DType::kBool && !is_integer(dtype)) return std::nullopt;
  const Tensor held = Tensor::of(dtype, {1}, numbers_as<double>(written));
  if (dtype == DType::kFloat32) return std::vector{load_element<double>(dtype, held.data(), 0)};
  return Ints{load_element<int64_t>(dtype, held.data(), 0)};
}

const Value* overwritten_operand(const Operation& operation, Values operands) {
  const size_t index = operation.name == "pd_op.assign_out_" ? 1 : 0;
  const bool in_place =
      operation.name == "pd_op.array_pop" || (operation.name.ends_with('_') && operation.results.size() == 1);
  if (!in_place || index >= operands.size()) return nullptr;
  return operands[index]->variables.size() == 1 ? operands[index] : nullptr;
}

OpDesc to_operator(const Operation& operation, Values operands, Values results, const Constants& constants) {
  const auto unsupported = [&](std::string_view detail) {
    return OpDesc{operation.name + std::string(detail), positional_slots(operands), positional_slots(results),
                  operation.attributes};
  };
  if (!operation.foreign_attribute.empty()) {
    return unsupported(text("{} '{}'", kForeignAttribute, operation.foreign_attribute));
  }
  const auto found = find_spelling(operation.name);
  if (!found) return unsupported("");
  const auto [schema, spelling] = *found;

  OpDesc op{.type = std::string(schema->type), .attributes = operation.attributes};
  std::erase_if(op.attributes.edit(), [](const Attribute& each) { return each.pir_form == PirForm::kPlace; });
  for (Attribute& attribute : op.attributes.edit()) {
    const auto renamed = std::ranges::find_if(
        spelling->attributes, [&](const auto& names) { return names.first == attribute.name; });
    if (renamed != spelling->attributes.end()) attribute.name = renamed->second;
  }

  const std::vector<std::string_view>& inputs = spelling->operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value& operand = *operands[i];
    if (operand.variables.empty() && !operand.is_list) continue;
    if (i >= inputs.size()) {
      if (&operand == overwritten_operand(operation, operands)) continue;  // Only a place for the result.
      return unsupported(text(" with operand {}", i));
    }
    const AttrSchema* attribute = schema->find_attribute(inputs[i]);
    if (!attribute) {
      op.inputs.push_back({std::string(inputs[i]), operand.variables});
    } else if (!pass_for_attribute(operand, *attribute, constants, op)) {
      return unsupported(text(" with a computed '{}'", attribute->name));
    }
  }

  respell_backward_ends(op, -1, kNoBound);
  if (op.type == "rnn") remove_slot(op.inputs, "DropoutStateIn");  // A parameter that is never saved.

  const std::vector<std::string_view>& outputs = spelling->results;
  for (size_t i = 0; i < std::min(results.size(), outputs.size()); ++i) {
    op.outputs.push_back({std::string(outputs[i]), results[i]->variables});
  }
  return op;
}

std::optional<std::string_view> untranslated_name(const OpDesc& op) {
  const std::string_view name = std::string_view(op.type).substr(0, op.type.find(' '));
  const bool whole = op.type.find(kForeignAttribute) == std::string::npos;
  return whole && has_dialect(name) ? std::optional(name) : std::nullopt;
}

std::vector<const Slot*> by_position(const std::vector<Slot>& slots) {
  std::vector<const Slot*> positions;
  while (positions.size() < slots.size()) {
    const size_t index = positions.size();
    const auto slot = std::ranges::find_if(slots, [&](const Slot& each) {
      return each.name == position_name(index, false) || each.name == position_name(index, true);
    });
    if (slot == slots.end()) invalid("slot '{}' is missing", index);
    positions.push_back(&*slot);
  }
  return positions;
}

}  // namespace sampan::pir
