#include "sampan/ops/attributes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sampan/base/digits.h"
#include "sampan/base/error.h"

namespace sampan {
namespace {

template <class Number>
AttrValue one_number(const Attribute& attribute, std::string_view wanted) {
  const auto numbers = as_numbers<Number>(attribute.value);
  if (!numbers || numbers->size() != 1) invalid("attribute '{}' must be {}", attribute.name, wanted);
  return numbers->front();
}

template <class Number>
AttrValue all_numbers(const Attribute& attribute, std::string_view wanted) {
  auto numbers = as_numbers<Number>(attribute.value);
  if (!numbers) invalid("attribute '{}' must be a list of {}", attribute.name, wanted);
  return *std::move(numbers);
}

AttrValue value_as(const Attribute& attribute, AttrType type) {
  using enum AttrType;
  switch (type) {
    case kBool: return int64_t{one_number<int64_t>(attribute, "a bool") != AttrValue(int64_t{0})};
    case kInt:
    case kLong:
    case kBlock: return one_number<int64_t>(attribute, "an integer");
    case kFloat:
    case kFloat64: return one_number<double>(attribute, "a number");
    case kBools:
    case kInts:
    case kLongs: return all_numbers<int64_t>(attribute, "integers");
    case kFloats:
    case kFloat64s: return all_numbers<double>(attribute, "numbers");
    case kScalars:
      return std::holds_alternative<Ints>(attribute.value) ? attribute.value
                                                           : all_numbers<double>(attribute, "numbers");
    default: break;
  }
  SAMPAN_ASSERT(type == kString);
  if (!std::holds_alternative<std::string>(attribute.value))
    invalid("attribute '{}' must be a string", attribute.name);
  return attribute.value;
}

}  // namespace

template <class Number>
std::optional<std::vector<Number>> as_numbers(const AttrValue& value) {
  const auto list = [](const auto& items) -> std::optional<std::vector<Number>> {
    std::vector<Number> numbers;
    for (const auto item : items) {
      if constexpr (std::is_integral_v<Number> && std::is_floating_point_v<decltype(item)>) {
        if (item != std::trunc(item) || std::abs(item) >= 0x1p63) return std::nullopt;
      }
      numbers.push_back(static_cast<Number>(item));
    }
    return numbers;
  };
  if (const auto* integer = std::get_if<int64_t>(&value)) return list(std::span(integer, 1));
  if (const auto* real = std::get_if<double>(&value)) return list(std::span(real, 1));
  if (const auto* integers = std::get_if<Ints>(&value)) return list(*integers);
  if (const auto* reals = std::get_if<std::vector<double>>(&value)) return list(*reals);
  const auto* strings = std::get_if<std::vector<std::string>>(&value);  // An empty list may have any type.
  return strings != nullptr && strings->empty() ? std::optional(std::vector<Number>()) : std::nullopt;
}

template std::optional<std::vector<double>> as_numbers(const AttrValue& value);
template std::optional<Ints> as_numbers(const AttrValue& value);

bool same_value(const AttrValue& a, const AttrValue& b) {
  const auto numbers = as_numbers<double>(a);
  return a == b || (numbers && numbers == as_numbers<double>(b));
}

std::optional<AttrValue> parse_number(std::string_view digits) {
  if (const std::optional<int64_t> integer = parse_as<int64_t>(digits)) return *integer;
  return parse_as<double>(digits);
}

Attribute as_type(Attribute attribute, AttrType type) {
  attribute.value = value_as(attribute, type);
  if (std::exchange(attribute.type, type) != type) attribute.scalar_kinds.clear();
  if ((type == AttrType::kInt || type == AttrType::kInts) &&
      !std::ranges::all_of(as_numbers<int64_t>(attribute.value).value_or(Ints()),
                           [](int64_t number) { return std::in_range<int32_t>(number); })) {
    attribute.type = type == AttrType::kInt ? AttrType::kLong : AttrType::kLongs;
  }
  return attribute;
}

std::span<const std::string> variables_named_by(const Attribute& attribute) {
  if (attribute.type == AttrType::kVar) return {&std::get<std::string>(attribute.value), 1};
  if (attribute.type == AttrType::kVars) return std::get<std::vector<std::string>>(attribute.value);
  return {};
}

}  // namespace sampan
