// Attribute values across types: files disagree about the type of one and the same attribute.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sampan/program/program.h"

namespace sampan {

// A number or a list of numbers, of either kind, as a list. Nothing for text, or where an integer is wanted
// and a number is not whole. `Number` is double or int64_t.
template <class Number>
std::optional<std::vector<Number>> as_numbers(const AttrValue& value);

bool same_value(const AttrValue& a, const AttrValue& b);

// An integer where the text is one, else a double, or nothing.
std::optional<AttrValue> parse_number(std::string_view digits);

// The attribute as one of `type`, or of its 64-bit form where an integer needs that. Throws when `type` has
// no such value.
Attribute as_type(Attribute attribute, AttrType type);

// The variables whose values the attribute stands for, if any.
std::span<const std::string> variables_named_by(const Attribute& attribute);

}  // namespace sampan
