// The patterns and matches of `sampan.passes`.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "attributes.h"
#include "pass_definitions.h"
#include "sampan/ops/schema.h"
#include "sampan/passes/program/operators.h"

namespace sampan::python {
namespace {

using core::Node;
using core::Pattern;

// passes.Match
struct MatchHandle {
  Lent<core::Rewrite> rewrite;
  GraphHandle graph;
  nb::dict attributes;

  NodeHandle handle_of(Node& node) const { return {graph.graph, node, graph.origin}; }
  Node& node_of(const std::variant<std::string, NodeHandle>& given) const {
    const auto* name = std::get_if<std::string>(&given);
    Node& node = name != nullptr ? rewrite.get()[*name] : std::get<NodeHandle>(given).get();
    if (&node.graph() != &rewrite.get().root().graph())
      invalid("{} is not in the block of the match", describe(node));
    return node;
  }
};

std::optional<AttrType> declared_type(std::string_view op_type, std::string_view name) {
  const OpSchema* schema = OpRegistry::builtin().find(op_type);
  const AttrSchema* attribute = schema != nullptr ? schema->find_attribute(name) : nullptr;
  return attribute != nullptr ? std::optional(attribute->type) : std::nullopt;
}

std::vector<nb::object> items_of(nb::handle value) {
  const bool is_list = nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
  return is_list ? nb::cast<std::vector<nb::object>>(value) : std::vector{nb::borrow(value)};
}

template <class T>
bool are_all(const std::vector<nb::object>& items) {
  return !items.empty() &&
         std::ranges::all_of(items, [](nb::handle item) { return nb::isinstance<T>(item); });
}

core::NodeTest attribute_test(const std::string& name, nb::handle condition) {
  if (PyCallable_Check(condition.ptr()) == 0)
    return core::attribute_is(name, to_attribute(name, condition).value);
  return [name, test = nb::borrow(condition)](const Node& op) {
    const std::optional<Attribute> attribute = core::attribute_or_default(core::desc_of(op), name);
    return attribute && static_cast<bool>(nb::bool_(test(to_python(*attribute))));
  };
}

Pattern op_pattern(const nb::args& types, const nb::kwargs& conditions) {
  std::vector<std::string> names;
  if (!nb::try_cast(types, names)) throw nb::type_error("the types of an operator must be strings");
  Pattern pattern = core::op(std::move(names));
  for (const auto& [key, value] : conditions) {
    const auto name = nb::cast<std::string>(key);
    const std::vector<nb::object> items = items_of(value);
    pattern = are_all<Pattern>(items) ? pattern.in(name, nb::cast<std::vector<Pattern>>(nb::cast(items)))
                                      : pattern.where(attribute_test(name, value));
  }
  return pattern;
}

void bind_pattern(nb::module_& module) {
  nb::class_<Pattern>(module, "Pattern", "Each method gives a copy with one more condition.")
      .def("named", &Pattern::named, "name"_a, "The match gives the node under this name.")
      .def("commutes", &Pattern::commutes, "Its first two variables may be swapped.")
      .def("with_other_inputs", &Pattern::with_other_inputs,
           "It may have inputs that the pattern leaves out.")
      .def("output", &Pattern::output, "slot"_a, "In a slot, it stands for a variable of this output.");
  module.def("var_pattern", core::var, "name"_a, "Any variable.");
  module.def("weight_pattern", core::weight, "name"_a, "A persistable variable that no operator changes.");
  module.def(
      "op_pattern", op_pattern, nb::sig("def op_pattern(*types: str, **conditions: object) -> Pattern"),
      "An operator of one of these types, or of any.\n\n"
      "A keyword whose value is a pattern, or a list of them, is an input slot. Any other is an attribute, "
      "with its value or a test of it.");
}

bool is_variable(nb::handle item) {
  return nb::isinstance<NodeHandle>(item) || nb::hasattr(item, "__dlpack__");
}

// Arrays become weights.
std::vector<Node*> variables_of(const MatchHandle& self, const std::vector<nb::object>& items,
                                const std::string& name) {
  std::vector<Node*> variables;
  for (const nb::object& item : items) {
    if (nb::isinstance<NodeHandle>(item)) {
      variables.push_back(&self.node_of(nb::cast<NodeHandle>(item)));
    } else {
      Tensor value = owned_tensor(item, name);
      variables.push_back(&self.rewrite.get().add_weight(name, std::move(value)));
    }
  }
  return variables;
}

nb::object emit(const MatchHandle& self, const std::string& type, const nb::kwargs& arguments) {
  core::Arguments inputs;
  std::vector<Attribute> attributes;
  std::variant<std::string, std::vector<std::string>> out = "Out";
  for (const auto& [key, value] : arguments) {
    const auto name = nb::cast<std::string>(key);
    const std::vector<nb::object> items = items_of(value);
    if (name == "out") {
      if (!nb::try_cast(value, out)) throw nb::type_error("`out` must be a slot's name, or a list of them");
    } else if (!items.empty() && std::ranges::all_of(items, is_variable)) {
      inputs.push_back({name, variables_of(self, items, text("{}.{}", type, name))});
    } else {
      attributes.push_back(to_attribute(name, value, declared_type(type, name)));
    }
  }

  core::Rewrite& rewrite = self.rewrite.get();
  const auto* one = std::get_if<std::string>(&out);
  core::Arguments outputs;
  std::vector<NodeHandle> results;
  for (const std::string& slot : one != nullptr ? std::span(one, 1) : std::get<1>(out)) {
    if (outputs.empty() || outputs.back().slot != slot) outputs.push_back({slot});
    results.push_back(self.handle_of(*outputs.back().variables.emplace_back(&rewrite.add_variable())));
  }
  core::infer_output_types(rewrite.add_op(type, inputs, outputs, std::move(attributes)));
  return one != nullptr ? nb::cast(results[0]) : nb::cast(results);
}

void bind_match(nb::module_& module) {
  using Named = std::variant<std::string, NodeHandle>;
  nb::class_<core::Declined>(module, "Declined",
                             "What a rule returns to leave a match alone, and have that reported.")
      .def(nb::init<std::string>(), "reason"_a)
      .def_ro("reason", &core::Declined::reason);
  nb::class_<MatchHandle>(module, "Match", "Where a pattern matched. It is valid while the rule runs.")
      .def_prop_ro(
          "root", [](const MatchHandle& self) { return self.handle_of(self.rewrite.get().root()); },
          "The operator in which the pattern ends.")
      .def_prop_ro(
          "attrs",
          [](const MatchHandle& self) { return nb::typed<nb::dict, std::string, nb::any>(self.attributes); },
          "The attributes of the pass.")
      .def("__getitem__", [](const MatchHandle& self,
                             std::string_view name) { return self.handle_of(self.rewrite.get()[name]); })
      .def(
          "attr",
          [](const MatchHandle& self, const Named& op, std::string_view name) {
            const Node& node = self.node_of(op);
            const std::optional<Attribute> attribute = core::attribute_or_default(core::desc_of(node), name);
            if (!attribute) fail(ErrorKind::kNotFound, "{} has no attribute '{}'", describe(node), name);
            return Annotated<nb::detail::const_name("typing.Any")>(to_python(*attribute));
          },
          "op"_a, "name"_a, "An operator's attribute, or its default.")
      .def(
          "value",
          [](const MatchHandle& self, const Named& weight) -> Array {
            const Node& node = self.node_of(weight);
            const Tensor* value = self.rewrite.get().value_of(node);
            if (value == nullptr) invalid("{} is not a constant weight of the pass's scope", describe(node));
            return copy_as_numpy(*value);
          },
          "weight"_a, "A copy of a weight's value.")
      .def("emit", emit,
           nb::sig("def emit(self, type: str, /, out: str | list[str] = 'Out', **arguments: object) -> "
                   "typing.Any"),
           "Adds an operator, and gives the variable of its slot `out`, or a list for a list of slots.\n\n"
           "A keyword whose value is a variable, an array or a list of those is an input slot, and an array "
           "becomes "
           "a weight. Any other is an attribute.");
}

core::Outcome call_rule(const nb::callable& function, const GraphHandle& graph, const nb::dict& attributes,
                        core::Rewrite& rewrite) {
  const Lent lent(rewrite);
  const nb::object result = lent.lend_to(function, MatchHandle{lent, graph, attributes});
  const auto node_of = [&](nb::handle item) {
    if (!nb::isinstance<NodeHandle>(item)) {
      invalid(
          "a rule must return a variable, a dict from outputs to variables, Declined or None, but it gave a "
          "{}",
          nb::inst_name(item).c_str());
    }
    Node* node = &nb::cast<const NodeHandle&>(item).get();
    rewrite.require_variable(node);  // One of another graph might not outlive `result`.
    return node;
  };
  if (result.is_none()) return core::NoMatch();
  if (nb::isinstance<core::Declined>(result)) return nb::cast<core::Declined>(result);
  if (!nb::isinstance<nb::dict>(result)) return node_of(result);
  std::vector<core::Replacement> replacements;
  for (const auto& [output, variable] : nb::borrow<nb::dict>(result))
    replacements.push_back({node_of(output), node_of(variable)});
  return replacements;
}

core::PassDefinition define_rewrite(const std::string& name, const std::vector<Pattern>& patterns,
                                    const nb::callable& function, const std::string& rule) {
  if (patterns.empty()) invalid("the pass '{}' needs a pattern", name);
  for (const Pattern& pattern : patterns) pattern.compile({});  // One that makes no sense fails here.
  core::PassDefinition definition{.name = name, .attributes = {core::keep_attribute()}};
  run_in_python(definition, [=](core::PassContext& context, const GraphHandle& graph) {
    const auto rewrite = std::bind_front(call_rule, function, graph, to_python(context.attributes));
    std::vector<core::Rule> rules;
    rules.reserve(patterns.size());
    for (const Pattern& pattern : patterns) rules.push_back({rule, pattern, rewrite});
    core::apply_rules(context, rules, core::rewrite_options(context));
  });
  return definition;
}

}  // namespace

void bind_rewriter(nb::module_& module) {
  bind_pattern(module);
  bind_match(module);
  module.def("define_rewrite", define_rewrite, "name"_a, "patterns"_a, "function"_a, "rule"_a);
}

}  // namespace sampan::python
