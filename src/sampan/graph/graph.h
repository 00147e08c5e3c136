// The graph that users' passes edit: Paddle's operators and variables as nodes, with a new variable node for
// each write. It may be anything in the middle of an edit; algorithms.h checks it and makes it a Program
// again.
#pragma once

#include <any>
#include <deque>
#include <limits>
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

constexpr std::string_view kControlVariable = "__control_var";
inline bool is_control_name(std::string_view name) { return name.find(kControlVariable) != name.npos; }

// A node's memory lasts as long as its graph, even once it is removed, so no `Node*` dangles before that.
class Node {
 public:
  enum class Type : uint8_t { kOperation, kVariable };

  // Only a Graph makes nodes.
  Node(Graph& graph, int id, Type type, std::string name);

  // Of a node that had no place in the program.
  static constexpr int kNoPosition = std::numeric_limits<int>::max();

  Graph& graph() const { return *graph_; }
  // Counts from 0 in each block, in order of creation.
  int id() const { return id_; }
  Type type() const { return type_; }
  // The operator's type or the variable's name, when the node was made. Editing the desc leaves it alone.
  const std::string& name() const { return name_; }
  bool is_op() const { return type_ == Type::kOperation; }
  bool is_var() const { return type_ == Type::kVariable; }
  // A variable that holds nothing, and only orders the operators on its two sides.
  bool is_ctrl_var() const { return is_var() && is_control_name(name_); }
  // A variable of the graph, other than those and `@EMPTY@`.
  bool holds_value() const { return is_var() && in_graph() && !is_ctrl_var() && name_ != kEmptyVariable; }
  bool in_graph() const { return state_ == State::kInGraph; }
  bool is_removed() const { return state_ == State::kRemoved; }

  // The node's own copy of its desc. Null on the other type of node, on an empty or removed one, on a control
  // variable, and on a variable that no block declares.
  const std::shared_ptr<OpDesc>& op() const { return op_; }
  const std::shared_ptr<VarDesc>& var() const { return var_; }

  // The block that declares a variable: the graph's own, or one around it.
  int declaring_block() const { return declaring_block_; }
  // Where the desc stood in its block, which `to_program` keeps to. A new node comes after all of those,
  // unless it takes the position of one that it replaces.
  int position() const { return position_; }
  void take_position_of(const Node& other) { position_ = other.position_; }

  const Edges& inputs() const { return inputs_; }
  const Edges& outputs() const { return outputs_; }

  // These change one end of an edge, as Paddle's do; `link` and `unlink` change both. Appending throws unless
  // both nodes are in one graph. Removing takes the first occurrence, if there is one.
  void append_input(Node& node);
  void append_output(Node& node);
  void set_inputs(std::span<Node* const> nodes);
  void set_outputs(std::span<Node* const> nodes);
  void remove_input(const Node& node) { inputs_.remove(node); }
  void remove_output(const Node& node) { outputs_.remove(node); }
  void clear_inputs() { inputs_.clear(); }
  void clear_outputs() { outputs_.clear(); }

 private:
  friend class Checkpoint;
  friend class Edges;
  friend class Graph;
  friend class GraphBuilder;

  enum class State : uint8_t { kInGraph, kReleased, kRemoved };

  void assign(Edges& side, std::span<Node* const> nodes) const;

  Graph* graph_;
  int id_;
  Type type_;
  State state_ = State::kInGraph;
  int declaring_block_;
  int position_ = kNoPosition;
  Edges inputs_;
  Edges outputs_;
  Edges::Mentions mentions_;
  std::shared_ptr<OpDesc> op_;
  std::shared_ptr<VarDesc> var_;
  std::string name_;
};

// The name that descs know a variable node by.
inline const std::string& variable_name(const Node& variable) {
  return variable.var() ? variable.var()->name : variable.name();
}

void link(Node& from, Node& to);
void unlink(Node& from, Node& to);

// The variables that an operator's node is linked to, with its slots taken in order of name. An attribute
// that names variables counts as an input slot.
std::vector<std::string_view> names_read(const OpDesc& op);
std::vector<std::string_view> names_written(const OpDesc& op);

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
  // As in Paddle 2.6, hazards are left to `resolve_hazard`. Throws when an operator writes one variable
  // twice.
  explicit Graph(Program program);
  // Of block 0, only the operators from `first_op` up to `end_op`, and the variables that they use.
  Graph(Program program, int64_t first_op, int64_t end_op);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() = default;

  // Of a main graph: a copy of all its blocks, renumbered in the same order and without attributes.
  std::unique_ptr<Graph> clone() const;
  // Of a main graph: removes the nodes of all its blocks and makes those of `program`. Attributes stay.
  void reset(Program program);

  int block() const { return block_; }
  bool is_main() const { return main_ == this; }
  Graph& main() const { return *main_; }
  // Throws unless it is, saying that `action` needs it to be.
  void require_main(std::string_view action) const;
  // The number of blocks, and the graph of each. Sub-graph 0 is the main graph itself.
  size_t sub_graph_size() const { return frame().blocks.size(); }
  Graph& sub_graph(size_t block) const;
  // The program without its operators and variables: its format, version and the nesting of its blocks.
  const Program& frame() const { return main_->frame_; }

  // By ascending id.
  std::vector<Node*> nodes() const;
  // Null unless the graph has it.
  Node* retrieve_node(int64_t id) const;
  // More than any id so far, for tables that are indexed by id.
  size_t id_limit() const { return nodes_.size(); }
  // Whatever has become of it. Null for an id that was never given.
  Node* node_made_as(int64_t id) const;

  Node& create_op_node(OpDesc desc);
  Node& create_var_node(VarDesc desc);
  Node& create_control_dep_var();
  Node& create_empty_node(std::string name, Node::Type type);

  // Leaves the node in its neighbours' lists, which `verify` reports.
  void remove_node(Node& node);
  // Also takes them out of every list, in time proportional to their own edges. Nodes that are already
  // removed may be among them.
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
  friend class Checkpoint;
  friend class Edges;
  friend class GraphBuilder;

  // `main` is null for the main graph itself.
  Graph(Graph* main, int block);
  void require_own(const Node& node) const;
  void build(Program program, int64_t first_op, int64_t end_op);
  void add_blocks_up_to(size_t count);
  void copy_nodes_of(const Graph& source);
  void copy_blocks_of(const Graph& source);
  const GraphAttribute& attribute_like(std::string_view name, const GraphAttribute& example) const;

  Graph* main_;
  int block_;
  Program frame_;
  // Never shrinks, because a handle may hold the graph of a block that `reset` has dropped.
  std::vector<std::unique_ptr<Graph>> other_blocks_;
  mutable std::deque<Node> nodes_;  // By id. Like a pointer, a const graph gives nodes that can be edited.
  std::deque<Edges::Entry> entries_;
  Edges::List spare_entries_;
  std::map<std::string, GraphAttribute, std::less<>> attributes_;
};

}  // namespace sampan::core
