// What an edit may leave wrong in a Graph. Whether an operator fits its schema is the lowering's question.
#include <algorithm>
#include <unordered_map>

#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"

namespace sampan::core {
namespace {

using Names = std::vector<std::string_view>;

void check_edges(const Node& node, std::string_view side, const Edges& edges, std::string_view far_side,
                 const Edges& (Node::*far_edges)() const) {
  for (const Node* neighbour : edges) {
    const auto refuse = [&](std::string_view fault) {
      invalid("{} has among its {} {}, which {}", describe(node), side, describe(*neighbour), fault);
    };
    if (!neighbour->in_graph()) refuse("has been removed");
    if (neighbour->type() == node.type()) refuse(node.is_op() ? "is not a variable" : "is not an operator");
    if (!(neighbour->*far_edges)().contains(node)) refuse(text("does not have it among its {}", far_side));
  }
}

// Sorted and distinct, without those that stand for no value.
Names values_among(Names names) {
  std::erase_if(names, [](std::string_view name) { return name == kEmptyVariable || is_control_name(name); });
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

void check_arguments(const Node& op, std::string_view side, const Edges& edges, Names in_desc) {
  Names in_edges(edges.size());
  std::ranges::transform(edges, in_edges.begin(),
                         [](const Node* node) { return std::string_view(variable_name(*node)); });
  if (in_edges == in_desc) return;
  const Names named = values_among(std::move(in_desc));
  const Names linked = values_among(std::move(in_edges));
  const auto [name, edge] = std::ranges::mismatch(named, linked);
  if (name != named.end() && (edge == linked.end() || *name < *edge)) {
    invalid("{} has '{}' among the {} of its desc, but is not linked to it", describe(op), *name, side);
  }
  if (edge != linked.end()) {
    invalid("{} is linked to '{}', which is not among the {} of its desc", describe(op), *edge, side);
  }
}

std::string summary_of(const TensorDesc& tensor) {
  return text("{}{} with LoD level {}", name_of(tensor.dtype), to_string(tensor.shape), tensor.lod_level);
}

// All that a persistable variable's value depends on.
std::string summary_of(const VarDesc& var) {
  const auto tensors = var.tensor ? std::span(&*var.tensor, 1) : std::span(var.reader_tensors);
  return text("{}, of kind {}, {}", var.persistable ? "persistable" : "not persistable",
              static_cast<int>(var.kind),
              join(tensors, " and ", [](const TensorDesc& tensor) { return summary_of(tensor); }));
}

void check_persistables(std::span<Node* const> nodes) {
  std::unordered_map<std::string_view, const Node*> persistables;
  for (const Node* node : nodes) {
    if (node->var() && node->var()->persistable) persistables.try_emplace(node->var()->name, node);
  }
  for (const Node* node : nodes) {
    const auto first = node->var() ? persistables.find(node->var()->name) : persistables.end();
    if (first == persistables.end() || first->second == node) continue;
    const std::string expected = summary_of(*first->second->var());
    if (const std::string actual = summary_of(*node->var()); actual != expected) {
      invalid("the nodes of a persistable variable must agree, but {} is {}, and {} is {}",
              describe(*first->second), expected, describe(*node), actual);
    }
  }
}

void check_block(const Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  for (const Node* node : nodes) {
    check_edges(*node, "inputs", node->inputs(), "outputs", &Node::outputs);
    check_edges(*node, "outputs", node->outputs(), "inputs", &Node::inputs);
  }
  topology_sort(graph);
  for (const Node* node : nodes) {
    if (!node->op()) continue;
    check_arguments(*node, "inputs", node->inputs(), names_read(*node->op()));
    check_arguments(*node, "outputs", node->outputs(), names_written(*node->op()));
  }
  check_persistables(nodes);
}

}  // namespace

void verify(const Graph& graph) {
  graph.require_main("verify");
  for (size_t block = 0; block < graph.sub_graph_size(); ++block) check_block(graph.sub_graph(block));
}

}  // namespace sampan::core
