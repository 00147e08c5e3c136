#pragma once

#include <memory>
#include <vector>

#include "sampan/graph/graph.h"

namespace sampan::core {

// All that a pass can change in a verified main graph. Restoring happens in place, so that whoever holds a
// node or its desc finds it as it was.
class Checkpoint {
 public:
  explicit Checkpoint(Graph& graph);

  // Once at most.
  void restore();

 private:
  template <class Desc>
  struct SavedDesc {
    std::shared_ptr<Desc> place;
    std::unique_ptr<Desc> content;
  };
  struct SavedNode {
    Node* node;
    int position;
    SavedDesc<OpDesc> op;
    SavedDesc<VarDesc> var;
    std::vector<Node*> inputs;
    std::vector<Node*> outputs;
  };
  struct SavedBlock {
    size_t id_limit;
    decltype(Graph::attributes_) attributes;
  };

  Graph& graph_;
  Program frame_;
  std::vector<SavedBlock> blocks_;
  std::vector<SavedNode> nodes_;
};

}  // namespace sampan::core
