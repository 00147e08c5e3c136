// What a rule can ask of its match, and make for it.
#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/graph/rewriter.h"

namespace sampan::core {
namespace {

std::vector<Slot> slots_for(const Arguments& arguments) {
  std::vector<Slot> slots;
  for (const Argument& argument : arguments) {
    Slot& slot = slots.emplace_back(Slot{argument.slot});
    for (const Node* variable : argument.variables) slot.variables.push_back(variable_name(*variable));
  }
  return slots;
}

}  // namespace

Node& Rewrite::operator[](std::string_view name) const {
  const auto found = std::ranges::find(pattern_.captures, name, &CompiledPattern::Capture::name);
  if (name.empty() || found == pattern_.captures.end()) invalid("the pattern has nothing named '{}'", name);
  return *match_.captured[found - pattern_.captures.begin()];
}

std::vector<Node*> Rewrite::matched_ops() const {
  std::vector<Node*> ops;
  for (size_t i = 0; i < pattern_.captures.size(); ++i) {
    if (pattern_.captures[i].is_op && std::ranges::count(ops, match_.captured[i]) == 0)
      ops.push_back(match_.captured[i]);
  }
  return ops;
}

const Tensor* Rewrite::value_of(const Node& variable) const {
  return uses_.is_constant(variable) ? context_.weights.find(variable_name(variable)) : nullptr;
}

void Rewrite::require_variable(const Node* node) const {
  if (node == nullptr) invalid("a variable is needed, but there is none");
  if (!node->is_var() || !node->in_graph() || !holds_value(*node) || &node->graph() != &root().graph())
    invalid("a variable of the block is needed, but {} is not one", describe(*node));
}

Node& Rewrite::declare(const std::string& name, VarDesc desc) {
  Graph& graph = root().graph();
  desc.name = name;
  for (size_t number = graph.id_limit(); uses_.is_taken(desc.name) || context_.weights.find(desc.name);
       ++number)
    desc.name = text("{}_{}", name, number);
  uses_.take(desc.name, graph.block());
  return *added_.emplace_back(&graph.create_var_node(std::move(desc)));
}

Node& Rewrite::add_weight(const std::string& name, Tensor value) {
  if (name.empty() || name == kEmptyVariable || is_control_name(name))
    invalid("a weight cannot be named '{}'", name);
  Node& node = declare(name, {.tensor = TensorDesc{value.dtype(), value.shape()},
                              .persistable = true,
                              .is_parameter = true,
                              .stop_gradient = true});
  context_.weights.put(variable_name(node), std::move(value));
  return node;
}

Node& Rewrite::add_variable(const Node* like) {
  if (like == nullptr) like = result_of(root());
  if (like == nullptr || !like->var()) return declare(root().name() + ".tmp", {.tensor = TensorDesc()});
  return declare(variable_name(*like) + ".tmp", {.kind = like->var()->kind, .tensor = like->var()->tensor});
}

Node& Rewrite::add_op(std::string type, const Arguments& inputs, const Arguments& outputs,
                      std::vector<Attribute> attributes) {
  for (const Arguments* side : {&inputs, &outputs}) {
    for (const Argument& argument : *side)
      std::ranges::for_each(argument.variables, [&](const Node* variable) { require_variable(variable); });
  }
  OpDesc desc{std::move(type), slots_for(inputs), slots_for(outputs), std::move(attributes)};
  if (has_variable_attribute(desc)) invalid("the new '{}' must take its variables in slots", desc.type);
  for (const std::string_view name : {"op_role", "op_device", "op_namescope"}) {
    const Attribute* inherited = desc_of(root()).find_attribute(name);
    if (inherited != nullptr && desc.find_attribute(name) == nullptr)
      desc.attributes.edit().push_back(*inherited);
  }

  Node& op = *added_.emplace_back(&root().graph().create_op_node(std::move(desc)));
  op.take_position_of(root());
  for (const Argument& argument : inputs) {
    for (Node* variable : argument.variables) link(*variable, op);
  }
  for (const Argument& argument : outputs) {
    for (Node* variable : argument.variables) {
      if (!is_added(*variable) || !variable->inputs().empty() || value_of(*variable) != nullptr)
        invalid("the new '{}' must write new variables, but {} is not one", op.name(), describe(*variable));
      link(op, *variable);
    }
  }
  return op;
}

Node* Rewrite::emit(std::string type, const Arguments& inputs, std::vector<Attribute> attributes,
                    std::string output) {
  Node& result = add_variable();
  add_op(std::move(type), inputs, {{std::move(output), {&result}}}, std::move(attributes));
  return &result;
}

}  // namespace sampan::core
