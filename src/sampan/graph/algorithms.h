// What can be asked of a Graph. All of it is safe on a graph in any state, and none of it recurses.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sampan/graph/graph.h"

namespace sampan::core {

// These look at one block. An operator's predecessors are the inputs of its inputs; those that have left the
// graph do not count, and one that is a variable is an error.

// Each operator with its direct predecessors, all by ascending id.
std::vector<std::pair<Node*, std::vector<Node*>>> build_adjacency_list(const Graph& graph);
bool has_circle(const Graph& graph);
// The operators in depth-first post-order, visiting them and their predecessors by ascending id. Throws,
// naming the operators, when there is a cycle.
std::vector<Node*> topology_sort(const Graph& graph);
// The same, visiting by position: the operators stay where they were wherever dependencies allow, and a new
// one comes just before the first that needs it.
std::vector<Node*> program_order(const Graph& graph);
// The nodes of each variable that has several, in `program_order`: what `Graph::resolve_hazard` takes.
Versions versions_of(const Graph& graph);
// The weakly connected components, isolated nodes included, and the nodes of each, by ascending id.
std::vector<std::vector<Node*>> components(const Graph& graph);
// Their number. Where there are several, it lists them in the file that FLAGS_print_sub_graph_dir names.
size_t graph_num(const Graph& graph);

// These take a main graph, and cover all its blocks.

// Throws kInvalidArgument for the first of these that it finds: an edge that only one end lists, or that
// joins two nodes of one type, or a removed node; a cycle; an operator whose edges are not the variables that
// its desc names; nodes of one persistable variable whose descs disagree.
void verify(const Graph& graph);

// The operators come in `program_order`. Where the nodes of one variable disagree, the newest is believed.
Program to_program(const Graph& graph);

// The graph in Graphviz's language, laid out for reading; a sub-graph gives its own block alone. The nodes in
// a block's attribute kMarkedNodes, if it has one, stand out in red.
constexpr std::string_view kMarkedNodes = "__graphviz__marked_node__";
std::string to_dot(const Graph& graph);

// The values are Paddle's codes.
enum class Dep : uint8_t { kSame, kBefore, kAfter, kNoDep };

// Which operators of a block must run before which, going by its edges. It takes a bit for each pair.
class OpDependencies {
 public:
  static constexpr size_t kMaxOps = 10'000;

  // Throws kResourceExhausted for a block of more than kMaxOps operators.
  explicit OpDependencies(const Graph& graph);

  size_t size() const { return size_; }
  // kBefore when `first` must precede `second`. Operators are counted in order of id.
  Dep between(size_t first, size_t second) const;

 private:
  bool precedes(size_t first, size_t second) const;

  size_t size_;
  size_t words_;
  std::vector<uint64_t> ancestors_;  // A row of `words_` for each operator.
};

// One for each block. Paddle 2.6 follows values alone; with `hazards`, an operator that writes a variable
// again also comes after those that wrote and read it before.
std::vector<OpDependencies> get_op_deps(const Program& program, bool hazards = false);

}  // namespace sampan::core
