// One PIR operation as a ProgramDesc operator, following the PirSpelling in the operator's schema.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sampan/formats/pir_syntax.h"

namespace sampan::pir {

// The variables that stand for a PIR value: one, one for each element of a list, or none when it is absent.
struct Value {
  std::vector<std::string> variables;
  bool is_list = false;
};

using Values = std::span<const Value* const>;

// The variables whose elements are known, each as integers or as doubles.
using Constants = std::unordered_map<std::string, AttrValue>;

// The elements of the result, if this is one of the two operations that PIR spells attributes with.
std::optional<AttrValue> constant_of(const Operation& operation);

// The operand that an in-place operation leaves its only result in, for later readers of either; else null.
const Value* overwritten_operand(const Operation& operation, Values operands);

// Where the schema has no place for something, the type says so: "pd_op.pool2d with a computed 'ksize'".
OpDesc to_operator(const Operation& operation, Values operands, Values results, const Constants& constants);

// The operation that `op` is, where `to_operator` has kept all of it under a type that has no schema.
std::optional<std::string_view> untranslated_name(const OpDesc& op);

// The operands or results of such an operator, whose slots are named "0", "1[]" for a list, and so on.
std::vector<const Slot*> by_position(const std::vector<Slot>& slots);
inline bool holds_list(const Slot& slot) { return slot.name.ends_with("[]"); }

}  // namespace sampan::pir
