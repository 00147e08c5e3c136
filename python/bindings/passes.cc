// core.Pass, apply_pass, and what `sampan.passes` defines and runs passes with.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "pass_definitions.h"
#include "sampan/api/transform.h"
#include "sampan/graph/algorithms.h"
#include "sampan/passes/program/prune.h"

namespace sampan::python {
namespace {

using core::PassAttribute;
using core::PassAttributes;
using Strings = std::vector<std::string>;
using Dict = nb::typed<nb::dict, std::string, nb::any>;

// What has none of the other types is carried as it is.
PassAttribute to_pass_attribute(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (int64_t integer = 0; nb::isinstance<nb::int_>(value) && nb::try_cast(value, integer)) return integer;
  if (std::string string; nb::try_cast(value, string)) return string;
  const bool is_list =
      nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::set>(value);
  if (Strings strings; is_list && nb::try_cast(nb::list(value), strings)) return strings;
  return std::any(nb::borrow(value));
}

template <class T>
T checked(nb::handle value, std::string_view name, std::string_view type) {
  T converted{};
  if (nb::try_cast(value, converted)) return converted;
  invalid("the attribute '{}' must be of the type {}, but it is {}", name, type, nb::repr(value).c_str());
}

// By the names of Paddle's `attr_types`.
PassAttribute to_typed_attribute(nb::handle value, std::string_view name, std::string_view type) {
  if (type == "bool") return checked<bool>(value, name, type);
  if (type == "int") return int64_t{checked<int32_t>(value, name, type)};
  if (type == "long") return checked<int64_t>(value, name, type);
  if (type == "size_t") return to_pass_attribute(nb::int_(checked<uint64_t>(value, name, type)));
  if (type == "float32") return double{checked<float>(value, name, type)};
  if (type == "float") return checked<double>(value, name, type);
  if (type == "bytes") return std::any(nb::object(checked<nb::bytes>(value, name, type)));
  if (type == "str") return checked<std::string>(value, name, type);
  if (type == "list[str]") return checked<Strings>(value, name, type);
  invalid(
      "the type of the attribute '{}' must be bool, int, long, size_t, float32, float, bytes, str or "
      "list[str], but it is '{}'",
      name, type);
}

nb::object attribute_to_python(const PassAttribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> nb::object {
        if constexpr (std::is_same_v<T, std::any>) {
          const auto* object = std::any_cast<nb::object>(&value);
          return object != nullptr ? *object : nb::none();
        } else {
          return nb::cast(value);
        }
      },
      attribute);
}

// Null where neither the attributes nor the graph, if there is one, have a scope.
std::shared_ptr<core::WeightStore> store_of(const PassAttributes& attributes, const core::Graph* graph) {
  nb::object given;
  if (const auto own = attributes.find(core::kParamScope); own != attributes.end()) {
    given = attribute_to_python(own->second);
  } else if (graph != nullptr && graph->has(core::kParamScope)) {
    given = attribute_to_python(graph->get<std::any>(core::kParamScope));
  } else {
    return nullptr;
  }
  if (!nb::isinstance<Scope>(given))
    invalid("the attribute '{}' must be a Scope, but it is a {}", core::kParamScope,
            nb::inst_name(given).c_str());
  return weights_in(nb::cast<std::shared_ptr<Scope>>(given));
}

Dict apply_pass(const ProgramHandle& main, const ProgramHandle* startup,
                const std::variant<std::string, Strings>& names,
                const std::map<std::string, nb::object>& given,
                const std::map<std::string, std::string>& types) {
  PassAttributes attributes;
  for (const auto& [name, value] : given) {
    const auto type = types.find(name);
    attributes[name] =
        type != types.end() ? to_typed_attribute(value, name, type->second) : to_pass_attribute(value);
  }
  const auto* one = std::get_if<std::string>(&names);
  core::run_passes(pass_registry(), one != nullptr ? std::span(one, 1) : std::get<Strings>(names), attributes,
                   *main.program, startup != nullptr ? startup->program.get() : nullptr,
                   store_of(attributes, nullptr));
  core::fill_op_roles(*main.program);
  return to_python(attributes);
}

void bind_reports(nb::module_& module) {
  nb::class_<core::Refusal>(module, "Refusal", "A rule that matched, and left the graph alone.")
      .def_ro("rule", &core::Refusal::rule)
      .def_ro("where", &core::Refusal::where)
      .def_ro("reason", &core::Refusal::reason)
      .def("__repr__", [](const core::Refusal& self) {
        return text("{} at {}: {}", self.rule, self.where, self.reason);
      });
  nb::class_<core::PassReport>(module, "PassReport", "What a pass did.")
      .def_ro("name", &core::PassReport::pass)
      .def_ro("changes", &core::PassReport::changes, "How often each rule was applied.")
      .def_ro("refusals", &core::PassReport::refusals, nb::rv_policy::copy);
}

void bind_pass(nb::module_& module) {
  const auto set = [](core::Pass& self, const std::string& name, nb::handle value) {
    self.set(name, to_pass_attribute(value));
  };
  nb::class_<core::Pass>(module, "Pass", "A registered pass, and attributes for it.")
      .def("type", [](const core::Pass& self) { return self.definition().name; })
      .def_prop_ro("description", [](const core::Pass& self) { return self.definition().description; })
      .def("has", &core::Pass::has, "name"_a)
      .def(
          "get",
          [](const core::Pass& self, std::string_view name) { return attribute_to_python(self.get(name)); },
          "name"_a)
      .def("set", set, "name"_a, "value"_a)
      .def("set_not_owned", set, "name"_a, "value"_a, "As `set`: the pass keeps any object alive.")
      .def(
          "apply",
          [](core::Pass& self, const GraphHandle& graph) {
            if (graph.is_sub_graph)
              invalid("pass '{}' needs the main graph, but this is a sub-graph", self.definition().name);
            return self.apply(graph.graph, store_of(self.attributes(), &graph.get()));
          },
          "graph"_a, "Edits the graph in place. After a failure, it and the weights are as they were.");

  module.def("get_pass", [](std::string_view name) { return pass_registry().get(name); }, "name"_a);
  module.def("pass_names", [] { return pass_registry().names(); });
  module.def("apply_pass", apply_pass, "main_program"_a, "startup_program"_a.none(), "pass_names"_a,
             "pass_attrs"_a = nb::dict(), "pass_attr_types"_a = nb::dict(),
             "Runs passes in order on a program, and gives the attributes as they left them.");
}

// passes.Context
struct ContextHandle {
  Lent<core::PassContext> context;
  GraphHandle graph;
  nb::dict attributes;
};

void run_function(const nb::callable& function, core::PassContext& context, const GraphHandle& graph) {
  const Lent lent(context);
  const nb::dict attributes = to_python(context.attributes);
  lent.lend_to(function, ContextHandle{lent, graph, attributes});
  PassAttributes left;
  for (const auto& [name, value] :
       checked<std::map<std::string, nb::object>>(attributes, "attrs", "dict[str, object]"))
    left[name] = to_pass_attribute(value);
  context.attributes = std::move(left);
}

// Each attribute is a type, where it is required, or else its default.
core::PassAttributeSchema schema_of(const std::string& name, const nb::object& declared) {
  if (!declared.is_type()) {
    PassAttribute fallback = to_pass_attribute(declared);
    const auto type = static_cast<core::PassAttributeType>(fallback.index());
    return {name, type, std::move(fallback)};
  }
  using enum core::PassAttributeType;
  const std::map<std::string, core::PassAttributeType> types = {{"bool", kBool},    {"int", kInt},
                                                                {"float", kFloat},  {"str", kString},
                                                                {"list", kStrings}, {"set", kStrings}};
  const auto found = types.find(nb::type_name(declared).c_str());
  return {name, found != types.end() ? found->second : kObject};
}

void bind_definitions(nb::module_& module) {
  nb::class_<ContextHandle>(module, "PassContext", "What a pass works on, for as long as it runs.")
      .def_prop_ro("graph", [](const ContextHandle& self) { return self.graph; })
      .def_prop_ro(
          "attrs", [](const ContextHandle& self) { return Dict(self.attributes); },
          "With the defaults filled in. Later passes, and the caller, see changes.")
      .def(
          "weight",
          [](const ContextHandle& self, const std::string& name) -> Array {
            const Tensor* value = self.context.get().weights.find(name);
            if (value == nullptr) fail(ErrorKind::kNotFound, "the scope has no weight '{}'", name);
            return copy_as_numpy(*value);
          },
          "name"_a, "A copy of its value.")
      .def(
          "set_weight",
          [](const ContextHandle& self, const std::string& name, nb::handle value) {
            Tensor tensor = owned_tensor(value, name);
            self.context.get().weights.put(name, std::move(tensor));
          },
          "name"_a, "value"_a, "The scope gets it once all passes have succeeded.")
      .def(
          "append_to_startup",
          [](const ContextHandle& self, const ProgramHandle& program) {
            std::vector<Program>* queue = self.context.get().startup;
            if (queue == nullptr) invalid("there is no startup program to append to");
            queue->push_back(*program.program);
          },
          "program"_a);

  nb::class_<core::PassDefinition>(module, "PassDefinition")
      .def(
          "__init__",
          [](core::PassDefinition* self, std::string name, const nb::callable& function) {
            new (self) core::PassDefinition{std::move(name)};
            run_in_python(*self, std::bind_front(run_function, function));
          },
          "name"_a, "function"_a)
      .def(
          "register",
          [](core::PassDefinition definition, std::string description,
             const std::map<std::string, nb::object>& attributes,
             const std::map<std::string, nb::object>& graph_attributes, bool needs_weights, bool replace) {
            definition.description = std::move(description);
            definition.needs_weights = needs_weights;
            for (const auto& [name, declared] : attributes)
              definition.attributes.push_back(schema_of(name, declared));
            for (const auto& [name, declared] : graph_attributes)
              definition.graph_attributes.emplace_back(name, schema_of(name, declared).type);
            pass_registry().add(std::move(definition), replace);
          },
          "description"_a, "attrs"_a, "graph_attrs"_a, "needs_weights"_a, "replace"_a);
}

void bind_transforms(nb::module_& module) {
  module.def(
      "prune",
      [](const ProgramHandle& program, const std::optional<Strings>& feeds, const Strings& fetches) {
        const Program& source = *program.program;
        return ProgramHandle{std::make_shared<Program>(
            core::prune(source, feeds ? *feeds : core::needed_feeds(source, fetches), fetches))};
      },
      "program"_a, "feeds"_a.none(), "fetches"_a,
      "A new program that computes `fetches` from `feeds`. None stands for the program's own, as far as "
      "needed.");
  module.def("default_passes", default_passes);
  module.def(
      "optimize_model",
      [](const std::filesystem::path& model, const std::optional<std::filesystem::path>& weights,
         const std::filesystem::path& out, Strings passes, Strings inputs, Strings outputs,
         std::vector<std::pair<std::string, Ints>> shapes) {
        OptimizedModel result =
            optimize_model(locate_model(model, weights), out,
                           {std::move(passes), std::move(inputs), std::move(outputs), std::move(shapes)});
        return std::pair(std::move(result.files.program), std::move(result.reports));
      },
      "model"_a, "weights"_a.none(), "out"_a, "passes"_a, "inputs"_a, "outputs"_a, "shapes"_a);
}

}  // namespace

nb::dict to_python(const PassAttributes& attributes) {
  nb::dict converted;
  for (const auto& [name, value] : PassAttributes(attributes))
    converted[nb::cast(name)] = attribute_to_python(value);
  return converted;
}

Tensor owned_tensor(nb::handle array, std::string_view name) { return copy_of(to_tensor(array, name)); }

nb::object copy_as_numpy(const Tensor& tensor) { return to_array(copy_of(tensor)); }

void run_in_python(core::PassDefinition& definition,
                   std::function<void(core::PassContext&, const GraphHandle&)> run) {
  definition.run = [name = definition.name, run = std::move(run)](core::PassContext& context) {
    try {
      run(context, {context.graph, std::make_shared<Program>(core::to_program(*context.graph))});
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      nb::raise_from(error, PyExc_RuntimeError, "pass '%s': %s: %s", name.c_str(),
                     nb::type_name(error.type()).c_str(), nb::str(error.value()).c_str());
    }
  };
}

void bind_passes(nb::module_& module) {
  bind_reports(module);
  bind_pass(module);
  bind_definitions(module);
  bind_transforms(module);
}

}  // namespace sampan::python
