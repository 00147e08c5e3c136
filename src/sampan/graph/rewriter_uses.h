// What a graph's edges do not show, because a program refers to variables by name: which names are written
// again, shared with other blocks, or wanted by the caller. The rewriter asks before each edit.
#pragma once

#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "sampan/graph/rewriter_slots.h"

namespace sampan::core {

class Uses {
 public:
  // Of a main graph. `kept` are the variables that will be fetched, besides those that it fetches itself.
  Uses(const Graph& graph, std::span<const std::string> kept);

  // The operators of a block in running order. Those that stand in for one operator share its rank.
  std::vector<Node*> operators(const Graph& block) const;
  int rank(const Node& op) const { return ranks_.at(op.graph().block()).at(op.id()); }
  // The rank of its writer, or -1.
  int written_at(const Node& variable) const;

  // The rewriter reports each operator that it adds or removes, and brackets a change of outputs with both.
  void add(const Node& op, int rank);
  void remove(const Node& op);

  bool is_taken(const std::string& name) const { return names_.contains(name); }
  void take(const std::string& name, int block) { names_[name].block = block; }

  // Whether the graph says what it is for, by fetching, by `is_target` or by `kept`.
  bool has_goals() const { return has_goals_; }
  size_t write_count(const Node& variable) const { return of(variable).writers.size(); }
  // Persistable, and never changed.
  bool is_constant(const Node& variable) const;
  // Whether a later block, which an operator of this one may run, writes it.
  bool is_written_within(const Node& variable) const;

  bool is_shared(const Node& variable) const { return of(variable).shared; }
  bool is_fetched(const Node& variable) const { return of(variable).fetched; }
  // Why it must be written even if no operator reads it, such as "is fetched"; or nothing.
  std::string_view why_needed(const Node& variable) const;
  // An operator that overwrites this version of the variable at `rank` or before, other than `ignored`; or
  // null.
  const Node* overwriter(const Node& variable, int rank, std::span<Node* const> ignored) const;

 private:
  struct Name {
    int block = -1;  // The first that has it.
    bool shared = false;
    bool fetched = false;
    std::set<std::tuple<int, int, const Node*>> writers;  // With their blocks and ranks.
  };

  const Name& of(const Node& variable) const;
  void note_goals(const OpDesc& op);

  std::unordered_map<std::string, Name> names_;
  std::vector<std::vector<int>> ranks_;  // By block and node id.
  bool has_goals_;
};

}  // namespace sampan::core
