// `OpDesc`.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arguments.h"
#include "attributes.h"
#include "desc_members.h"
#include "sampan/formats/model_files.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/schema.h"
#include "sampan/program/edit.h"

namespace sampan::python {
namespace {

using Self = const OpHandle&;
using Slots = std::vector<Slot>;
using Strings = std::vector<std::string>;

Slots inputs_of(Self self, Truth with_attr_var) {
  return with_attr_var.value ? inputs_with_attributes(self.get()) : self.get().inputs;
}

Strings slot_names(const Slots& slots) {
  Strings names;
  for (const Slot& slot : slots) names.push_back(slot.name);
  std::ranges::sort(names);
  return names;
}

std::map<std::string, Strings> by_name(const Slots& slots) {
  std::map<std::string, Strings> map;
  for (const Slot& slot : slots) map.emplace(slot.name, slot.variables);
  return map;
}

Strings variables_in(const OpDesc& op, const Slots& slots, const Text& name) {
  const auto found = std::ranges::find(slots, name.bytes, &Slot::name);
  if (found != slots.end()) return found->variables;
  fail(ErrorKind::kNotFound, "operator '{}' has no {} '{}', only [{}]", op.type,
       &slots == &op.inputs ? "input" : "output", name.bytes, join(slot_names(slots)));
}

void bind_slots(nb::class_<OpHandle>& op) {
  const auto with_attr_var = "with_attr_var"_a = false;
  op.def("input",
         [](Self self, const Text& name) { return variables_in(self.get(), self.get().inputs, name); })
      .def("output",
           [](Self self, const Text& name) { return variables_in(self.get(), self.get().outputs, name); })
      .def("inputs", [](Self self) { return by_name(self.get().inputs); })
      .def("outputs", [](Self self) { return by_name(self.get().outputs); })
      .def(
          "input_names", [](Self self, Truth /*all*/) { return slot_names(self.get().inputs); },
          with_attr_var, "As in Paddle, only slots are listed either way.")
      .def("output_names", [](Self self) { return slot_names(self.get().outputs); })
      .def(
          "input_arg_names", [](Self self, Truth all) { return argument_names(inputs_of(self, all)); },
          with_attr_var)
      .def("output_arg_names", [](Self self) { return argument_names(self.get().outputs); })
      .def("set_input",
           [](Self self, const Text& slot, const std::vector<Text>& names) {
             set_slot(self.get().inputs, slot.name(), names_of(names));
           })
      .def("set_output",
           [](Self self, const Text& slot, const std::vector<Text>& names) {
             set_slot(self.get().outputs, slot.name(), names_of(names));
           })
      .def("remove_input", [](Self self, const Text& slot) { remove_slot(self.get().inputs, slot.bytes); })
      .def("remove_output", [](Self self, const Text& slot) { remove_slot(self.get().outputs, slot.bytes); })
      .def("_rename_input", [](Self self, const Text& from,
                               const Text& to) { rename_input(self.get(), from.bytes, to.name()); })
      .def("_rename_output", [](Self self, const Text& from, const Text& to) {
        rename_output(self.get(), from.bytes, to.name());
      });
}

// An attribute that names variables shows only to those who ask for such.
bool shows(const Attribute* attribute, Truth with_attr_var) {
  return attribute != nullptr && (with_attr_var.value || !names_variables(*attribute));
}

const Attribute& attribute_of(Self self, const Text& name, Truth with_attr_var) {
  const OpDesc& op = self.get();
  const Attribute* attribute = op.find_attribute(name.bytes);
  if (shows(attribute, with_attr_var)) return *attribute;
  if (!attribute) fail(ErrorKind::kNotFound, "operator '{}' has no attribute '{}'", op.type, name.bytes);
  fail(ErrorKind::kNotFound, "attribute '{}' of operator '{}' names variables: pass with_attr_var=True",
       name.bytes, op.type);
}

nb::object block_indices(Self self, const Text& name, AttrType type) {
  const Attribute& attribute = attribute_of(self, name, {true});
  if (attribute.type == type) return to_python(attribute);
  invalid("attribute '{}' of operator '{}' is {}, not {}", name.bytes, self.get().type,
          paddle_name(attribute.type), paddle_name(type));
}

void bind_getters(nb::class_<OpHandle>& op) {
  const auto with_attr_var = "with_attr_var"_a = false;
  op.def(
        "has_attr",
        [](Self self, const Text& name, Truth all) {
          return shows(self.get().find_attribute(name.bytes), all);
        },
        "name"_a, with_attr_var)
      .def(
          "attr_type",
          [](Self self, const Text& name, Truth all) { return attribute_of(self, name, all).type; }, "name"_a,
          with_attr_var)
      .def(
          "attr",
          [](Self self, const Text& name, Truth all) {
            return to_python(attribute_of(self, name, all), self.block);
          },
          "name"_a, with_attr_var,
          nb::sig("def attr(self, name: str | bytes, with_attr_var: bool = False) -> typing.Any"))
      .def(
          "attr_names",
          [](Self self, Truth all) {
            Strings names;
            for (const Attribute& attribute : self.get().attributes) {
              if (shows(&attribute, all)) names.push_back(attribute.name);
            }
            return names;
          },
          with_attr_var)
      .def("get_attr_map",
           [](Self self) {
             std::map<std::string, nb::object> values;
             for (const Attribute& each : std::vector(self.get().attributes.items()))
               values[each.name] = to_python(each, self.block);
             return values;
           })
      .def("_block_attr_id",
           [](Self self, const Text& name) { return nb::int_(block_indices(self, name, AttrType::kBlock)); })
      .def("_blocks_attr_ids", [](Self self, const Text& name) {
        return nb::cast<Ints>(block_indices(self, name, AttrType::kBlocks));
      });
}

// Schemas leave out the attributes that do not bear on the result, so the present value is asked too.
std::optional<AttrType> declared_type(const OpDesc& op, std::string_view name) {
  const OpSchema* schema = OpRegistry::builtin().find(op.type);
  if (const AttrSchema* declared = schema ? schema->find_attribute(name) : nullptr) return declared->type;
  const Attribute* present = op.find_attribute(name);
  return present ? std::optional(present->type) : std::nullopt;
}

int64_t stored(int64_t integer) { return integer; }
int64_t stored(int32_t integer) { return integer; }
double stored(double real) { return real; }
int64_t stored(Truth truth) { return truth.value ? 1 : 0; }
std::string stored(const Text& string) { return string.bytes; }
int64_t stored(const BlockHandle& block) { return block.live_index(); }
std::string stored(const VarHandle& var) { return var.get().name; }

// Defines the setters of one type of attribute, and of a list of them.
template <class Argument>
void bind_setters(nb::class_<OpHandle>& op, const char* one, AttrType type, const char* many,
                  AttrType list_type) {
  op.def(one, [type](Self self, const Text& name, const Argument& value) {
    set_attribute(self.get().attributes.edit(), {name.name(), type, stored(value)});
  });
  op.def(many, [list_type](Self self, const Text& name, const std::vector<Argument>& values) {
    std::vector<decltype(stored(values[0]))> items;
    items.reserve(values.size());
    for (const Argument& value : values) items.push_back(stored(value));
    set_attribute(self.get().attributes.edit(), {name.name(), list_type, std::move(items)});
  });
}

void bind_setters(nb::class_<OpHandle>& op) {
  using enum AttrType;
  bind_setters<Truth>(op, "_set_bool_attr", kBool, "_set_bools_attr", kBools);
  bind_setters<int32_t>(op, "_set_int32_attr", kInt, "_set_int32s_attr", kInts);
  bind_setters<int64_t>(op, "_set_int64_attr", kLong, "_set_int64s_attr", kLongs);
  bind_setters<double>(op, "_set_float32_attr", kFloat, "_set_float32s_attr", kFloats);
  bind_setters<double>(op, "_set_float64_attr", kFloat64, "_set_float64s_attr", kFloat64s);
  bind_setters<Text>(op, "_set_str_attr", kString, "_set_strs_attr", kStrings);
  bind_setters<BlockHandle>(op, "set_block_attr", kBlock, "set_blocks_attr", kBlocks);
  bind_setters<VarHandle>(op, "set_var_attr", kVar, "set_vars_attr", kVars);
  op.def("_set_scalar_attr",
         [](Self self, const Text& name, const ScalarBox& scalar) {
           set_attribute(self.get().attributes.edit(), scalar_attribute(name.name(), scalar.value));
         })
      .def("_set_scalars_attr",
           [](Self self, const Text& name, const std::vector<ScalarBox>& boxes) {
             std::vector<TypedScalar> scalars;
             scalars.reserve(boxes.size());
             for (const ScalarBox& box : boxes) scalars.push_back(box.value);
             set_attribute(self.get().attributes.edit(), scalars_attribute(name.name(), scalars));
           })
      .def("_set_attr",
           [](Self self, const Text& name, nb::handle value) {
             Attribute attribute = to_attribute(name.name(), value, declared_type(self.get(), name.bytes));
             set_attribute(self.get().attributes.edit(), std::move(attribute));
           })
      .def("remove_attr",
           [](Self self, const Text& name) { remove_attribute(self.get().attributes.edit(), name.bytes); });
  op.attr("set_serialized_attr") = op.attr("_set_str_attr");
}

// Being a target belongs to an operator's place in its program, and so is not copied.
void copy_from(Self self, Self other) {
  OpDesc copy = other.get();
  copy.is_target = self.get().is_target;
  self.get() = std::move(copy);
}

}  // namespace

void bind_op_desc(nb::module_& module) {
  nb::class_<OpHandle> op(module, "OpDesc",
                          "An operator: its type, its variables by slot, and its attributes.");
  bind_identity(op, [](Self self) { return self.address; });
  bind_ids(op);
  op.def("__init__", [](OpHandle* self) { new (self) OpHandle(standalone(OpDesc())); })
      .def("copy_from", copy_from)
      .def("type", [](Self self) { return self.get().type; })
      .def("set_type", [](Self self, const Text& type) { self.get().type = type.name(); })
      .def("set_is_target", [](Self self, Truth is_target) { self.get().is_target = is_target.value; })
      .def("block",
           [](Self self) {
             self.get();
             return self.block;
           })
      .def("check_attrs", [](Self self) { check_attrs(self.get()); })
      .def("infer_shape",
           [](Self self, const BlockHandle& block) {
             infer_shape(block.live_program(), block.index, self.get());
           })
      .def("infer_var_type",
           [](Self self, const BlockHandle& block) {
             infer_var_type(block.live_program(), block.index, self.get());
           })
      .def("serialize_to_string", [](Self self) { return to_bytes(serialize_op(self.get())); });
  bind_slots(op);
  bind_getters(op);
  bind_setters(op);
}

}  // namespace sampan::python
