// Models to and from files, as a ProgramDesc and a dict of arrays, and `core.Property`.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "handles.h"
#include "sampan/formats/model_files.h"
#include "sampan/formats/property.h"
#include "sampan/program/sparse_table.h"

namespace sampan::python {
namespace {

using Path = std::filesystem::path;
using NamedArrays = nb::typed<nb::dict, nb::str, Array>;

std::pair<Program, Weights> read_files(const Path& path, const std::optional<Path>& weights) {
  const ModelFiles files = locate_model(path, weights);
  Program program = read_program(files.program);
  Weights values = read_weights(program, files.weights);
  return {std::move(program), std::move(values)};
}

std::pair<ProgramHandle, NamedArrays> read_model(const Path& path, const std::optional<Path>& weights) {
  auto [program, values] = without_gil([&] { return read_files(path, weights); });
  NamedArrays arrays;
  for (const VarDesc* var : stored_variables(program))
    arrays[nb::cast(var->name)] = to_array(values.at(var->name));
  for (const auto& [name, tensor] : values) {
    if (is_part_of_table(values, name)) arrays[nb::cast(name)] = to_array(tensor);
  }
  return {{std::make_shared<Program>(std::move(program))}, arrays};
}

Path save(const ProgramHandle& handle, const NamedArrays& arrays, const Path& path) {
  const Program program = *handle.program;  // Other threads may edit the original meanwhile.
  Weights weights;
  for (const VarDesc* var : stored_variables(program)) {
    const nb::object name = nb::cast(var->name);
    if (arrays.contains(name)) weights.emplace(var->name, to_tensor(arrays[name], var->name));
  }
  for (const auto [key, array] : arrays) {
    std::string name;
    if (nb::try_cast(key, name) && is_part_of_table(weights, name))
      weights.emplace(name, to_tensor(array, name));
  }
  return without_gil([&] { return save_model(program, weights, path).program; });
}

template <class Value>
void bind_setter(nb::class_<Property>& type, const char* name) {
  type.def(
      name, [](Property& self, Value value) { self.entries.push_back({std::nullopt, std::move(value)}); },
      "val"_a);
  type.def(
      name,
      [](Property& self, std::string key, Value value) {
        self.entries.push_back({std::move(key), std::move(value)});
      },
      "name"_a, "val"_a);
}

void bind_property(nb::module_& module) {
  nb::class_<Property> type(module, "Property",
                            "Constants to store beside a model. Each setter appends an entry.");
  type.def(nb::init<>())
      .def("size", [](const Property& self) { return self.entries.size(); })
      .def("get_float", &Property::float_at, "index"_a)
      .def("get_float", &Property::float_named, "name"_a)
      .def("serialize_to_string",
           [](const Property& self) {
             const std::string bytes = serialize_property(self);
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def(
          "parse_from_string",
          [](Property& self, const nb::bytes& bytes) {
            self = parse_property({bytes.c_str(), bytes.size()});
          },
          "data"_a);
  bind_setter<float>(type, "set_float");
  bind_setter<std::vector<float>>(type, "set_floats");
  bind_setter<int64_t>(type, "set_int");
  bind_setter<Ints>(type, "set_ints");
  bind_setter<std::string>(type, "set_string");
  bind_setter<std::vector<std::string>>(type, "set_strings");
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def(
      "read_model", read_model, "path"_a, "weights"_a = nb::none(),
      "A model of any generation, found as `sampan.load` finds it: its program, and its weights by name.");
  module.def("save_model", save, "program"_a, "weights"_a, "path"_a,
             "Saves as .pdmodel, .json or, with no suffix, a Fluid folder. Returns the program file.");
  bind_property(module);
}

}  // namespace sampan::python
