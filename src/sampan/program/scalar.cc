#include "sampan/program/scalar.h"

#include <algorithm>
#include <cmath>

#include "sampan/base/error.h"

namespace sampan {
namespace {

using Number = std::variant<int64_t, double>;

std::vector<Number> numbers_in(const Attribute& attribute) {
  const AttrValue& value = attribute.value;
  if (const auto* integer = std::get_if<int64_t>(&value)) return {*integer};
  if (const auto* real = std::get_if<double>(&value)) return {*real};
  if (const auto* integers = std::get_if<Ints>(&value)) return {integers->begin(), integers->end()};
  if (const auto* reals = std::get_if<std::vector<double>>(&value)) return {reals->begin(), reals->end()};
  invalid("attribute '{}' must hold numbers, but holds text", attribute.name);
}

double as_real(Number number) {
  return std::visit([](auto each) { return static_cast<double>(each); }, number);
}

// An integer that shares a list with reals is held as one, which may have rounded it up to 2^63.
int64_t as_integer(Number number) {
  if (const auto* integer = std::get_if<int64_t>(&number)) return *integer;
  const double real = std::get<double>(number);
  return std::abs(real) < 0x1p63 ? static_cast<int64_t>(real) : (real < 0 ? INT64_MIN : INT64_MAX);
}

Attribute encode(std::string name, AttrType type, std::span<const TypedScalar> scalars) {
  Attribute attribute{std::move(name), type};
  std::vector<AttrValue> items;
  for (const TypedScalar& scalar : scalars) {
    attribute.scalar_kinds.push_back(static_cast<ScalarKind>(scalar.index() + 1));
    if (const auto* truth = std::get_if<bool>(&scalar)) items.emplace_back(int64_t{*truth});
    if (const auto* integer = std::get_if<int64_t>(&scalar)) items.emplace_back(*integer);
    if (const auto* real = std::get_if<double>(&scalar)) items.emplace_back(*real);
    if (const auto* complex = std::get_if<std::complex<double>>(&scalar)) {
      items.emplace_back(complex->real());
      items.emplace_back(complex->imag());
    }
  }
  attribute.value = type == AttrType::kScalar && items.size() == 1 ? items[0] : list_of(items);
  return attribute;
}

}  // namespace

Attribute scalar_attribute(std::string name, TypedScalar scalar) {
  return encode(std::move(name), AttrType::kScalar, {&scalar, 1});
}

Attribute scalars_attribute(std::string name, std::span<const TypedScalar> scalars) {
  return encode(std::move(name), AttrType::kScalars, scalars);
}

std::vector<TypedScalar> scalars_of(const Attribute& attribute) {
  const std::vector<Number> numbers = numbers_in(attribute);
  std::vector<ScalarKind> kinds = attribute.scalar_kinds;
  if (kinds.empty()) {
    for (const Number& number : numbers) {
      kinds.push_back(std::holds_alternative<double>(number) ? ScalarKind::kReal : ScalarKind::kInteger);
    }
  }
  const size_t needed = kinds.size() + std::ranges::count(kinds, ScalarKind::kComplex);
  if (numbers.size() != needed) {
    invalid("the scalars of attribute '{}' need {} numbers, but it has {}", attribute.name, needed,
            numbers.size());
  }
  if (attribute.type == AttrType::kScalar && kinds.size() != 1) {
    invalid("attribute '{}' must hold one scalar, but holds {}", attribute.name, kinds.size());
  }

  std::vector<TypedScalar> scalars;
  auto next = numbers.begin();
  for (const ScalarKind kind : kinds) {
    const Number number = *next++;
    switch (kind) {
      case ScalarKind::kBool: scalars.emplace_back(as_real(number) != 0); break;
      case ScalarKind::kInteger: scalars.emplace_back(as_integer(number)); break;
      case ScalarKind::kReal: scalars.emplace_back(as_real(number)); break;
      case ScalarKind::kComplex: scalars.emplace_back(std::complex(as_real(number), as_real(*next++))); break;
    }
  }
  return scalars;
}

}  // namespace sampan
