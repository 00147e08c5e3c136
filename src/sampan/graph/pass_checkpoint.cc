#include "sampan/graph/pass_checkpoint.h"

#include <utility>

namespace sampan::core {

Checkpoint::Checkpoint(Graph& graph) : graph_(graph), frame_(graph.frame()) {
  nodes_.reserve(graph.id_limit());
  for (size_t index = 0; index < graph.sub_graph_size(); ++index) {
    const Graph& block = graph.sub_graph(index);
    blocks_.push_back({block.id_limit(), block.attributes_});
    for (Node* node : block.nodes()) {
      nodes_.push_back(
          {node, node->position(), node->op(), node->var(), node->inputs().size(), node->outputs().size()});
      for (const Edges* side : {&node->inputs(), &node->outputs()})
        edges_.insert(edges_.end(), side->begin(), side->end());
    }
  }
}

void Checkpoint::save_desc(const Node& node) {
  if (node.op()) ops_.try_emplace(node.op(), *node.op());
  if (node.var()) vars_.try_emplace(node.var(), *node.var());
}

void Checkpoint::save_descs() {
  for (const SavedNode& saved : nodes_) save_desc(*saved.node);
}

void Checkpoint::restore() {
  for (size_t index = 0; index <= graph_.other_blocks_.size(); ++index) {
    Graph& block = index == 0 ? graph_ : *graph_.other_blocks_[index - 1];
    const bool existed = index < blocks_.size();
    for (size_t id = existed ? blocks_[index].id_limit : 0; id < block.id_limit(); ++id) {
      Node* added = &block.nodes_[id];
      block.safe_remove_nodes({&added, 1});
    }
    if (existed) block.attributes_.swap(blocks_[index].attributes);
  }
  graph_.frame_ = std::move(frame_);
  for (auto& [place, content] : ops_) *place = std::move(content);
  for (auto& [place, content] : vars_) *place = std::move(content);
  for (SavedNode& saved : nodes_) {
    saved.node->state_ = Node::State::kInGraph;
    saved.node->position_ = saved.position;
    saved.node->op_ = std::move(saved.op);
    saved.node->var_ = std::move(saved.var);
  }
  std::span<Node* const> edges = edges_;
  for (const SavedNode& saved : nodes_) {
    saved.node->set_inputs(edges.first(saved.inputs));
    saved.node->set_outputs(edges.subspan(saved.inputs, saved.outputs));
    edges = edges.subspan(saved.inputs + saved.outputs);
  }
}

}  // namespace sampan::core
