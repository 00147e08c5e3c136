// The graph that users' passes edit: Paddle's operators and variables as nodes, with a new variable node for
// each write. It may be anything in the middle of an edit; algorithms.h checks it and makes it a Program again.
#pragma once

#include <any>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sampan/graph/edges.h"
#include "sampan/program/program.h"

namespace sampan::core {

class Graph;

// A node's memory lasts as long as its graph, even once it is removed, so no `Node*` dangles before that.
class Node {
 public:
  enum class Type : uint8_t { kOperation, kVariable };

  // Only a Graph makes nodes.
  Node(Graph& graph, int id, Type type, std::string name);

  Graph& graph() const { return *graph_; }
  // Counts from 0 in each block, in order of creation.
  int id() const { return id_; }
  Type type() const { return type_; }
  // The operator's type or the variable's name, when the node was made. Editing the desc leaves it alone.
  const std::string& name() const { return name_; }
  bool is_op() const { return type_ == Type::kOperation; }
  bool is_var() const { return type_ == Type::kVariable; }
  // A variable that holds nothing, and only orders the operators on its two sides.
  bool is_ctrl_var() const;
  bool in_graph() const { return state_ == State::kInGraph; }
  bool is_removed() const { return state_ == State::kRemoved; }

  // The node's own copy of its desc. Null on the other type of node, on an empty or removed one, on a control
  // variable, and on a variable that no block declares.
  const std::shared_ptr<OpDesc>& op() const { return op_; }
  const std::shared_ptr<VarDesc>& var() const { return var_; }

  // The block that declares a variable: the graph's own, or one around it.
  int declaring_block() const { return declaring_block_; }
  // Where the desc stood in its block, which `to_program` keeps to. A new node comes after all of those, unless
  // it takes the position of one that it replaces.
  int position() const { return position_; }
  void take_position_of(const Node& other) { position_ = other.position_; }

  const Edges& inputs() const { return inputs_; }
  const Edges& outputs() const { return outputs_; }

  // These change one end of an edge, as Paddle's do; `link` and `unlink` change both. Appending throws unless
  // both nodes are in one graph. Removing takes the first occurrence, if there is one.
  void append_input(Node& node);
  void append_output(Node& node);
  void remove_input(const Node& node);
  void remove_output(const Node& node);
  void clear_inputs() { inputs_.clear(); }
  void clear_outputs() { outputs_.clear(); }

 private:
  friend class Edges;
  friend class Graph;

  enum class State : uint8_t { kInGraph, kReleased, kRemoved };

  Graph* graph_;
  int id_;
  Type type_;
  State state_ = State::kInGraph;
  int declaring_block_;
  int position_;
  Edges inputs_;
  Edges outputs_;
  Edges::Mentions mentions_;
  std::shared_ptr<OpDesc> op_;
  std::shared_ptr<VarDesc> var_;
  std::string name_;
};

void link(Node& from, Node& to);
void unlink(Node& from, Node& to);

// "operator 'conv2d' (block 0, node 14)", for messages.
std::string describe(const Node& node);

// `std::any` carries what this layer cannot name, such as the scope that holds the weights.
using GraphAttribute =
    std::variant<bool, int64_t, double, std::string, std::set<std::string>, std::vector<Node*>, std::any>;

// The nodes of each variable, oldest first.
using Versions = std::map<std::string, std::vector<Node*>>;

// The graph of one block. The main graph is that of block 0, and owns those of the other blocks.
class Graph {
 public:
  // Throws when an operator writes one variable twice.
  explicit Graph(Program program);
  // Of block 0, only the operators from `first_op` up to `end_op`.
  Graph(Program program, int64_t first_op, int64_t end_op);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // Of a main graph: a copy of all its blocks, renumbered in the same order and without attributes.
  std::unique_ptr<Graph> clone() const;
  // Of a main graph: removes the nodes of all its blocks and makes those of `program`. Attributes stay.
  void reset(Program program);

  int block() const { return block_; }
  bool is_main() const { return main_ == this; }
  Graph& main() const { return *main_; }
  // The number of blocks, and the graph of each. Sub-graph 0 is the main graph itself.
  size_t sub_graph_size() const;
  Graph& sub_graph(size_t block) const;
  // The program without its operators and variables: its format, version and the nesting of its blocks.
  const Program& frame() const { return main_->frame_; }

  // By ascending id.
  std::vector<Node*> nodes() const;
  // Null unless the graph has it.
  Node* retrieve_node(int64_t id) const;
  // More than any id so far, for tables that are indexed by id.
  size_t id_limit() const { return nodes_.size(); }

  Node& create_op_node(OpDesc desc);
  Node& create_var_node(VarDesc desc);
  Node& create_control_dep_var();
  Node& create_empty_node(std::string name, Node::Type type);

  // Leaves the node in its neighbours' lists, which `verify` reports.
  void remove_node(Node& node);
  // Also takes them out of every list, in time proportional to their own edges. Nodes that are already removed
  // may be among them.
  void safe_remove_nodes(std::span<Node* const> nodes);
  // Empties the graph. The nodes can still be read.
  std::vector<Node*> release_nodes();

  // Adds control variables, so that each version is written after the one before has been written and read.
  void resolve_hazard(const Versions& versions);

  bool has(std::string_view name) const { return attributes_.contains(name); }
  // Throws when the attribute exists already.
  void set(std::string name, GraphAttribute value);
  // These throw when it does not, and `get` also when it is not a T, one of GraphAttribute's types.
  void erase(std::string_view name);
  template <class T>
  const T& get(std::string_view name) const {
    return std::get<T>(attribute_like(name, GraphAttribute(std::in_place_type<T>)));
  }

 private:
  friend class Edges;

  Graph(Graph* main, int block);
  const GraphAttribute& attribute_like(std::string_view name, const GraphAttribute& example) const;

  Graph* main_;
  int block_;
  Program frame_;
  std::vector<std::unique_ptr<Graph>> other_blocks_;
  mutable std::deque<Node> nodes_;  // By id. Like a pointer, a const graph gives nodes that can be edited.
  std::deque<Edges::Entry> entries_;
  std::map<std::string, GraphAttribute, std::less<>> attributes_;
};

}  // namespace sampan::core
