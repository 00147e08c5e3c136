// The passes that remove what does nothing, or what has been done already.
#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

#include "sampan/base/error.h"
#include "sampan/passes/program/builtin.h"
#include "sampan/passes/program/operators.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

constexpr std::string_view kCallStack = "op_callstack";

Outcome forward_x(Rewrite& match) { return &match["x"]; }

// Outside training, dropout copies or multiplies by 1 - p, as its implementation says.
Rule dropout_rule() {
  const auto rewrite = [](Rewrite& match) -> Outcome {
    const Node& dropout = match.root();
    if (attribute_is("dropout_implementation", "upscale_in_train")(dropout)) return &match["x"];
    const std::optional<double> probability = number_attribute(desc_of(dropout), "dropout_prob");
    if (!probability || input_of(dropout, "ProbabilityTensor") != nullptr)
      return Declined{"the probability is computed"};
    if (probability == 0) return &match["x"];
    return match.emit("scale", {{"X", {&match["x"]}}},
                      {{"scale", AttrType::kFloat, static_cast<float>(1 - *probability)},
                       {"bias", AttrType::kFloat, 0.0},
                       {"bias_after_scale", AttrType::kBool, int64_t{1}}});
  };
  return {"dropout", op("dropout").in("X", var("x")).with_other_inputs().where(is_pure_node), rewrite};
}

bool is_dense(const Node& variable) {
  return variable.var() && variable.var()->kind == VarKind::kDenseTensor;
}

// Old programs declare wrong types for some variables, so the operator's own word must agree.
bool casts_to_own_type(const Node& cast) {
  const Node* x = input_of(cast, "X");
  const std::optional<double> target = number_attribute(desc_of(cast), "out_dtype");
  if (x == nullptr || !x->var() || !x->var()->tensor || target != static_cast<int>(x->var()->tensor->dtype))
    return false;
  return number_attribute(desc_of(cast), "in_dtype").value_or(*target) == target;
}

bool keeps_axes(const Node& transpose) {
  const Attribute* attribute = desc_of(transpose).find_attribute("axis");
  const auto* axes = attribute != nullptr ? std::get_if<Ints>(&attribute->value) : nullptr;
  return axes != nullptr && std::ranges::equal(*axes, std::views::iota(int64_t{0}, std::ssize(*axes)));
}

// A reshape to the declared shape is not among them: declared sizes are only hints.
std::vector<Rule> identity_rules() {
  const auto on_x = [](std::vector<std::string> types) {
    return op(std::move(types)).in("X", var("x").where(is_dense));
  };
  return {
      {"scale_by_one", on_x({"scale"}).where(attribute_is("scale", 1.0)).where(attribute_is("bias", 0.0)),
       forward_x},
      {"copy", on_x({"assign", "concat", "sum"}), forward_x},
      {"cast_to_own_type", on_x({"cast"}).where(casts_to_own_type), forward_x},
      {"transpose_in_order", on_x({"transpose", "transpose2"}).where(keeps_axes), forward_x},
  };
}

// Bytes that two operators share exactly when they compute the same.
class Fingerprint {
 public:
  explicit Fingerprint(const Node& op) {
    constexpr std::array<std::string_view, 4> kLabels = {kCallStack, "op_namescope", "struct_name", "name"};
    add(desc_of(op).type);
    for (const Argument& input : by_slot(inputs_of(op))) {
      add(input.slot);
      add(input.variables);
    }
    add(std::string());
    // The declared rank tells whether a scalar result is 0-D or [1].
    for (const Argument& output : by_slot(outputs_of(op))) {
      add(output.slot);
      for (const Node* variable : output.variables)
        add(variable->var() && variable->var()->tensor && variable->var()->tensor->shape.empty());
    }
    std::vector<const Attribute*> attributes;
    for (const Attribute& attribute : desc_of(op).attributes) {
      if (std::ranges::count(kLabels, attribute.name) == 0) attributes.push_back(&attribute);
    }
    std::ranges::sort(attributes, {}, &Attribute::name);
    for (const Attribute* attribute : attributes) {
      add(attribute->name);
      add(attribute->value.index());
      std::visit([this](const auto& value) { add(value); }, attribute->value);
    }
  }

  std::string bytes;

 private:
  static Arguments by_slot(Arguments arguments) {
    std::ranges::sort(arguments, {}, &Argument::slot);
    return arguments;
  }

  template <class T>
  void add(const T& value) {
    if constexpr (std::ranges::range<T>) {
      add(value.size());
      for (const auto& item : value) add(item);
    } else {
      bytes.append(reinterpret_cast<const char*>(&value),
                   sizeof value);  // NOLINT(bugprone-sizeof-expression)
    }
  }
};

void merge_common_subexpressions(PassContext& context) {
  std::unordered_map<std::string, Node*> seen;
  const auto merge = [&](Rewrite& match) -> Outcome {
    Node& root = match.root();
    Node*& first = seen[Fingerprint(root).bytes];
    if (first == nullptr || !first->in_graph() || &first->graph() != &root.graph()) first = &root;
    if (first == &root || match.uses().rank(*first) > match.uses().rank(root)) return NoMatch();
    for (const Node* input : root.inputs()) {
      if (holds_value(*input) && match.uses().is_written_within(*input))
        return Declined{text("'{}' is written in another block", variable_name(*input))};
    }
    std::vector<Replacement> replacements;
    for (const Argument& output : outputs_of(root)) {
      for (size_t i = 0; i < output.variables.size(); ++i) {
        if (is_wanted(match, *output.variables[i]))
          replacements.push_back({output.variables[i], output_of(*first, output.slot, i)});
      }
    }
    return replacements;
  };
  apply_rules(context, std::vector<Rule>{{"common_subexpression", op().where(is_pure_node), merge}},
              rewrite_options(context));
}

void strip_call_stacks(PassContext& context) {
  for (size_t block = 0; block < context.graph->sub_graph_size(); ++block) {
    for (const Node* node : context.graph->sub_graph(block).nodes()) {
      if (!node->op() || node->op()->find_attribute(kCallStack) == nullptr) continue;
      remove_attribute(node->op()->attributes.edit(), kCallStack);
      ++context.report.changes["call_stack"];
    }
  }
}

}  // namespace

void define_cleaning(PassRegistry& passes) {
  for (const char* name : {"delete_dropout_op_pass", "simplify_with_basic_ops_pass"})
    passes.add(rewrite_pass(name, "Removes dropout outside training, or makes it a scale", {dropout_rule()}));
  passes.add(rewrite_pass("identity_op_clean_pass", "Removes operators that only copy their input",
                          identity_rules()));
  passes.add({.name = "common_subexpression_elimination_pass",
              .description = "Computes once what is computed twice",
              .run = merge_common_subexpressions,
              .attributes = {keep_attribute()},
              .saves_descs = true});
  passes.add({.name = "dead_code_elimination_pass",
              .description = "Removes the operators and variables that no output needs",
              .run = [](PassContext& context) { remove_dead_nodes(context, rewrite_options(context)); },
              .attributes = {keep_attribute()},
              .saves_descs = true});
  passes.add({"strip_callstack_pass", "Removes the Python call stack that each operator carries",
              strip_call_stacks});
}

}  // namespace sampan::core
