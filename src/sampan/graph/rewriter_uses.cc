#include "sampan/graph/rewriter_uses.h"

#include <algorithm>

#include "sampan/graph/algorithms.h"

namespace sampan::core {
namespace {

template <class Visit>
void for_each_write(const OpDesc& op, Visit visit) {
  for (const Slot& slot : op.outputs) {
    for (const std::string& name : slot.variables) {
      if (name != kEmptyVariable && !passes_through(op, name)) visit(name);
    }
  }
}

}  // namespace

Uses::Uses(const Graph& graph, std::span<const std::string> kept)
    : ranks_(graph.sub_graph_size()), has_goals_(!kept.empty()) {
  names_.reserve(graph.id_limit());
  for (size_t index = 0; index < graph.sub_graph_size(); ++index) {
    const Graph& block = graph.sub_graph(index);
    for (const Node* node : block.nodes()) {
      if (!node->is_var() || !holds_value(*node)) continue;
      Name& name = names_[variable_name(*node)];
      if (name.block < 0) name.block = block.block();
      name.shared |= name.block != block.block() || (node->var() && node->declaring_block() != block.block());
    }
    for (int rank = 0; const Node* op : program_order(block)) {
      add(*op, rank++);
      if (op->op()) note_goals(*op->op());
    }
  }
  for (const std::string& name : kept) names_[name].fetched = true;
}

void Uses::note_goals(const OpDesc& op) {
  const auto fetch = [&](const std::string& name) { names_[name].fetched = has_goals_ = true; };
  if (op.type == "fetch") std::ranges::for_each(op.input("X"), fetch);
  if (op.is_target.value_or(false)) for_each_write(op, fetch);
}

std::vector<Node*> Uses::operators(const Graph& block) const {
  std::vector<Node*> ops = block.nodes();
  std::erase_if(ops, [](const Node* node) { return !node->op(); });
  std::ranges::sort(ops, {}, [this](const Node* op) { return std::pair(rank(*op), op->id()); });
  return ops;
}

void Uses::add(const Node& op, int rank) {
  const int block = op.graph().block();
  ranks_.at(block).resize(op.graph().id_limit());
  ranks_[block][op.id()] = rank;
  if (!op.op()) return;
  for_each_write(*op.op(),
                 [&](const std::string& written) { names_[written].writers.emplace(block, rank, &op); });
}

int Uses::written_at(const Node& variable) const {
  return variable.inputs().empty() ? -1 : rank(*variable.inputs().front());
}

void Uses::remove(const Node& op) {
  for_each_write(desc_of(op), [&](const std::string& written) {
    names_[written].writers.erase({op.graph().block(), rank(op), &op});
  });
}

const Uses::Name& Uses::of(const Node& variable) const { return names_.at(variable_name(variable)); }

bool Uses::is_constant(const Node& variable) const {
  return variable.var() && variable.var()->persistable && write_count(variable) == 0;
}

bool Uses::is_written_within(const Node& variable) const {
  const auto& writers = of(variable).writers;
  return !writers.empty() && std::get<0>(*writers.rbegin()) > variable.graph().block();
}

std::string_view Uses::why_needed(const Node& variable) const {
  const Name& name = of(variable);
  if (name.shared) return "is shared with another block";
  if (name.fetched) return "is fetched";
  return variable.var() && variable.var()->persistable ? "is persistable" : "";
}

const Node* Uses::overwriter(const Node& variable, int rank, std::span<Node* const> ignored) const {
  const int block = variable.graph().block();
  const auto& writers = of(variable).writers;
  for (auto next = writers.lower_bound({block, written_at(variable) + 1, nullptr}); next != writers.end();
       ++next) {
    const auto [its_block, its_rank, op] = *next;
    if (its_block != block || its_rank > rank) break;
    if (std::ranges::find(ignored, op) == ignored.end()) return op;
  }
  return nullptr;
}

}  // namespace sampan::core
