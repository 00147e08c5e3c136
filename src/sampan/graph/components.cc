// The parts of a graph that no edge joins.
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/base/flags.h"
#include "sampan/base/locked_folder.h"
#include "sampan/graph/algorithms.h"

namespace sampan::core {
namespace {

void list_in_file(const std::vector<std::vector<Node*>>& parts, const std::string& path) {
  const auto names = [](const Edges& edges) {
    return join(edges, ", ", [](const Node* node) { return node->name(); });
  };
  std::ofstream file(path);
  for (size_t index = 0; index < parts.size(); ++index) {
    file << text("part {}, of size {}\n", index, parts[index].size());
    for (const Node* node : parts[index]) {
      file << text("  {}: inputs [{}], outputs [{}]\n", describe(*node), names(node->inputs()),
                   names(node->outputs()));
    }
  }
  if (!file.flush()) cannot_write(path, errno);
}

}  // namespace

// By union and find, so that an edge joins its nodes whichever end lists it.
std::vector<std::vector<Node*>> components(const Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  std::vector<int> leader(graph.id_limit());
  std::iota(leader.begin(), leader.end(), 0);
  const auto lowest_id = [&](const Node* node) {
    int id = node->id();
    while (leader[id] != id) id = leader[id] = leader[leader[id]];
    return id;
  };
  for (const Node* node : nodes) {
    for (const Edges* side : {&node->inputs(), &node->outputs()}) {
      for (const Node* neighbour : *side) {
        if (!neighbour->in_graph()) continue;
        const auto [low, high] = std::minmax({lowest_id(node), lowest_id(neighbour)});
        leader[high] = low;
      }
    }
  }
  std::vector<std::vector<Node*>> found;
  std::vector<size_t> index_of(graph.id_limit());
  for (Node* node : nodes) {
    const int lowest = lowest_id(node);
    if (lowest == node->id()) {
      index_of[lowest] = found.size();
      found.emplace_back();
    }
    found[index_of[lowest]].push_back(node);
  }
  return found;
}

size_t graph_num(const Graph& graph) {
  const std::vector<std::vector<Node*>> parts = components(graph);
  const std::string path = flags().print_sub_graph_dir.string();
  if (parts.size() > 1 && !path.empty()) list_in_file(parts, path);
  return parts.size();
}

}  // namespace sampan::core
