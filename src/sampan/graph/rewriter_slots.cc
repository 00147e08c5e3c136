#include "sampan/graph/rewriter_slots.h"

#include <algorithm>
#include <unordered_map>

#include "sampan/base/error.h"

namespace sampan::core {
namespace {

Node* find_variable(const Edges& edges, std::span<const std::string> names, size_t index) {
  if (index >= names.size() || names[index] == kEmptyVariable) return nullptr;
  const auto found =
      std::ranges::find_if(edges, [&](Node* node) { return variable_name(*node) == names[index]; });
  return found == edges.end() ? nullptr : *found;
}

Arguments arguments_of(const Edges& edges, const std::vector<Slot>& slots) {
  std::unordered_map<std::string_view, Node*> nodes;
  for (Node* node : edges) nodes.emplace(variable_name(*node), node);
  Arguments arguments;
  for (const Slot& slot : slots) {
    if (!is_filled(slot)) continue;
    Argument& argument = arguments.emplace_back(Argument{slot.name});
    for (const std::string& name : slot.variables) {
      if (name != kEmptyVariable) argument.variables.push_back(nodes.at(name));
    }
  }
  return arguments;
}

bool is_set(const OpDesc& op, std::string_view flag) {
  const Attribute* attribute = op.find_attribute(flag);
  return attribute != nullptr && attribute->value == AttrValue(int64_t{1});
}

}  // namespace

OpDesc& desc_of(const Node& op) {
  if (!op.op()) invalid("{} has no operator desc", describe(op));
  return *op.op();
}

bool is_filled(const Slot& slot) {
  return std::ranges::any_of(slot.variables, [](const std::string& name) { return name != kEmptyVariable; });
}

bool has_variable_attribute(const OpDesc& op) {
  return std::ranges::any_of(op.attributes, [](const Attribute& attribute) {
    return attribute.type == AttrType::kVar || attribute.type == AttrType::kVars;
  });
}

Node* input_of(const Node& op, std::string_view slot, size_t index) {
  return find_variable(op.inputs(), desc_of(op).input(slot), index);
}

Node* output_of(const Node& op, std::string_view slot, size_t index) {
  return find_variable(op.outputs(), desc_of(op).output(slot), index);
}

Arguments inputs_of(const Node& op) { return arguments_of(op.inputs(), desc_of(op).inputs); }
Arguments outputs_of(const Node& op) { return arguments_of(op.outputs(), desc_of(op).outputs); }

Node* result_of(const Node& op) {
  const OpDesc& desc = desc_of(op);
  std::span<const std::string> names;
  for (const std::string_view slot : {"Out", "Output", "Y"}) {
    if (names.empty()) names = desc.output(slot);
  }
  if (desc.outputs.size() == 1) names = desc.outputs[0].variables;
  return names.size() == 1 ? find_variable(op.outputs(), names, 0) : nullptr;
}

bool uses_running_statistics(const OpDesc& op) {
  return is_set(op, "use_global_stats") || (is_set(op, "is_test") && !is_set(op, "trainable_statistics"));
}

bool passes_through(const OpDesc& op, std::string_view output) {
  const auto is_statistic = [&](std::string_view slot) {
    return op.input(slot).size() == 1 && op.input(slot)[0] == output;
  };
  return op.type == "batch_norm" && (is_statistic("Mean") || is_statistic("Variance")) &&
         uses_running_statistics(op);
}

}  // namespace sampan::core
