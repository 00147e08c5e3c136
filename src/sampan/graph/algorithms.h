// What can be asked of a Graph. All of it is safe on a graph in any state, and none of it recurses.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sampan/graph/graph.h"

namespace sampan::core {

// These four look at one block. An operator's predecessors are the inputs of its inputs.

// Each operator with its direct predecessors, all by ascending id.
std::vector<std::pair<Node*, std::vector<Node*>>> build_adjacency_list(const Graph& graph);
bool has_circle(const Graph& graph);
// The operators in depth-first post-order, visiting them and their predecessors by ascending id. Throws,
// naming the operators, when there is a cycle.
std::vector<Node*> topology_sort(const Graph& graph);
// The number of weakly connected components, isolated nodes included.
size_t graph_num(const Graph& graph);

// These take a main graph, and cover all its blocks.

// Throws kInvalidArgument for the first of these that it finds: an edge that only one end lists, or that joins
// two nodes of one type, or a removed node; a cycle; an operator whose edges are not the variables that its desc
// names; nodes of one persistable variable whose descs disagree.
void verify(const Graph& graph);

// The operators keep their positions wherever dependencies allow, and a new one goes just before the first that
// needs it. Where the nodes of one variable disagree, the newest is believed. Throws when there is a cycle.
Program to_program(const Graph& graph);

// The graph in Graphviz's language, laid out for reading.
std::string to_dot(const Graph& graph);

// The values are Paddle's codes.
enum class Dep : uint8_t { kSame, kBefore, kAfter, kNoDep };

// Which operators of a block must run before which, hazards included. It takes a bit for each pair.
class OpDependencies {
 public:
  static constexpr size_t kMaxOps = 10'000;

  // Throws kResourceExhausted for a block of more than kMaxOps operators.
  OpDependencies(const Program& program, size_t block);

  size_t size() const { return size_; }
  // kBefore when the operator at index `first` must precede the one at `second`.
  Dep between(size_t first, size_t second) const;

 private:
  size_t size_;
  std::vector<uint64_t> ancestors_;
};

// One for each block.
std::vector<OpDependencies> get_op_deps(const Program& program);

}  // namespace sampan::core
