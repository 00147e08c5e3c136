// What Python holds in place of a graph or a node. As in handles.h, each keeps its owner alive.
#pragma once

#include <memory>

#include "handles.h"
#include "sampan/graph/graph.h"

namespace sampan::python {

// core.Graph. `set_not_owned` keeps its argument in a `std::any`, as an `nb::object`.
struct GraphHandle {
  std::shared_ptr<core::Graph> graph;  // A sub-graph shares the ownership of its main graph.
  std::shared_ptr<Program> origin;     // What `origin_program_desc` gives. The graph never reads it.
  bool is_sub_graph = false;           // From `get_sub_graph`, even for block 0.

  core::Graph& get() const { return *graph; }
};

// core.Node. Two handles of one node are equal and hash alike, also once it is removed.
struct NodeHandle {
  std::shared_ptr<core::Node> node;  // Shares the ownership of its graph.
  std::shared_ptr<Program> origin;   // Where an operator's block attributes are looked up, if anywhere.

  template <class Owner>
  NodeHandle(const std::shared_ptr<Owner>& owner, core::Node& target, std::shared_ptr<Program> program = {})
      : node(owner, &target), origin(std::move(program)) {}

  core::Node& get() const {
    if (node->is_removed()) fail(ErrorKind::kPreconditionNotMet, "{} has been removed", describe(*node));
    return *node;
  }
};

}  // namespace sampan::python
