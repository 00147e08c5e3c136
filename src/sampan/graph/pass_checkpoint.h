#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "sampan/graph/graph.h"

namespace sampan::core {

// The nodes, edges and attributes of a verified main graph. Restoring happens in place, so that whoever holds
// a node or its desc finds it as it was.
class Checkpoint {
 public:
  explicit Checkpoint(Graph& graph);

  // What is in the descs is far larger than the rest, so it is kept only on request, before it is edited.
  void save_desc(const Node& node);
  void save_descs();
  // Once at most.
  void restore();

 private:
  struct SavedNode {
    Node* node;
    int position;
    std::shared_ptr<OpDesc> op;
    std::shared_ptr<VarDesc> var;
    size_t inputs;  // How many of `edges_` are its own.
    size_t outputs;
  };
  struct SavedBlock {
    size_t id_limit;
    decltype(Graph::attributes_) attributes;
  };

  Graph& graph_;
  Program frame_;
  std::vector<SavedBlock> blocks_;
  std::vector<SavedNode> nodes_;
  std::vector<Node*> edges_;
  std::unordered_map<std::shared_ptr<OpDesc>, OpDesc> ops_;
  std::unordered_map<std::shared_ptr<VarDesc>, VarDesc> vars_;
};

}  // namespace sampan::core
