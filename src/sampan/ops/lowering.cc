#include "sampan/ops/lowering.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lod.h"
#include "sampan/ops/precision.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// Far more than any operator takes, so that a wrong desc cannot ask for billions of symbols.
constexpr int64_t kMostUnknownSizes = 4096;

template <class Items>
auto only(const Items& items, std::string_view name) {
  if (items.size() != 1) invalid("'{}' must be one number, but it has {}", name, items.size());
  return items[0];
}

[[noreturn]] void depends_on_data(std::string_view name) {
  unimplemented("'{}' depends on the values of a feed; only constants and shapes are supported there", name);
}

std::vector<Value> read_all(BlockScope& scope, std::span<const std::string> names) {
  std::vector<Value> values;
  for (const std::string& name : names) values.push_back(scope.read_tensor(name));
  return values;
}

}  // namespace

std::vector<std::string> unsupported_uses(const OpSchema& schema, const OpDesc& desc) {
  std::vector<std::string> lines;
  for (const Slot& slot : desc.inputs) {
    const auto lists_slot = [&](const std::vector<SlotSchema>& slots) {
      return std::ranges::find(slots, slot.name, &SlotSchema::name) != slots.end();
    };
    if (is_filled(slot.variables) && !lists_slot(schema.inputs) &&
        std::ranges::none_of(schema.attributes, lists_slot, &AttrSchema::tensors)) {
      lines.push_back(text("{} with an input {}", desc.type, slot.name));
    }
  }
  for (const AttrSchema& attribute : schema.attributes) {
    const Attribute* given = desc.find_attribute(attribute.name);
    if (given != nullptr && attribute.fixed && attribute.fallback &&
        !same_value(given->value, *attribute.fallback)) {
      lines.push_back(text("{} with '{}' set", desc.type, attribute.name));
    }
  }
  return lines;
}

void check_slots(const OpSchema& schema, const OpDesc& desc) {
  const auto check = [](std::string_view side, const SlotSchema& slot,
                        std::span<const std::string> variables) {
    if (slot.arity == Arity::kOne && !is_filled(variables)) invalid("{} {} is missing", side, slot.name);
    if (slot.arity != Arity::kList && variables.size() > 1) {
      invalid("{} {} takes one variable, but it has {}", side, slot.name, variables.size());
    }
  };
  for (const SlotSchema& slot : schema.inputs) check("input", slot, desc.input(slot.name));
  for (const SlotSchema& slot : schema.outputs) check("output", slot, desc.output(slot.name));
}

Lowering::Lowering(BlockScope& scope, const OpSchema& schema, const OpDesc& desc)
    : scope_(scope), schema_(schema), desc_(desc) {
  check_slots(schema, desc);
}

Graph& Lowering::graph() const { return scope_.graph(); }

bool Lowering::has(std::string_view slot) const { return is_filled(desc_.input(slot)); }

std::string_view Lowering::variable(std::string_view slot) const {
  if (!has(slot) && !wants(slot)) invalid("input {} is missing", slot);
  return (has(slot) ? desc_.input(slot) : desc_.output(slot))[0];
}

Value Lowering::in(std::string_view slot) const {
  return Precision{scope_, schema_, desc_}.input(slot, variable(slot));
}

std::vector<Value> Lowering::ins(std::string_view slot) const {
  std::vector<Value> values{in(slot)};
  for (const std::string& name : desc_.input(slot).subspan(1))
    values.push_back(Precision{scope_, schema_, desc_}.input(slot, name));
  return values;
}

void Lowering::out(std::string_view slot, Value value) const {
  if (wants(slot)) scope_.write(desc_.output(slot)[0], Precision{scope_, schema_, desc_}.output(slot, value));
}

void Lowering::outs(std::string_view slot, Operands values) const {
  const std::span<const std::string> names = desc_.output(slot);
  if (names.size() != values.size()) {
    invalid("there are {} results, but output {} has {} variables", values.size(), slot, names.size());
  }
  for (size_t i = 0; i < names.size(); ++i)
    scope_.write(names[i], Precision{scope_, schema_, desc_}.output(slot, values[i]));
}

void Lowering::out_scalar_as_declared(std::string_view slot, Value value) const {
  const VarDesc* declared = value.rank() == 0 ? scope_.find_desc(desc_.output(slot)[0]) : nullptr;
  const bool as_vector = declared != nullptr && declared->tensor && declared->tensor->shape.size() == 1;
  if (as_vector && scope_.typing() != nullptr) scope_.typing()->scalar_as_vector = true;
  out(slot, as_vector ? reshape(value, {1}) : value);
}

void Lowering::out_type(std::string_view slot, Type type) const {
  if (scope_.typing() != nullptr && type.shape.size() <= kMaxRank)
    out(slot, graph().add_input(std::move(type)));
}

int64_t Lowering::out_count(std::string_view slot) const { return std::ssize(desc_.output(slot)); }

bool Lowering::wants(std::string_view slot) const { return is_filled(desc_.output(slot)); }

std::vector<Value> Lowering::lod(std::string_view slot) const { return needed_lod(scope_, variable(slot)); }

void Lowering::out_lod(std::string_view slot, std::vector<Value> levels) const {
  if (!wants(slot)) return;
  const int64_t each = std::ssize(levels) / out_count(slot);
  for (auto first = levels.begin(); const std::string& name : desc_.output(slot)) {
    scope_.set_lod(name, {first, first + each});
    first += each;
  }
}

const AttrValue& Lowering::attribute(std::string_view name) const {
  const AttrSchema* declared = schema_.find_attribute(name);
  SAMPAN_ASSERT(declared != nullptr);
  if (const Attribute* given = desc_.find_attribute(name)) return given->value;
  if (!declared->fallback) invalid("attribute '{}' is missing", name);
  return *declared->fallback;
}

std::vector<Value> Lowering::tensors_for(std::string_view name) const {
  const AttrSchema* declared = schema_.find_attribute(name);
  SAMPAN_ASSERT(declared != nullptr);
  if (const SlotSchema* slot = declared->filled_slot(desc_)) return read_all(scope_, desc_.input(slot->name));
  const Attribute* given = desc_.find_attribute(name);
  return given != nullptr ? read_all(scope_, variables_named_by(*given)) : std::vector<Value>();
}

Shape Lowering::sizes_of(Operands tensors, std::string_view name, const Shape& hints) const {
  const Typing* typing = scope_.typing();
  Shape sizes;
  for (const Value tensor : tensors) {
    if (!is_integer(tensor.dtype()))
      invalid("'{}' must hold integers, but it is {}", name, name_of(tensor.dtype()));
    if (typing == nullptr || known_sizes(tensor)) {
      // An item of a list is one number, even if it is a slice such as x[i:i + 1], whose length is not known.
      const Dim length = product(tensor.shape());
      const bool is_item = (tensors.size() > 1 || hints.size() == 1) && !graph().declared_value(length);
      const int64_t count = is_item ? 1 : pinned(length, text("the length of '{}'", name));
      if (count > kMostUnknownSizes) invalid("'{}' has {} elements", name, count);
      std::ranges::copy(measure(reshape(tensor, {count})), std::back_inserter(sizes));
      continue;
    }
    const std::optional<int64_t> declared = product(tensor.shape()).constant();
    if (declared ? *declared > kMostUnknownSizes : tensors.size() == 1 && hints.empty())
      depends_on_data(name);
    for (int64_t count = declared.value_or(tensors.size() == 1 ? std::ssize(hints) : 1); count > 0; --count)
      sizes.push_back(graph().add_signed_symbol());
  }
  if (typing != nullptr && typing->takes_hints && hints.size() == sizes.size()) {
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (hints[i].constant() >= 0) sizes[i] = hints[i];
    }
  }
  return sizes;
}

Shape Lowering::sizes_in(std::string_view slot, const Shape& hints) const {
  return sizes_of(ins(slot), slot, hints);
}

bool Lowering::knows(std::string_view name) const {
  return scope_.typing() == nullptr || std::ranges::all_of(tensors_for(name), [](Value tensor) {
           return tensor.as<Constant>() != nullptr;
         });
}

Shape Lowering::sizes(std::string_view name) const {
  if (const std::vector<Value> tensors = tensors_for(name); !tensors.empty()) {
    const Attribute* given = desc_.find_attribute(name);
    const Ints* hints = given != nullptr ? std::get_if<Ints>(&given->value) : nullptr;
    return sizes_of(tensors, name, hints != nullptr ? Shape(hints->begin(), hints->end()) : Shape());
  }
  const std::optional<Ints> numbers = as_numbers<int64_t>(attribute(name));
  if (!numbers) invalid("attribute '{}' must hold integers", name);
  return {numbers->begin(), numbers->end()};
}

Ints Lowering::integers(std::string_view name) const {
  Ints numbers;
  // The guesses differ, as the axes in a list must.
  for (const Dim& size : sizes(name)) numbers.push_back(pinned(size, name, std::ssize(numbers)));
  return numbers;
}

int64_t Lowering::integer(std::string_view name) const { return only(integers(name), name); }

int64_t Lowering::positive(std::string_view name) const {
  const int64_t value = integer(name);
  if (value < 1) invalid("attribute '{}' must be positive, but it is {}", name, value);
  return value;
}

std::vector<double> Lowering::reals(std::string_view name) const {
  if (const std::vector<Value> tensors = tensors_for(name); !tensors.empty()) {
    std::vector<double> numbers;
    for (const Value value : tensors) {
      const auto* constant = value.as<Constant>();
      if (constant == nullptr) depends_on_data(name);
      for (int64_t i = 0; i < constant->tensor.count(); ++i)
        numbers.push_back(load_element<double>(value.dtype(), constant->tensor.data(), i));
    }
    return numbers;
  }
  std::optional<std::vector<double>> numbers = as_numbers<double>(attribute(name));
  if (!numbers) invalid("attribute '{}' must hold numbers", name);
  return *std::move(numbers);
}

double Lowering::real(std::string_view name) const { return only(reals(name), name); }

Value Lowering::scalar(std::string_view name, DType dtype) const {
  if (const std::vector<Value> tensors = tensors_for(name); !tensors.empty()) {
    return cast(reshape(only(tensors, name), {}), dtype);
  }
  if (const auto* exact = std::get_if<int64_t>(&attribute(name))) {
    return graph().add(Constant{Tensor::of(dtype, {}, std::span(exact, 1))});
  }
  const double number = real(name);
  return graph().add(Constant{Tensor::of(dtype, {}, std::span(&number, 1))});
}

std::string Lowering::string(std::string_view name) const {
  const auto* value = std::get_if<std::string>(&attribute(name));
  if (value == nullptr) invalid("attribute '{}' must be a string", name);
  return *value;
}

int Lowering::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string value = string(name);
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end())
    invalid("attribute '{}' must be one of {}, but it is '{}'", name, join(choices), value);
  return static_cast<int>(found - choices.begin());
}

DType Lowering::dtype(std::string_view name) const {
  const std::optional<DType> dtype = dtype_from_code(integer(name));
  if (!dtype) unimplemented("attribute '{}' is {}, which is not a supported dtype", name, integer(name));
  return Precision{scope_, schema_, desc_}.computed(*dtype);
}

int Lowering::axis(std::string_view name, int rank) const { return checked_axis(integer(name), rank); }

int64_t Lowering::pinned(const Dim& size, std::string_view what, int64_t guess) const {
  if (const std::optional<int64_t> value = size.constant()) return *value;
  if (Typing* typing = scope_.typing()) {
    typing->guessed = true;
    return guess;
  }
  const std::optional<int64_t> value = graph().declared_value(size);
  if (!value) unimplemented("{} that changes with the size of a feed is not supported", what);
  graph().require(Relation::kEqual, size, *value, text("{} is {{}}, but the model was made for {{}}", what));
  return *value;
}

}  // namespace sampan
