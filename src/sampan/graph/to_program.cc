// From a Graph back to its Program.
#include <algorithm>
#include <unordered_map>

#include "sampan/graph/algorithms.h"

namespace sampan::core {
namespace {

// Declares the block's own variables in their old order, and then the new ones.
void declare_variables(const Graph& graph, BlockDesc& block) {
  struct Declaration {
    std::pair<int, int> order;  // The least position and id of its nodes.
    const VarDesc* desc;
  };
  std::vector<Declaration> declarations;
  std::unordered_map<std::string_view, size_t> index_of;
  index_of.reserve(graph.id_limit());
  for (const Node* node : graph.nodes()) {
    if (!node->var() || node->declaring_block() != graph.block()) continue;
    const auto [entry, fresh] = index_of.try_emplace(node->var()->name, declarations.size());
    const std::pair order(node->position(), node->id());
    if (fresh) declarations.push_back({order, nullptr});
    Declaration& declaration = declarations[entry->second];
    declaration = {std::min(declaration.order, order), node->var().get()};
  }
  std::ranges::sort(declarations, {}, &Declaration::order);
  for (const Declaration& declaration : declarations) block.vars.push_back(*declaration.desc);
}

// A variable that only inner blocks use is an isolated node in its own, which a pass may take for garbage.
void declare_outer_variables(const Graph& graph, Program& program) {
  for (const Node* node : graph.nodes()) {
    if (!node->var() || node->declaring_block() == graph.block()) continue;
    NamedList<VarDesc>& vars = program.blocks[node->declaring_block()].vars;
    if (!vars.contains(node->var()->name)) vars.push_back(*node->var());
  }
}

}  // namespace

Program to_program(const Graph& graph) {
  graph.require_main("to_program");
  Program program = graph.frame();
  for (size_t index = 0; index < graph.sub_graph_size(); ++index) {
    BlockDesc& block = program.blocks[index];
    for (const Node* node : program_order(graph.sub_graph(index))) {
      if (node->op()) block.ops.push_back(*node->op());
    }
    declare_variables(graph.sub_graph(index), block);
  }
  for (size_t index = 1; index < graph.sub_graph_size(); ++index) {
    declare_outer_variables(graph.sub_graph(index), program);
  }
  return program;
}

}  // namespace sampan::core
