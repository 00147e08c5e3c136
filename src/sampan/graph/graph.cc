// Adding, removing and copying nodes, hazards, and attributes.
#include "sampan/graph/graph.h"

#include <algorithm>
#include <array>
#include <utility>

#include "sampan/base/error.h"

namespace sampan::core {
namespace {

// In the order of GraphAttribute's types.
constexpr std::array<std::string_view, std::variant_size_v<GraphAttribute>> kAttributeTypes = {
    "a bool", "an integer", "a float", "a string", "a set of strings", "a set of nodes", "an object"};

bool is_live_op(const Node* node) { return node && node->is_op() && node->in_graph(); }

bool feeds(const Node& producer, const Node& consumer) {
  const Edges* fewer = &producer.outputs();
  const Edges* more = &consumer.inputs();
  if (fewer->size() > more->size()) std::swap(fewer, more);
  return std::ranges::any_of(*fewer, [&](const Node* variable) { return more->contains(*variable); });
}

void order(Node& earlier, Node& later) {
  Node& control = earlier.graph().create_control_dep_var();
  link(earlier, control);
  link(control, later);
}

void order_versions(const Node& older, const Node& newer) {
  Node& writer = *newer.inputs().front();
  // Paddle adds this one even between operators that are ordered already, and node ids follow from that.
  if (Node* earlier = older.inputs().front(); is_live_op(earlier) && earlier != &writer)
    order(*earlier, writer);
  for (Node* reader : older.outputs()) {
    if (is_live_op(reader) && reader != &writer && !feeds(*reader, writer)) order(*reader, writer);
  }
}

}  // namespace

Graph::Graph(Graph* main, int block) : main_(main ? main : this), block_(block) {}

void Graph::require_main(std::string_view action) const {
  if (!is_main()) invalid("{} needs the main graph, but this is the sub-graph of block {}", action, block_);
}

void Graph::require_own(const Node& node) const {
  if (&node.graph() != this) fail(ErrorKind::kPreconditionNotMet, "{} is of another graph", describe(node));
}

void Graph::add_blocks_up_to(size_t count) {
  for (size_t block = other_blocks_.size() + 1; block < count; ++block) {
    other_blocks_.push_back(std::unique_ptr<Graph>(new Graph(this, static_cast<int>(block))));
  }
}

Graph& Graph::sub_graph(size_t block) const {
  if (block >= sub_graph_size())
    invalid("there is no sub-graph {}: the graph has {}", block, sub_graph_size());
  return block == 0 ? *main_ : *main_->other_blocks_[block - 1];
}

std::unique_ptr<Graph> Graph::clone() const {
  require_main("clone");
  std::unique_ptr<Graph> copy(new Graph(nullptr, 0));
  copy->copy_blocks_of(*this);
  return copy;
}

void Graph::reset(Program program) {
  require_main("reset");
  const Graph built(std::move(program));  // Apart, so that a program that has no graph changes nothing.
  safe_remove_nodes(nodes());
  for (const std::unique_ptr<Graph>& graph : other_blocks_) graph->safe_remove_nodes(graph->nodes());
  copy_blocks_of(built);
}

void Graph::copy_blocks_of(const Graph& source) {
  add_blocks_up_to(source.sub_graph_size());
  frame_ = source.frame_;
  for (size_t block = 0; block < sub_graph_size(); ++block) {
    sub_graph(block).copy_nodes_of(source.sub_graph(block));
  }
}

void Graph::copy_nodes_of(const Graph& source) {
  const std::vector<Node*> originals = source.nodes();
  std::vector<Node*> copies(source.id_limit());
  for (const Node* original : originals) {
    Node& copy = original->op()            ? create_op_node(*original->op())
                 : original->var()         ? create_var_node(*original->var())
                 : original->is_ctrl_var() ? create_control_dep_var()
                                           : create_empty_node(original->name(), original->type());
    copy.declaring_block_ = original->declaring_block_;
    copy.position_ = original->position_;
    copies[original->id()] = &copy;
  }
  for (const Node* original : originals) {
    for (const auto side : {&Node::inputs_, &Node::outputs_}) {
      for (const Node* neighbour : original->*side) {
        if (Node* copy = copies[neighbour->id()]) (copies[original->id()]->*side).append(*copy);
      }
    }
  }
}

std::vector<Node*> Graph::nodes() const {
  std::vector<Node*> present;
  present.reserve(nodes_.size());
  for (Node& node : nodes_) {
    if (node.in_graph()) present.push_back(&node);
  }
  return present;
}

Node* Graph::node_made_as(int64_t id) const {
  return id >= 0 && std::cmp_less(id, nodes_.size()) ? &nodes_[id] : nullptr;
}

Node* Graph::retrieve_node(int64_t id) const {
  Node* node = node_made_as(id);
  return node && node->in_graph() ? node : nullptr;
}

Node& Graph::create_empty_node(std::string name, Node::Type type) {
  return nodes_.emplace_back(*this, static_cast<int>(nodes_.size()), type, std::move(name));
}

Node& Graph::create_op_node(OpDesc desc) {
  auto owned = std::make_shared<OpDesc>(std::move(desc));
  Node& node = create_empty_node(owned->type, Node::Type::kOperation);
  node.op_ = std::move(owned);
  return node;
}

Node& Graph::create_var_node(VarDesc desc) {
  auto owned = std::make_shared<VarDesc>(std::move(desc));
  Node& node = create_empty_node(owned->name, Node::Type::kVariable);
  node.var_ = std::move(owned);
  return node;
}

Node& Graph::create_control_dep_var() {
  return create_empty_node(text("{}@{}", kControlVariable, nodes_.size()), Node::Type::kVariable);
}

void Graph::remove_node(Node& node) {
  require_own(node);
  node.state_ = Node::State::kRemoved;
  node.clear_inputs();
  node.clear_outputs();
  node.op_.reset();
  node.var_.reset();
}

void Graph::safe_remove_nodes(std::span<Node* const> nodes) {
  for (const Node* node : nodes) require_own(*node);
  for (Node* node : nodes) {
    remove_node(*node);
    while (node->mentions_.first) Edges::erase(*node->mentions_.first);
  }
}

std::vector<Node*> Graph::release_nodes() {  // NOLINT(readability-make-member-function-const)
  std::vector<Node*> released = nodes();
  for (Node* node : released) node->state_ = Node::State::kReleased;
  return released;
}

void Graph::resolve_hazard(const Versions& versions) {
  for (const auto& [name, nodes] : versions) {
    for (size_t version = 0; version < nodes.size(); ++version) {
      const Node& node = *nodes[version];
      require_own(node);
      if (!node.is_var())
        invalid("the versions of '{}' must be variables, but one is {}", name, describe(node));
      if (version > 0 && !is_live_op(node.inputs().front())) {
        fail(ErrorKind::kNotFound, "{} is a later version of '{}', but no operator writes it", describe(node),
             name);
      }
    }
  }
  for (const auto& [name, nodes] : versions) {
    for (size_t count = nodes.size(); count > 1; --count)
      order_versions(*nodes[count - 2], *nodes[count - 1]);
  }
}

void Graph::set(std::string name, GraphAttribute value) {
  if (has(name)) fail(ErrorKind::kAlreadyExists, "the graph already has an attribute '{}'", name);
  if (const auto* nodes = std::get_if<std::vector<Node*>>(&value)) {
    // Those of any other graph could die before this one.
    for (const Node* node : *nodes) {
      if (&node->graph().main() != main_) require_own(*node);
    }
  }
  attributes_.emplace(std::move(name), std::move(value));
}

void Graph::erase(std::string_view name) {
  const auto found = attributes_.find(name);
  if (found == attributes_.end())
    fail(ErrorKind::kNotFound, "the graph has no attribute '{}' to erase", name);
  // The value dies only once the map is whole again: its destructor may run a user's code.
  const auto erased = attributes_.extract(found);
}

const GraphAttribute& Graph::attribute_like(std::string_view name, const GraphAttribute& example) const {
  const auto found = attributes_.find(name);
  if (found == attributes_.end())
    fail(ErrorKind::kPreconditionNotMet, "the graph has no attribute '{}'", name);
  if (found->second.index() != example.index()) {
    invalid("the graph's attribute '{}' was read as {}, but is {}", name, kAttributeTypes[example.index()],
            kAttributeTypes[found->second.index()]);
  }
  return found->second;
}

}  // namespace sampan::core
