// Rewrites of the users' Graph, as rules. A rule describes what stands in for the operators that it matched,
// and the driver does the editing: it keeps the edges and the order, removes what dies, and refuses, with a
// reason, a rewrite that would change what anything else sees.
//
//   Rule{"double_negation", op("neg").in("X", op("neg").in("X", var("x"))),
//        [](Rewrite& match) -> Outcome { return &match["x"]; }}
#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sampan/graph/pass.h"
#include "sampan/graph/rewriter_pattern.h"
#include "sampan/graph/rewriter_uses.h"

namespace sampan::core {

// A match, and the nodes that a rule makes for it. They go again unless the rewrite is carried out.
class Rewrite {
 public:
  Rewrite(PassContext& context, Uses& uses, const CompiledPattern& pattern,
          const pattern::Match<Node*>& match)
      : context_(context), uses_(uses), pattern_(pattern), match_(match) {}

  // The operator in which the pattern ends.
  Node& root() const { return *match_.root; }
  // Throws when the pattern has no such name.
  Node& operator[](std::string_view name) const;
  const Uses& uses() const { return uses_; }
  // Null unless the variable is a weight that no operator changes. The elements must not be written.
  const Tensor* value_of(const Node& variable) const;

  // These names are made unique. A rule never changes a weight, which others may share; it adds one.
  Node& add_weight(const std::string& name, Tensor value);
  // To be written by `add_op`. It has the type of `like`, or else of the root's result.
  Node& add_variable(const Node* like = nullptr);
  // It runs where the root did, and inherits its role, device and name scope.
  Node& add_op(std::string type, const Arguments& inputs, const Arguments& outputs,
               std::vector<Attribute> attributes = {});
  // Adds an operator with one output, and gives that variable.
  Node* emit(std::string type, const Arguments& inputs, std::vector<Attribute> attributes = {},
             std::string output = "Out");

  std::vector<Node*> matched_ops() const;
  const std::vector<Node*>& added() const { return added_; }
  bool is_added(const Node& node) const { return !added_.empty() && node.id() >= added_.front()->id(); }
  // Throws unless it is a variable of the root's block.
  void require_variable(const Node* node) const;

 private:
  Node& declare(const std::string& name, VarDesc desc);

  PassContext& context_;
  Uses& uses_;
  const CompiledPattern& pattern_;
  const pattern::Match<Node*>& match_;
  std::vector<Node*> added_;
};

// The rule does not apply after all, and that is not worth reporting.
struct NoMatch {};

struct Declined {
  std::string reason;
};

struct Replacement {
  Node* output;  // Of the root.
  Node* variable;
};

// The variable that stands in for the root's result, or those for several of its outputs.
using Outcome = std::variant<Node*, std::vector<Replacement>, Declined, NoMatch>;

struct Rule {
  std::string name;
  Pattern pattern;
  std::function<Outcome(Rewrite&)> rewrite;
};

struct RewriteOptions {
  // Variables that will be fetched, besides those that the graph fetches itself.
  std::vector<std::string> kept;
  // The operators, outside a match, that may go once nothing reads their results. Without it, none may.
  NodeTest removable;
};

// Applies the rules to every block until none applies, and notes in the report what happened. A rewrite costs
// time in proportion to the edges that it changes. Throws when the rules never settle.
void apply_rules(PassContext& context, std::span<const Rule> rules, const RewriteOptions& options = {});

// Removes the removable operators and the variables that nothing needs. A graph that fetches nothing and has
// no target is left alone, since any of its variables may be wanted.
void remove_dead_nodes(PassContext& context, const RewriteOptions& options);

}  // namespace sampan::core
