// core.Graph, and the functions on graphs.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "graph_handles.h"
#include "sampan/formats/model_files.h"
#include "sampan/graph/algorithms.h"

namespace sampan::python {
namespace {

using core::Graph;
using core::Node;
using NodeSet = nb::typed<nb::set, NodeHandle>;

NodeHandle handle_of(const GraphHandle& graph, Node& node) { return {graph.graph, node, graph.origin}; }

std::vector<NodeHandle> list_of(const GraphHandle& graph, std::span<Node* const> nodes) {
  std::vector<NodeHandle> handles;
  handles.reserve(nodes.size());
  for (Node* node : nodes) handles.push_back(handle_of(graph, *node));
  return handles;
}

// Takes a copy, because making a Python object may run a finaliser that edits the graph.
NodeSet set_of(const GraphHandle& graph,
               std::vector<Node*> nodes) {  // NOLINT(performance-unnecessary-value-param)
  nb::set handles;
  for (Node* node : nodes) handles.add(handle_of(graph, *node));
  return handles;
}

// The handles keep the nodes alive, whichever graph they are of, so they must outlast the result.
std::vector<Node*> targets_of(const std::vector<NodeHandle>& handles) {
  std::vector<Node*> nodes;
  nodes.reserve(handles.size());
  for (const NodeHandle& handle : handles) nodes.push_back(handle.node.get());
  return nodes;
}

std::vector<NodeHandle> handles_in(nb::handle nodes) {
  std::vector<NodeHandle> handles;
  for (const nb::handle item : nodes) {
    if (!nb::isinstance<NodeHandle>(item)) {
      throw nb::type_error(text("expected nodes, but one is a {}", nb::inst_name(item).c_str()).c_str());
    }
    handles.push_back(nb::cast<NodeHandle>(item));
  }
  return handles;
}

Graph& main_graph(const GraphHandle& graph, std::string_view action) {
  if (graph.is_sub_graph) invalid("{} needs the main graph, but this is a sub-graph", action);
  return graph.get();
}

// Names may hold any bytes, and Graphviz takes only UTF-8.
nb::str drawing_of(const Graph& graph) {
  const std::string dot = core::to_dot(graph);
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(dot.data(), std::ssize(dot), "replace"));
}

template <class T>
T get_attribute(const GraphHandle& graph, std::string_view name) {
  return graph.get().get<T>(name);
}

template <class T>
void set_attribute(const GraphHandle& graph, std::string name, T value) {
  graph.get().set(std::move(name), core::GraphAttribute(std::in_place_type<T>, std::move(value)));
}

// An empty set is one of nodes, as in Paddle.
void set_members(const GraphHandle& graph, std::string name, const nb::set& members) {
  std::set<std::string> strings;
  if (!members.empty() && nb::try_cast(members, strings)) {
    set_attribute(graph, std::move(name), std::move(strings));
  } else {
    const std::vector<NodeHandle> handles = handles_in(members);
    set_attribute(graph, std::move(name), targets_of(handles));
  }
}

void bind_attributes(nb::class_<GraphHandle>& graph) {
  graph
      .def(
          "has", [](const GraphHandle& self, std::string_view name) { return self.get().has(name); },
          "name"_a)
      .def("get_bool", get_attribute<bool>, "name"_a)
      .def("get_int", get_attribute<int64_t>, "name"_a)
      .def(
          "get_float",
          [](const GraphHandle& self, std::string_view name) {
            return static_cast<float>(get_attribute<double>(self, name));
          },
          "name"_a, "Rounded to float32.")
      .def("get_double", get_attribute<double>, "name"_a)
      .def("get_string", get_attribute<std::string>, "name"_a)
      .def(
          "get_marked_nodes",
          [](const GraphHandle& self, std::string_view name) {
            return set_of(self, self.get().get<std::vector<Node*>>(name));
          },
          "name"_a)
      .def("set", set_attribute<bool>, "name"_a, "value"_a)
      .def("set", set_attribute<int64_t>, "name"_a, "value"_a)
      .def("set", set_attribute<double>, "name"_a, "value"_a)
      .def("set", set_attribute<std::string>, "name"_a, "value"_a)
      .def("set", set_members, "name"_a, "value"_a)
      .def(
          "set_not_owned",
          [](const GraphHandle& self, std::string name, nb::object value) {
            set_attribute(self, std::move(name), std::any(std::move(value)));
          },
          "name"_a, "value"_a,
          "Attaches an object, such as the scope that holds the weights, and keeps it alive.")
      .def("erase", [](const GraphHandle& self, std::string_view name) { self.get().erase(name); }, "name"_a);
}

void resolve_hazard(const GraphHandle& graph,
                    const std::optional<std::map<std::string, std::vector<NodeHandle>>>& handles) {
  if (!handles) {
    graph.get().resolve_hazard(core::versions_of(graph.get()));
    return;
  }
  core::Versions versions;
  for (const auto& [name, nodes] : *handles) {
    for (const NodeHandle& node : nodes) versions[name].push_back(&node.get());
  }
  graph.get().resolve_hazard(versions);
}

void bind_nodes(nb::class_<GraphHandle>& graph) {
  graph.def("nodes", [](const GraphHandle& self) { return set_of(self, self.get().nodes()); })
      .def(
          "retrieve_node",
          [](const GraphHandle& self, int64_t id) {
            Node* node = self.get().retrieve_node(id);
            return node ? std::optional(handle_of(self, *node)) : std::nullopt;
          },
          "id"_a)
      .def(
          "create_var_node",
          [](const GraphHandle& self, const VarHandle& desc) {
            return handle_of(self, self.get().create_var_node(desc.get()));
          },
          "desc"_a)
      .def(
          "create_op_node",
          [](const GraphHandle& self, const OpHandle& desc) {
            return handle_of(self, self.get().create_op_node(desc.get()));
          },
          "desc"_a)
      .def("create_control_dep_var",
           [](const GraphHandle& self) { return handle_of(self, self.get().create_control_dep_var()); })
      .def(
          "create_empty_node",
          [](const GraphHandle& self, std::string name, Node::Type type) {
            return handle_of(self, self.get().create_empty_node(std::move(name), type));
          },
          "name"_a, "type"_a)
      .def(
          "remove_node",
          [](const GraphHandle& self, const NodeHandle& node) { self.get().remove_node(node.get()); },
          "node"_a, "Leaves it in its neighbours' lists, unlike `graph_safe_remove_nodes`.")
      .def(
          "release_nodes", [](const GraphHandle& self) { return list_of(self, self.get().release_nodes()); },
          "Empties the graph. The nodes can still be read.")
      .def("resolve_hazard", resolve_hazard, "versions"_a = nb::none(),
           "Orders the writes and reads of each variable, given its nodes from oldest to newest, or else in "
           "program order.");
}

GraphHandle get_sub_graph(const GraphHandle& graph, int64_t block) {
  if (block < 0) invalid("a sub-graph's index must be 0 or more, but is {}", block);
  return {{graph.graph, &main_graph(graph, "get_sub_graph").sub_graph(block)}, graph.origin, true};
}

void bind_whole_graph(nb::class_<GraphHandle>& graph) {
  graph
      .def(
          "__init__",
          [](GraphHandle* self, const ProgramHandle& source) {
            new (self) GraphHandle{std::make_shared<Graph>(*source.program), source.program};
          },
          "program"_a)
      .def(
          "__init__",
          [](GraphHandle* self, const ProgramHandle& source, int64_t start, int64_t end) {
            new (self) GraphHandle{std::make_shared<Graph>(*source.program, start, end), source.program};
          },
          "program"_a, "start"_a, "end"_a, "Of block 0, only the operators from `start` up to `end`.")
      .def(
          "clone",
          [](const GraphHandle& self) { return GraphHandle{main_graph(self, "clone").clone(), self.origin}; },
          "A copy of all blocks, renumbered and without attributes.")
      .def("origin_program_desc", [](const GraphHandle& self) { return ProgramHandle{self.origin}; })
      .def("sub_graph_size",
           [](const GraphHandle& self) { return main_graph(self, "sub_graph_size").sub_graph_size(); })
      .def("get_sub_graph", get_sub_graph, "block"_a)
      .def(
          "verify", [](const GraphHandle& self) { core::verify(main_graph(self, "verify")); },
          "Raises ValueError for a half-linked edge, a cycle, or descs that disagree with edges or each "
          "other.")
      .def(
          "to_program",
          [](const GraphHandle& self) {
            return ProgramHandle{std::make_shared<Program>(core::to_program(main_graph(self, "to_program")))};
          },
          "A new ProgramDesc of all blocks, in their old order wherever dependencies allow.")
      .def(
          "to_dot", [](const GraphHandle& self) { return drawing_of(self.get()); },
          "The graph in Graphviz's language.");
}

nb::typed<nb::dict, NodeHandle, NodeSet> build_adjacency_list(const GraphHandle& graph) {
  nb::dict predecessors;
  for (auto& [op, earlier] : core::build_adjacency_list(graph.get())) {
    predecessors[nb::cast(handle_of(graph, *op))] = set_of(graph, std::move(earlier));
  }
  return predecessors;
}

auto get_op_deps(const ProgramHandle& program, bool hazards) {
  std::vector<nb::object> members;
  for (const core::Dep dep : {core::Dep::kSame, core::Dep::kBefore, core::Dep::kAfter, core::Dep::kNoDep}) {
    members.push_back(nb::cast(dep));
  }
  using Row = nb::typed<nb::list, core::Dep>;
  std::vector<std::vector<Row>> blocks;
  for (const core::OpDependencies& block : core::get_op_deps(*program.program, hazards)) {
    std::vector<Row>& rows = blocks.emplace_back(block.size());
    for (size_t first = 0; first < block.size(); ++first) {
      for (size_t second = 0; second < block.size(); ++second) {
        rows[first].append(members[static_cast<size_t>(block.between(first, second))]);
      }
    }
  }
  return blocks;
}

void bind_functions(nb::module_& module) {
  module
      .def(
          "graph_safe_remove_nodes",
          [](const GraphHandle& graph, const nb::typed<nb::iterable, NodeHandle>& nodes) {
            const std::vector<NodeHandle> handles = handles_in(nodes);
            graph.get().safe_remove_nodes(targets_of(handles));
          },
          "graph"_a, "nodes"_a, "Removes the nodes, and every edge to them.")
      .def(
          "has_circle", [](const GraphHandle& graph) { return core::has_circle(graph.get()); }, "graph"_a)
      .def(
          "graph_num", [](const GraphHandle& graph) { return core::graph_num(graph.get()); }, "graph"_a,
          "The number of weakly connected components.")
      .def(
          "topology_sort",
          [](const GraphHandle& graph) { return list_of(graph, core::topology_sort(graph.get())); },
          "graph"_a, "The operators, each after its predecessors.")
      .def("build_adjacency_list", build_adjacency_list, "graph"_a, "Each operator's direct predecessors.")
      .def(
          "draw",
          [](const std::filesystem::path& path) {
            return drawing_of(Graph(read_program(locate_model(path).program)));
          },
          "path"_a, "A model's graph in Graphviz's language.");

  nb::borrow<nb::class_<ProgramHandle>>(nb::type<ProgramHandle>())
      .def("get_op_deps", get_op_deps, "hazards"_a = false,
           "By block, and then by the indices of two operators, which must run first.");
}

}  // namespace

void bind_graph(nb::module_& module) {
  nb::class_<GraphHandle> graph(module, "Graph",
                                "A program as operator and variable nodes, for passes to edit.");
  bind_whole_graph(graph);
  bind_nodes(graph);
  bind_attributes(graph);
  bind_functions(module);
}

}  // namespace sampan::python
