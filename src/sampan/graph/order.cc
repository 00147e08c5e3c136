// The order among a graph's operators.
#include <algorithm>
#include <unordered_map>

#include "sampan/base/error.h"
#include "sampan/graph/algorithms.h"

namespace sampan::core {
namespace {

constexpr size_t kWordBits = 64;

std::vector<Node*> operators_of(const Graph& graph) {
  std::vector<Node*> ops = graph.nodes();
  std::erase_if(ops, [](const Node* node) { return !node->is_op(); });
  return ops;
}

// The operators of a block in some order of preference, each known by its rank in that order.
class Precedence {
 public:
  Precedence(const Graph& graph, std::vector<Node*> ops) : ops_(std::move(ops)) {
    std::vector<int> rank_of(graph.id_limit());
    for (int rank = 0; rank < size(); ++rank) rank_of[ops_[rank]->id()] = rank;
    starts_.reserve(ops_.size() + 1);
    starts_.push_back(0);
    for (const Node* op : ops_) {
      for (const Node* input : op->inputs()) {
        for (const Node* writer : input->inputs()) {
          if (!writer->in_graph()) continue;
          if (!writer->is_op()) {
            invalid("{} reads {}, whose inputs must be operators, but include {}", describe(*op),
                    describe(*input), describe(*writer));
          }
          predecessors_.push_back(rank_of[writer->id()]);
        }
      }
      const auto row = predecessors_.begin() + starts_.back();
      std::sort(row, predecessors_.end());
      predecessors_.erase(std::unique(row, predecessors_.end()), predecessors_.end());
      starts_.push_back(predecessors_.size());
    }
  }
  explicit Precedence(const Graph& graph) : Precedence(graph, operators_of(graph)) {}

  int size() const { return static_cast<int>(ops_.size()); }
  Node* op(int rank) const { return ops_[rank]; }
  // Ascending.
  std::span<const int> predecessors(int rank) const {
    return std::span(predecessors_).subspan(starts_[rank], starts_[rank + 1] - starts_[rank]);
  }
  std::vector<Node*> ops(std::span<const int> ranks) const {
    std::vector<Node*> nodes(ranks.size());
    std::ranges::transform(ranks, nodes.begin(), [&](int rank) { return op(rank); });
    return nodes;
  }

 private:
  std::vector<Node*> ops_;
  std::vector<size_t> starts_;
  std::vector<int> predecessors_;
};

struct Walk {
  std::vector<int> post_order;
  std::vector<int> cycle;  // Where the walk met one, and stopped. Each operator precedes the next.
};

Walk walk_depth_first(const Precedence& precedence) {
  enum class Mark : uint8_t { kUnseen, kOnPath, kDone };
  struct Step {
    int rank;
    std::span<const int> unvisited;
  };
  std::vector<Mark> marks(precedence.size());
  std::vector<Step> path;
  const auto enter = [&](int rank) {
    if (marks[rank] != Mark::kUnseen) return;
    marks[rank] = Mark::kOnPath;
    path.push_back({rank, precedence.predecessors(rank)});
  };

  Walk walk;
  walk.post_order.reserve(precedence.size());
  for (int root = 0; root < precedence.size(); ++root) {
    for (enter(root); !path.empty();) {
      Step& step = path.back();
      if (step.unvisited.empty()) {
        marks[step.rank] = Mark::kDone;
        walk.post_order.push_back(step.rank);
        path.pop_back();
        continue;
      }
      const int next = step.unvisited.front();
      step.unvisited = step.unvisited.subspan(1);
      if (marks[next] == Mark::kOnPath) {
        for (walk.cycle = {next}; path.back().rank != next; path.pop_back()) {
          walk.cycle.push_back(path.back().rank);
        }
        return walk;
      }
      enter(next);
    }
  }
  return walk;
}

std::vector<int> sorted_ranks(const Precedence& precedence) {
  Walk walk = walk_depth_first(precedence);
  if (walk.cycle.empty()) return std::move(walk.post_order);
  constexpr size_t kMaxNamed = 6;
  const auto named = std::span(walk.cycle).first(std::min(walk.cycle.size(), kMaxNamed));
  invalid("the graph has a cycle of length {}: {} -> {}", walk.cycle.size(),
          join(named, " -> ", [&](int rank) { return describe(*precedence.op(rank)); }),
          named.size() < walk.cycle.size() ? "..." : "back to the first");
}

void require_few_enough(size_t ops, size_t block) {
  if (ops <= OpDependencies::kMaxOps) return;
  fail(
      ErrorKind::kResourceExhausted,
      "get_op_deps has a result for every pair of operators, so it takes at most {} in a block, but block {} "
      "has {}; build_adjacency_list gives the direct dependencies of any number",
      OpDependencies::kMaxOps, block, ops);
}

}  // namespace

std::vector<std::pair<Node*, std::vector<Node*>>> build_adjacency_list(const Graph& graph) {
  const Precedence precedence(graph);
  std::vector<std::pair<Node*, std::vector<Node*>>> list;
  list.reserve(precedence.size());
  for (int rank = 0; rank < precedence.size(); ++rank) {
    list.emplace_back(precedence.op(rank), precedence.ops(precedence.predecessors(rank)));
  }
  return list;
}

bool has_circle(const Graph& graph) { return !walk_depth_first(Precedence(graph)).cycle.empty(); }

std::vector<Node*> topology_sort(const Graph& graph) {
  const Precedence precedence(graph);
  return precedence.ops(sorted_ranks(precedence));
}

std::vector<Node*> program_order(const Graph& graph) {
  std::vector<Node*> ops = operators_of(graph);
  std::ranges::sort(ops, {}, [](const Node* op) { return std::pair(op->position(), op->id()); });
  const Precedence precedence(graph, std::move(ops));
  return precedence.ops(sorted_ranks(precedence));
}

Versions versions_of(const Graph& graph) {
  Versions versions;
  std::unordered_map<std::string_view, Node*> oldest;
  const auto is_first = [&](Node* node) { return oldest.try_emplace(node->name(), node).second; };
  for (const Node* op : program_order(graph)) {
    for (Node* input : op->inputs()) {
      if (input->holds_value()) is_first(input);
    }
    for (Node* output : op->outputs()) {
      if (!output->holds_value() || is_first(output)) continue;
      std::vector<Node*>& nodes = versions[output->name()];
      if (nodes.empty()) nodes.push_back(oldest[output->name()]);
      nodes.push_back(output);
    }
  }
  return versions;
}

OpDependencies::OpDependencies(const Graph& graph) {
  const Precedence precedence(graph);
  size_ = precedence.size();
  require_few_enough(size_, graph.block());
  words_ = (size_ + kWordBits - 1) / kWordBits;
  ancestors_.resize(size_ * words_);
  for (const int op : sorted_ranks(precedence)) {
    uint64_t* row = &ancestors_[op * words_];
    for (const int earlier : precedence.predecessors(op)) {
      std::transform(row, row + words_, &ancestors_[earlier * words_], row, std::bit_or());
      row[earlier / kWordBits] |= uint64_t{1} << earlier % kWordBits;
    }
  }
}

bool OpDependencies::precedes(size_t first, size_t second) const {
  return (ancestors_[second * words_ + first / kWordBits] >> first % kWordBits & 1) != 0;
}

Dep OpDependencies::between(size_t first, size_t second) const {
  if (std::max(first, second) >= size_) {
    fail(ErrorKind::kOutOfRange, "there is no operator {}: the block has {}", std::max(first, second), size_);
  }
  if (first == second) return Dep::kSame;
  if (precedes(first, second)) return Dep::kBefore;
  return precedes(second, first) ? Dep::kAfter : Dep::kNoDep;
}

std::vector<OpDependencies> get_op_deps(const Program& program, bool hazards) {
  const Graph main(program);
  std::vector<OpDependencies> blocks;
  blocks.reserve(main.sub_graph_size());
  for (size_t block = 0; block < main.sub_graph_size(); ++block) {
    Graph& graph = main.sub_graph(block);
    if (hazards) graph.resolve_hazard(versions_of(graph));
    blocks.emplace_back(graph);
  }
  return blocks;
}

}  // namespace sampan::core
