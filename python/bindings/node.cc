// core.Node.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "graph_handles.h"
#include "sampan/graph/algorithms.h"

namespace sampan::python {
namespace {

using core::Node;

std::optional<OpHandle> op_of(const NodeHandle& handle) {
  const Node& node = handle.get();
  if (!node.is_op()) invalid("{} has no op(): it is not an operator", describe(node));
  if (!node.op()) return std::nullopt;
  const int block = node.graph().block();
  const bool has_block = handle.origin && block < std::ssize(handle.origin->blocks);
  return OpHandle{handle.node, node.op(),
                  has_block ? std::optional(block_handle(handle.origin, block)) : std::nullopt};
}

std::optional<VarHandle> var_of(const NodeHandle& handle) {
  const Node& node = handle.get();
  if (!node.is_var()) invalid("{} has no var(): it is not a variable", describe(node));
  if (!node.var()) return std::nullopt;
  return VarHandle{handle.node, node.var()};
}

uint64_t original_desc_id(const NodeHandle& handle) {
  const Node& node = handle.get();
  if (node.op()) return node.op()->ids.original;
  return node.var() ? node.var()->ids.original : 0;
}

// Wraps a member that takes no argument.
template <auto kMember>
auto member(const NodeHandle& handle) {
  return (handle.get().*kMember)();
}

// The members of one side of a node, whose names hold "input" or "output".
struct Side {
  std::string word;
  const core::Edges& (Node::*edges)() const;
  void (Node::*set)(std::span<Node* const>);
  void (Node::*append)(Node&);
  void (Node::*remove)(const Node&);
};

void bind_side(nb::class_<NodeHandle>& node, const Side& side) {
  const auto get = [edges = side.edges](const NodeHandle& self) {
    std::vector<NodeHandle> handles;
    for (Node* neighbour : (self.get().*edges)()) handles.emplace_back(self.node, *neighbour, self.origin);
    return handles;
  };
  const auto set = [set = side.set](const NodeHandle& self, const std::vector<NodeHandle>& handles) {
    std::vector<Node*> nodes(handles.size());
    std::ranges::transform(handles, nodes.begin(), [](const NodeHandle& handle) { return &handle.get(); });
    (self.get().*set)(nodes);
  };
  // A removed node is accepted here, since that is how the edges that `remove_node` leaves are taken away.
  const auto remove = [remove = side.remove](const NodeHandle& self, const NodeHandle& other) {
    (self.get().*remove)(*other.node);
  };
  const auto remove_by_id = [remove = side.remove](const NodeHandle& self, int64_t id) {
    if (const Node* other = self.get().graph().node_made_as(id)) (self.get().*remove)(*other);
  };
  const auto append = [append = side.append](const NodeHandle& self, const NodeHandle& other) {
    (self.get().*append)(other.get());
  };
  node.def_prop_rw((side.word + "s").c_str(), get, set, nb::rv_policy::move)
      .def(("clear_" + side.word + "s").c_str(), [set](const NodeHandle& self) { set(self, {}); })
      .def(("append_" + side.word).c_str(), append, "node"_a, "Changes this end of the edge only.")
      .def(("remove_" + side.word).c_str(), remove, "node"_a, "Changes this end of the edge only.")
      .def(("remove_" + side.word).c_str(), remove_by_id, "node"_a);
}

}  // namespace

void bind_node(nb::module_& module) {
  nb::class_<NodeHandle> node(module, "Node", "An operator, or one version of a variable, in a Graph.");
  nb::enum_<Node::Type>(node, "Type", nb::is_arithmetic())
      .value("Operation", Node::Type::kOperation)
      .value("Variable", Node::Type::kVariable)
      .export_values();
  nb::enum_<core::Dep>(node, "Dep", nb::is_arithmetic())
      .value("Same", core::Dep::kSame)
      .value("Before", core::Dep::kBefore)
      .value("After", core::Dep::kAfter)
      .value("NoDep", core::Dep::kNoDep)
      .export_values();

  node.def("id", member<&Node::id>)
      .def("name", member<&Node::name>)
      .def("node_type", member<&Node::type>)
      .def("is_op", member<&Node::is_op>)
      .def("is_var", member<&Node::is_var>)
      .def("is_ctrl_var", member<&Node::is_ctrl_var>)
      .def("op", op_of, "The node's own desc, or None for an empty node.")
      .def("var", var_of, "The node's own desc, or None for a control variable or an undeclared one.")
      .def("original_desc_id", original_desc_id)
      .def(
          "graph_id", [](const NodeHandle& self) { return self.get().graph().block(); },
          "The index of its block.")
      .def(
          "__eq__", [](const NodeHandle& self, const NodeHandle& other) { return self.node == other.node; },
          nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
      // By id, so that a set of nodes has the same order in every run.
      .def("__hash__", [](const NodeHandle& self) { return self.node->id(); })
      .def("__repr__", [](const NodeHandle& self) {
        return text("<{}{}>", self.node->is_removed() ? "removed " : "", describe(*self.node));
      });
  bind_side(node, {"input", &Node::inputs, &Node::set_inputs, &Node::append_input, &Node::remove_input});
  bind_side(node, {"output", &Node::outputs, &Node::set_outputs, &Node::append_output, &Node::remove_output});
}

}  // namespace sampan::python
