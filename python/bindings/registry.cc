// What editors ask of the operators' definitions.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "attributes.h"
#include "bindings.h"
#include "handles.h"
#include "sampan/ops/infer.h"
#include "sampan/ops/schema.h"

namespace sampan::python {
namespace {

using Names = std::vector<std::string_view>;
using OpType = std::variant<nb::bytes, std::string_view>;

const OpSchema& schema_of(const OpType& type) {
  const auto* bytes = std::get_if<nb::bytes>(&type);
  return OpRegistry::builtin().at(bytes ? std::string_view(bytes->c_str(), bytes->size())
                                        : std::get<std::string_view>(type));
}

Names all_op_names() {
  Names names;
  std::ranges::transform(OpRegistry::builtin().all(), std::back_inserter(names), &OpSchema::type);
  std::ranges::sort(names);
  return names;
}

Names pir_names_of(const OpType& type) {
  Names names;
  std::ranges::transform(schema_of(type).spellings, std::back_inserter(names), &PirSpelling::name);
  return names;
}

std::pair<Names, Names> slots_of(const OpType& type) {
  const OpSchema& schema = schema_of(type);
  Names inputs;
  Names outputs;
  std::ranges::transform(schema.inputs, std::back_inserter(inputs), &SlotSchema::name);
  for (const AttrSchema& attribute : schema.attributes) {
    for (const SlotSchema& slot : attribute.tensors) {
      if (!slot.is_pir_only) inputs.push_back(slot.name);
    }
  }
  std::ranges::transform(schema.outputs, std::back_inserter(outputs), &SlotSchema::name);
  return {std::move(inputs), std::move(outputs)};
}

nb::typed<nb::dict, nb::str, nb::any> defaults_of(const OpType& type) {
  nb::dict defaults;
  for (const AttrSchema& attribute : schema_of(type).attributes) {
    if (!attribute.fallback || attribute.fixed) continue;
    defaults[nb::cast(attribute.name)] = to_python({{}, attribute.type, *attribute.fallback});
  }
  return defaults;
}

}  // namespace

void bind_registry(nb::module_& module) {
  module.def("get_all_op_names", all_op_names, "The types of the operators that Sampan knows, sorted.");
  module.def("pir_names_of", pir_names_of, "op_type"_a,
             "The operations of PIR that are read as this operator, without `pd_op.` or a final underscore.");
  module.def("get_op_slots", slots_of, "op_type"_a,
             "The names of an operator's input slots, and of its output slots.");
  module.def("get_op_attrs_default_value", defaults_of, "op_type"_a,
             "The attributes that `check_attrs` fills in.");
  module.def(
      "op_support_gpu", [](std::string_view /*type*/) { return false; }, "op_type"_a,
      "False for every operator: Sampan has CPU kernels only.");
  module.def(
      "infer_types", [](const ProgramHandle& handle) { infer_types(*handle.program); }, "program"_a,
      "Infers the shape and dtype of every variable that an operator writes, following computed shapes.");
}

}  // namespace sampan::python
