// Runs the users' rules under the driver of pattern/rewrite.h.
#include "sampan/graph/rewriter.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/graph/rewriter_edit.h"
#include "sampan/pattern/rewrite.h"

namespace sampan::core {
namespace {

// Rules that make the graph grow would exhaust memory long before the driver's limit on sweeps.
constexpr int64_t kRewritesPerOp = 16;
constexpr int64_t kSpareRewrites = 1024;

// The driver's editor, for one block. `attempt` does the editing, so `replace` has none left.
class BlockRewriter {
 public:
  BlockRewriter(PassContext& context, Uses& uses, const RewriteOptions& options, Graph& block)
      : context_(context),
        uses_(uses),
        collector_(uses, options.removable, context.checkpoint),
        block_(block) {}

  void run(std::span<const Rule> rules, std::span<const CompiledPattern> patterns) {
    std::vector<pattern::Rule<Node*>> driven;
    driven.reserve(rules.size());
    for (size_t i = 0; i < rules.size(); ++i) {
      driven.push_back({rules[i].name, patterns[i].matcher, [&, i](const pattern::Match<Node*>& match) {
                          return attempt(rules[i], patterns[i], match) ? match.root : nullptr;
                        }});
    }
    pattern::apply_rules<Node*>(*this, driven, {}, ErrorKind::kInvalidArgument);

    for (const auto& [node, name] : weights_) {
      if (!node->in_graph()) context_.weights.discard(name);
    }
    std::ranges::move(refusals_, std::back_inserter(context_.report.refusals));
  }

  std::vector<Node*> sorted() {
    refusals_.clear();  // Only those of the last sweep stand.
    std::vector<Node*> ops = uses_.operators(block_);
    if (limit_ == 0) limit_ = kRewritesPerOp * std::ssize(ops) + kSpareRewrites;
    return ops;
  }
  static bool is_erased(const Node* op) { return !op->in_graph(); }
  static void begin_rewrite(const Node* /*op*/) {}
  static void replace(const Node* /*op*/, const Node* /*replacement*/) {}

 private:
  bool attempt(const Rule& rule, const CompiledPattern& pattern, const pattern::Match<Node*>& match) {
    Rewrite rewrite(context_, uses_, pattern, match);
    std::optional<std::string> reason;
    try {
      reason = carry_out(rewrite, rule.rewrite(rewrite));
    } catch (const Error& error) {
      throw error.within(text("rule '{}' at {}", rule.name, describe(*match.root)));
    }
    if (reason) {
      block_.safe_remove_nodes(rewrite.added());
      if (!reason->empty()) refusals_.push_back({rule.name, describe(*match.root), *std::move(reason)});
      return false;
    }
    ++context_.report.changes[rule.name];
    if (++rewrites_ > limit_)
      invalid("the rewrite rule '{}' still applies after {} rewrites", rule.name, limit_);
    return true;
  }

  // If it does not, gives the reason, which may be empty.
  std::optional<std::string> carry_out(const Rewrite& rewrite, Outcome outcome) {
    for (const Node* node : rewrite.added()) {
      if (node->var() && node->var()->persistable) weights_.emplace_back(node, node->var()->name);
    }
    if (std::holds_alternative<NoMatch>(outcome)) return "";
    if (const auto* declined = std::get_if<Declined>(&outcome)) return declined->reason;
    if (Node** variable = std::get_if<Node*>(&outcome)) {
      Node* result = result_of(rewrite.root());
      if (result == nullptr)
        invalid("the operator has no single result, so each output must be replaced by name");
      outcome = std::vector<Replacement>{{result, *variable}};
    }
    const Edit edit(rewrite, std::get<std::vector<Replacement>>(std::move(outcome)));
    if (std::string objection = edit.objection(); !objection.empty()) return objection;
    edit.apply(uses_, collector_);
    return std::nullopt;
  }

  PassContext& context_;
  Uses& uses_;
  Collector collector_;
  Graph& block_;
  std::vector<std::pair<const Node*, std::string>> weights_;  // Those that the rules have added.
  std::vector<Refusal> refusals_;
  int64_t rewrites_ = 0;
  int64_t limit_ = 0;
};

}  // namespace

void apply_rules(PassContext& context, std::span<const Rule> rules, const RewriteOptions& options) {
  Graph& graph = *context.graph;
  Uses uses(graph, options.kept);
  const NodeTest is_weight = [&](const Node& variable) {
    return uses.is_constant(variable) &&
           (!context.weights.has_store() || context.weights.find(variable_name(variable)));
  };
  std::vector<CompiledPattern> patterns;
  for (const Rule& rule : rules) patterns.push_back(rule.pattern.compile(is_weight));
  for (size_t block = 0; block < graph.sub_graph_size(); ++block)
    BlockRewriter(context, uses, options, graph.sub_graph(block)).run(rules, patterns);
}

void remove_dead_nodes(PassContext& context, const RewriteOptions& options) {
  const Graph& graph = *context.graph;
  Uses uses(graph, options.kept);
  if (!uses.has_goals()) {
    context.report.refusals.push_back(
        {"dead_operator", "the program", "it fetches nothing, so anything may be an output"});
    return;
  }
  for (size_t index = 0; index < graph.sub_graph_size(); ++index) {
    Graph& block = graph.sub_graph(index);
    Collector collector(uses, options.removable, context.checkpoint);
    for (Node* node : block.nodes()) {
      if (node->is_var() && holds_value(*node) && node->outputs().empty()) collector.suspect(*node);
    }
    if (const int64_t removed = collector.collect(); removed > 0)
      context.report.changes["dead_operator"] += removed;
  }
}

}  // namespace sampan::core
