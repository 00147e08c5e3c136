#include "sampan/graph/pass_checkpoint.h"

#include <utility>

namespace sampan::core {

Checkpoint::Checkpoint(Graph& graph) : graph_(graph), frame_(graph.frame()) {
  const auto save = []<class Desc>(const std::shared_ptr<Desc>& desc) {
    return SavedDesc<Desc>{desc, desc ? std::make_unique<Desc>(*desc) : nullptr};
  };
  const auto list = [](const Edges& edges) { return std::vector(edges.begin(), edges.end()); };
  for (size_t index = 0; index < graph.sub_graph_size(); ++index) {
    const Graph& block = graph.sub_graph(index);
    blocks_.push_back({block.id_limit(), block.attributes_});
    for (Node* node : block.nodes()) {
      nodes_.push_back({node, node->position(), save(node->op()), save(node->var()), list(node->inputs()),
                        list(node->outputs())});
    }
  }
}

void Checkpoint::restore() {
  const auto restored = [](auto& saved) {
    if (saved.place) *saved.place = std::move(*saved.content);
    return saved.place;
  };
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
  for (SavedNode& saved : nodes_) {
    saved.node->state_ = Node::State::kInGraph;
    saved.node->position_ = saved.position;
    saved.node->op_ = restored(saved.op);
    saved.node->var_ = restored(saved.var);
  }
  for (const SavedNode& saved : nodes_) {
    saved.node->set_inputs(saved.inputs);
    saved.node->set_outputs(saved.outputs);
  }
}

}  // namespace sampan::core
