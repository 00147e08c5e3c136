// `core.globals()`, and `get_flags` and `set_flags`.
#include "sampan/base/flags.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "sampan/base/error.h"

namespace sampan::python {
namespace {

struct Registry {};

bool is_public(const Flag* flag) { return flag != nullptr && flag->use() != Flag::Use::kReadOnly; }

// The registry and the two functions raise different types for the same mistake, as Paddle's do.
Flag& find_flag(std::string_view name, ErrorKind kind) {
  Flag* const flag = flags().find(name);
  if (flag == nullptr) fail(kind, "there is no flag '{}'; core.globals().keys() lists them", name);
  return *flag;
}

Flag& public_flag(std::string_view name, ErrorKind kind) {
  Flag& flag = find_flag(name, kind);
  if (!is_public(&flag)) fail(kind, "{} is private, and can only be read through core.globals()", name);
  return flag;
}

// NumPy's numbers count too.
Flag::Value to_value(const Flag& flag, nb::handle value) {
  const nb::object plain = nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
  Flag::Value result;
  if (!nb::try_cast(plain, result, false))
    invalid("{} must be {}, but it is given {}", flag.name(), flag.valid_values(), nb::repr(value).c_str());
  return flag.checked(result);
}

std::map<std::string, Flag::Value> get_flags(const std::vector<std::string>& names) {
  std::map<std::string, Flag::Value> values;
  for (const std::string& name : names) values[name] = public_flag(name, ErrorKind::kInvalidArgument).value();
  return values;
}

void set_flags(const std::map<std::string, nb::object>& values) {
  std::vector<std::pair<Flag*, Flag::Value>> changes;
  for (const auto& [name, value] : values) {
    Flag& flag = public_flag(name, ErrorKind::kInvalidArgument);
    changes.emplace_back(&flag, to_value(flag, value));
  }
  for (const auto& [flag, value] : changes) flag->set(value);
}

void bind_definitions(nb::module_& module) {
  nb::class_<Flag>(module, "Flag", "The definition of a flag.")
      .def_prop_ro("name", &Flag::name)
      .def_prop_ro("default", &Flag::fallback)
      .def_prop_ro("valid_values", &Flag::valid_values)
      .def_prop_ro("description", &Flag::description)
      .def_prop_ro("has_effect", [](const Flag& flag) { return flag.use() == Flag::Use::kEffective; });
  module.def(
      "flag_definitions",
      [] {
        std::vector<const Flag*> all;
        for (const Flag& flag : flags().all()) all.push_back(&flag);
        return all;
      },
      nb::rv_policy::reference);
}

}  // namespace

void bind_flags(nb::module_& module) {
  flags();  // The environment is read at import.
  bind_definitions(module);
  nb::class_<Registry>(module, "GlobalVarGetterSetterRegistry",
                       "All flags, by names such as `FLAGS_benchmark`.")
      .def("__getitem__",
           [](Registry, std::string_view name) { return find_flag(name, ErrorKind::kNotFound).value(); })
      .def(
          "__setitem__",
          [](Registry, std::string_view name, nb::handle value) {
            Flag& flag = public_flag(name, ErrorKind::kNotFound);
            flag.set(to_value(flag, value));
          },
          "key"_a, "value"_a.none())
      .def("__contains__", [](Registry, std::string_view name) { return flags().find(name) != nullptr; })
      .def("keys",
           [](Registry) {
             nb::typed<nb::set, nb::str> names;
             for (const Flag& flag : flags().all()) names.add(flag.name());
             return names;
           })
      .def("is_public", [](Registry, std::string_view name) { return is_public(flags().find(name)); })
      .def("get_default",
           [](Registry, std::string_view name) { return find_flag(name, ErrorKind::kNotFound).fallback(); })
      .def(
          "get",
          [](Registry, std::string_view name, const nb::object& absent) {
            const Flag* flag = flags().find(name);
            return flag != nullptr ? nb::cast(flag->value()) : absent;
          },
          "key"_a, "default"_a = nb::none());
  module.def("globals", [] { return Registry(); });
  module.def("get_flags", [](const std::string& name) { return get_flags({name}); }, "flags"_a);
  module.def("get_flags", get_flags, "flags"_a, "The values of the named flags.");
  module.def("set_flags", set_flags, "flags"_a, "Sets all of the flags, or none if a name or value is bad.");
}

}  // namespace sampan::python
