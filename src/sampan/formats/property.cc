#include "sampan/formats/property.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/formats/wire.h"

namespace sampan {
namespace {

enum { kEntries = 1 };
enum { kName = 1, kType = 2 };

struct Form {
  int64_t type;
  uint32_t field;
  Property::Value empty;
};

// In the order of Property::Value, after its first.
const std::array<Form, 6>& forms() {
  static const std::array<Form, 6> kForms = {{{1, 3, 0.0F},
                                              {2, 4, int64_t{0}},
                                              {3, 5, std::string()},
                                              {6, 7, std::vector<float>()},
                                              {7, 8, Ints()},
                                              {8, 9, std::vector<std::string>()}}};
  return kForms;
}

void read_into(Message& /*message*/, std::monostate /*value*/) {}
void read_into(Message& message, float& value) { value = message.number<float>(); }
void read_into(Message& message, int64_t& value) { value = message.number(); }
void read_into(Message& message, std::string& value) { value = message.bytes(); }
void read_into(Message& message, std::vector<float>& values) { message.append_to<float>(values); }
void read_into(Message& message, Ints& values) { message.append_to<int64_t>(values); }
void read_into(Message& message, std::vector<std::string>& values) { values.emplace_back(message.bytes()); }

Property::Entry read_entry(Message message) {
  const auto* form = std::ranges::find(forms(), message.peek(kType).value_or(0), &Form::type);
  const bool is_known = form != forms().end();
  Property::Entry entry;
  if (is_known) entry.value = form->empty;
  while (message.next()) {
    if (message.field() == kName) {
      entry.name = message.bytes();
    } else if (is_known && message.field() == form->field) {
      std::visit([&](auto& value) { read_into(message, value); }, entry.value);
    } else if (!is_known || message.field() != kType) {
      message.keep(entry.kept);
    }
  }
  return entry;
}

void write_entry(Encoder& out, const Property::Entry& entry) {
  out.restore(entry.kept);
  out.add(kName, entry.name);
  std::visit(
      [&]<class Value>(const Value& value) {
        if constexpr (!std::is_same_v<Value, std::monostate>) {
          const Form& form = forms()[entry.value.index() - 1];
          out.add(kType, form.type);
          out.add(form.field, value);
        }
      },
      entry.value);
}

}  // namespace

float Property::float_at(int64_t index) const {
  if (index < 0 || index >= std::ssize(entries)) {
    fail(ErrorKind::kOutOfRange, "there is no property {}: there are {}", index, entries.size());
  }
  const auto* value = std::get_if<float>(&entries[index].value);
  if (!value) invalid("property {} is not a float", index);
  return *value;
}

float Property::float_named(std::string_view name) const {
  const auto entry = std::ranges::find_if(entries, [&](const Entry& each) { return each.name == name; });
  if (entry == entries.end()) fail(ErrorKind::kNotFound, "there is no property named '{}'", name);
  const auto* value = std::get_if<float>(&entry->value);
  if (!value) fail(ErrorKind::kPreconditionNotMet, "property '{}' is not a float", name);
  return *value;
}

Property parse_property(std::string_view bytes) {
  Property property;
  for (Message message(bytes); message.next();) {
    if (message.field() == kEntries) {
      property.entries.push_back(read_entry(message.message()));
    } else {
      message.keep(property.kept);
    }
  }
  return property;
}

std::string serialize_property(const Property& property) {
  return Encoder::encode([&](Encoder& out) {
    out.restore(property.kept);
    for (const Property::Entry& entry : property.entries) {
      out.add_message(kEntries, [&](Encoder& inner) { write_entry(inner, entry); });
    }
  });
}

}  // namespace sampan
