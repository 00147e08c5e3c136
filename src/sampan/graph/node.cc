// Nodes, and the edges between them.
#include "sampan/base/error.h"
#include "sampan/graph/graph.h"

namespace sampan::core {
namespace {

void require_one_graph(const Node& first, const Node& second) {
  for (const Node* node : {&first, &second}) {
    if (!node->in_graph()) invalid("{} cannot be linked, because it has left its graph", describe(*node));
  }
  if (&first.graph() != &second.graph()) {
    invalid("{} and {} cannot be linked, because they are in different graphs", describe(first),
            describe(second));
  }
}

}  // namespace

// The entry would be on both chains, so the search ends with the shorter. Both are in order of linking.
Edges::Entry* Edges::find(const Node& node) const {
  Entry* listed = entries_.first;
  Entry* mention = node.mentions_.first;
  for (; listed && mention; listed = listed->in_list.next, mention = mention->in_mentions.next) {
    if (listed->node == &node) return listed;
    if (mention->list == this) return mention;
  }
  return nullptr;
}

void Edges::append(Node& node) {
  Graph& graph = node.graph();
  Entry* spare = graph.spare_entries_.last;
  if (spare) graph.spare_entries_.erase(*spare);
  Entry& entry = spare ? *spare : graph.entries_.emplace_back();
  entry.node = &node;
  entry.list = this;
  entries_.append(entry);
  node.mentions_.append(entry);
  ++size_;
}

void Edges::erase(Entry& entry) {
  entry.list->entries_.erase(entry);
  --entry.list->size_;
  entry.node->mentions_.erase(entry);
  entry.node->graph().spare_entries_.append(entry);
}

void Edges::remove(const Node& node) {  // NOLINT(readability-make-member-function-const): through the entry.
  if (Entry* entry = find(node)) erase(*entry);
}

void Edges::clear() {  // NOLINT(readability-make-member-function-const): through the entries.
  while (entries_.first) erase(*entries_.first);
}

Node::Node(Graph& graph, int id, Type type, std::string name)
    : graph_(&graph), id_(id), type_(type), declaring_block_(graph.block()), name_(std::move(name)) {}

void Node::append_input(Node& node) {
  require_one_graph(*this, node);
  inputs_.append(node);
}

void Node::append_output(Node& node) {
  require_one_graph(*this, node);
  outputs_.append(node);
}

void Node::set_inputs(std::span<Node* const> nodes) { assign(inputs_, nodes); }

void Node::set_outputs(std::span<Node* const> nodes) { assign(outputs_, nodes); }

void Node::assign(Edges& side, std::span<Node* const> nodes) const {
  for (const Node* node : nodes) require_one_graph(*this, *node);
  side.clear();
  for (Node* node : nodes) side.append(*node);
}

void link(Node& from, Node& to) {
  from.append_output(to);
  to.append_input(from);
}

void unlink(Node& from, Node& to) {
  from.remove_output(to);
  to.remove_input(from);
}

std::string describe(const Node& node) {
  return text("{} '{}' (block {}, node {})", node.is_op() ? "operator" : "variable", node.name(),
              node.graph().block(), node.id());
}

}  // namespace sampan::core
