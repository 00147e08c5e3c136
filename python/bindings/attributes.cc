// Attribute values in Python: the conversions, `AttrType` and `Scalar`.
#include "attributes.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <utility>

#include "arguments.h"
#include "desc_members.h"
#include "sampan/program/edit.h"

namespace sampan::python {
namespace {

using enum AttrType;

// Each type of single value, and that of a list of them.
constexpr std::pair<AttrType, AttrType> kListTypes[] = {
    {kBool, kBools},     {kInt, kInts},     {kLong, kLongs}, {kFloat, kFloats},  {kFloat64, kFloat64s},
    {kString, kStrings}, {kBlock, kBlocks}, {kVar, kVars},   {kScalar, kScalars}};

AttrType list_type(AttrType item) {
  return std::ranges::find(kListTypes, item, &std::pair<AttrType, AttrType>::first)->second;
}

// The type itself, if it is not a list.
AttrType item_type(AttrType type) {
  const auto* found = std::ranges::find(kListTypes, type, &std::pair<AttrType, AttrType>::second);
  return found == std::end(kListTypes) ? type : found->first;
}

[[noreturn]] void cannot_hold(std::string_view name, std::string_view what) {
  throw nb::type_error(text("attribute '{}' cannot hold {}", name, what).c_str());
}

// Python's numbers and NumPy's. An integer of more than 64 bits counts as a real.
std::optional<TypedScalar> to_number(nb::handle value) {
  if (PyNumber_Check(value.ptr()) == 0) return std::nullopt;
  const nb::object plain = nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
  TypedScalar number;
  return nb::try_cast(plain, number) ? std::optional(number) : std::nullopt;
}

// One value, which is a whole attribute or an item of a list.
struct Item {
  AttrType type;
  AttrValue value;
  TypedScalar number;
};

Item to_item(std::string_view name, nb::handle value) {
  if (Text string; nb::try_cast(value, string)) return {kString, std::move(string.bytes)};
  if (nb::isinstance<BlockHandle>(value))
    return {kBlock, int64_t{nb::cast<const BlockHandle&>(value).live_index()}};
  if (nb::isinstance<VarHandle>(value)) return {kVar, nb::cast<const VarHandle&>(value).get().name};
  if (nb::isinstance<ScalarBox>(value)) return {kScalar, {}, nb::cast<const ScalarBox&>(value).value};

  const std::optional<TypedScalar> number = to_number(value);
  if (!number) cannot_hold(name, text("a {}", nb::inst_name(value).c_str()));
  if (const auto* truth = std::get_if<bool>(&*number)) return {kBool, int64_t{*truth}, *number};
  if (const auto* real = std::get_if<double>(&*number)) return {kFloat, *real, *number};
  if (const auto* integer = std::get_if<int64_t>(&*number)) {
    return {std::in_range<int32_t>(*integer) ? kInt : kLong, *integer, *number};
  }
  return {kScalar, {}, *number};
}

// Numbers widen to hold each other. Nothing else mixes.
AttrType common_type(std::string_view name, AttrType a, AttrType b) {
  if (a == b) return a;
  constexpr AttrType kWidening[] = {kBool, kInt, kLong, kFloat, kScalar};
  const AttrType* wider = std::max(std::ranges::find(kWidening, a), std::ranges::find(kWidening, b));
  if (wider == std::end(kWidening)) cannot_hold(name, text("both {} and {}", paddle_name(a), paddle_name(b)));
  return *wider;
}

// True and 1 are one value to Python.
AttrType settled(AttrType found, std::optional<AttrType> declared) {
  const auto is_small = [](AttrType type) { return type == kBool || type == kInt; };
  return declared && is_small(found) && is_small(*declared) ? *declared : found;
}

Attribute empty_list(std::string name, std::optional<AttrType> declared) {
  const AttrType type = declared && item_type(*declared) != *declared ? *declared : kInts;
  if (type == kFloats || type == kFloat64s) return {std::move(name), type, std::vector<double>()};
  if (type == kStrings || type == kVars) return {std::move(name), type, std::vector<std::string>()};
  return {std::move(name), type, Ints()};
}

bool is_list(nb::handle value) {
  if (nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value)) return false;
  // A NumPy array without axes claims to be a sequence, but has no length.
  const bool has_length = PySequence_Check(value.ptr()) != 0 && PySequence_Size(value.ptr()) >= 0;
  PyErr_Clear();
  return has_length;
}

nb::object to_object(AttrType type, int64_t integer, const std::optional<BlockHandle>& block) {
  if (type == kBool) return nb::bool_(integer != 0);
  if (type != kBlock || !block) return nb::int_(integer);
  block->get();
  return nb::cast(block_handle(block->program, integer));
}

nb::object to_object(AttrType /*type*/, double real, const std::optional<BlockHandle>& /*block*/) {
  return nb::float_(real);
}

nb::object to_object(AttrType type, const std::string& string, const std::optional<BlockHandle>& block) {
  if (type != kVar || !block) return nb::bytes(string.data(), string.size()).attr("decode")();
  if (auto var = visible_var_handle(*block, string)) return nb::cast(std::move(*var));
  fail(ErrorKind::kNotFound, "an attribute names the variable '{}', which block {} cannot see", string,
       block->index);
}

template <class T>
nb::object to_object(AttrType type, const std::vector<T>& items, const std::optional<BlockHandle>& block) {
  nb::list list;
  for (const T& item : items) list.append(to_object(type, item, block));
  return list;
}

}  // namespace

Attribute to_attribute(std::string name, nb::handle value, std::optional<AttrType> declared) {
  if (!is_list(value)) {
    Item item = to_item(name, value);
    if (item.type == kScalar) return scalar_attribute(std::move(name), item.number);
    return {std::move(name), settled(item.type, declared), std::move(item.value)};
  }

  std::optional<AttrType> type;
  std::vector<AttrValue> values;
  std::vector<TypedScalar> numbers;
  for (const nb::handle each : nb::tuple(value)) {
    Item item = to_item(name, each);
    type = common_type(name, type.value_or(item.type), item.type);
    values.push_back(std::move(item.value));
    numbers.push_back(item.number);
  }
  if (!type) return empty_list(std::move(name), declared);
  if (type == kScalar) return scalars_attribute(std::move(name), numbers);
  if (declared && item_type(*declared) != *declared) type = settled(*type, item_type(*declared));
  return {std::move(name), list_type(*type), list_of(values)};
}

nb::object to_python(const Attribute& attribute, const std::optional<BlockHandle>& block) {
  const AttrType type = attribute.type;
  if (item_type(type) == kScalar) {
    const std::vector<TypedScalar> scalars = scalars_of(attribute);
    nb::list boxes;
    for (const TypedScalar& scalar : scalars) boxes.append(ScalarBox{scalar});
    return type == kScalar ? nb::object(boxes[0]) : nb::object(boxes);
  }
  // A copy, since making an object can run a finaliser that edits the attribute.
  return std::visit([&](const auto& value) { return to_object(item_type(type), value, block); },
                    AttrValue(attribute.value));
}

void bind_attributes(nb::module_& module) {
  nb::enum_<AttrType> types(module, "AttrType", nb::is_arithmetic());
  for (const auto& [item, list] : kListTypes) {
    types.value(std::string(paddle_name(item)).c_str(), item)
        .value(std::string(paddle_name(list)).c_str(), list);
  }

  nb::class_<ScalarBox>(module, "Scalar", "A number that keeps its kind in an attribute.")
      .def(
          "__init__",
          [](ScalarBox* self, nb::handle value) {
            const std::optional<TypedScalar> number = to_number(value);
            if (!number)
              throw nb::type_error(text("a Scalar cannot hold a {}", nb::inst_name(value).c_str()).c_str());
            new (self) ScalarBox{*number};
          },
          "value"_a)
      .def("value", [](const ScalarBox& self) { return self.value; })
      .def(
          "__eq__", [](const ScalarBox& self, const ScalarBox& other) { return self.value == other.value; },
          nb::is_operator(), nb::sig(kEqualsSignature))
      .def("__hash__", [](const ScalarBox& self) { return nb::hash(nb::cast(self.value)); })
      .def("__repr__", [](const ScalarBox& self) { return nb::str("Scalar({!r})").format(self.value); });
}

}  // namespace sampan::python
