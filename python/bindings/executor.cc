// Running operators and programs on a scope. The GIL is the lock that keeps threads' edits apart.
#include "sampan/api/executor.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "attributes.h"
#include "bindings.h"
#include "handles.h"
#include "sampan/api/operator.h"
#include "sampan/program/edit.h"

namespace sampan::python {
namespace {

std::map<std::string, std::vector<std::string>> by_name(const std::vector<Slot>& slots) {
  std::map<std::string, std::vector<std::string>> variables;
  for (const Slot& slot : slots) variables[slot.name] = slot.variables;
  return variables;
}

void bind_operator(nb::module_& module) {
  nb::class_<Operator>(module, "Operator", "One operator, run alone on the variables of a scope.")
      .def_static(
          "create", [](const OpHandle& op) { return Operator(op.get()); }, "op_desc"_a)
      .def("run", &Operator::run, "scope"_a, "place"_a)
      .def(
          "runtime_infer_shape",
          [](const Operator& self, Scope& scope, const Place* place) {
            if (place != nullptr) require_available(*place);
            self.infer_shape(scope);
          },
          "scope"_a, "place"_a.none() = nb::none())
      .def("type", [](const Operator& self) { return self.desc().type; })
      .def(
          "attr", [](const Operator& self, std::string_view name) { return to_python(self.attribute(name)); },
          "name"_a)
      .def(
          "set_attr",
          [](Operator& self, const std::string& name, nb::handle value) {
            self.set_attribute(to_attribute(name, value, self.attribute(name).type));
          },
          "name"_a, "value"_a, "Changes an attribute that the operator has.")
      .def("inputs", [](const Operator& self) { return by_name(self.desc().inputs); })
      .def("outputs", [](const Operator& self) { return by_name(self.desc().outputs); })
      .def("input_vars", [](const Operator& self) { return argument_names(self.desc().inputs); })
      .def("output_vars", &Operator::output_vars, "has_intermediate"_a = true)
      .def("support_gpu", [](const Operator& /*self*/) { return false; })
      .def("stop", [](const Operator& /*self*/) {}, "Does nothing: no operator works on after its run.");
}

Results run(Executor& executor, const ProgramHandle& program, Scope& scope,
            const std::map<std::string, nb::object>& feed, const std::vector<std::string>& fetch_list,
            bool return_numpy, bool use_prune) {
  NamedLodTensors feeds;
  for (const auto& [name, value] : feed) feeds.emplace_back(name, to_feed(value, name));
  const RunOptions options{.only_fetches = use_prune, .unlocked = without_gil<const std::function<void()>&>};
  return to_results(executor.run_with_lod(*program.program, scope, feeds, fetch_list, options), return_numpy);
}

}  // namespace

void bind_executor(nb::module_& module) {
  bind_operator(module);
  nb::class_<Executor>(module, "Executor", "Compiles programs as they are run, and keeps the latest plans.")
      .def(nb::init<Place>(), "place"_a)
      .def("run", run, "program"_a, "scope"_a, "feed"_a, "fetch_list"_a, "return_numpy"_a = true,
           "use_prune"_a = false)
      .def("close", &Executor::clear, "Frees the compiled plans.")
      .def_prop_ro("plan_count", &Executor::plan_count)
      .def_prop_ro("compilations", &Executor::compilations, "How many plans it has compiled in all.");
}

}  // namespace sampan::python
