#include "sampan/graph/rewriter_edit.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/graph/pass_checkpoint.h"
#include "sampan/program/edit.h"

namespace sampan::core {
namespace {

std::vector<Node*> list_of(const Edges& edges) { return {edges.begin(), edges.end()}; }

bool has(std::span<Node* const> nodes, const Node* node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

void remove_node(Node& node) {
  Node* const removed = &node;
  node.graph().safe_remove_nodes({&removed, 1});
}

bool is_changed_by(const Node& op, const Node& output) {
  return holds_value(output) && !passes_through(desc_of(op), variable_name(output));
}

}  // namespace

OpDesc& Collector::editable(const Node& op) {
  if (checkpoint_ != nullptr) checkpoint_->save_desc(op);
  return desc_of(op);
}

void Collector::move_readers(Node& from, Node& to) {
  for (Node* reader : list_of(from.outputs())) {
    if (reader->op()) rename_input(editable(*reader), variable_name(from), variable_name(to));
    unlink(from, *reader);
    link(to, *reader);
  }
}

void Collector::remove_op(Node& op) {
  uses_.remove(op);
  for (Node* output : op.outputs()) {
    suspect(*output);
    if (!holds_value(*output) || is_changed_by(op, *output)) continue;
    for (Node* input : op.inputs()) {
      if (variable_name(*input) == variable_name(*output)) move_readers(*output, *input);
    }
  }
  for (Node* input : op.inputs()) suspect(*input);
  remove_node(op);
}

bool Collector::is_dead(const Node& op) const {
  const auto is_needed = [&](const Node* output) {
    return is_changed_by(op, *output) && (!output->outputs().empty() || !uses_.why_needed(*output).empty());
  };
  return op.op() && removable_ && std::ranges::none_of(op.outputs(), is_needed) && removable_(op);
}

int64_t Collector::collect() {
  int64_t removed = 0;
  while (!suspects_.empty()) {
    Node& variable = *suspects_.back();
    suspects_.pop_back();
    if (!variable.in_graph()) continue;
    Node* writer = variable.inputs().front();
    const bool is_read = !variable.outputs().empty();
    if (variable.is_ctrl_var()) {
      if (writer == nullptr || !is_read) remove_node(variable);
    } else if (is_read) {
      continue;
    } else if (writer == nullptr) {
      if (!holds_value(variable) || !(uses_.is_shared(variable) || uses_.is_fetched(variable)))
        remove_node(variable);
    } else if (is_dead(*writer)) {
      remove_op(*writer);
      ++removed;
    }
  }
  return removed;
}

Edit::Edit(const Rewrite& rewrite, std::vector<Replacement> replacements)
    : rewrite_(rewrite),
      uses_(rewrite.uses()),
      replacements_(std::move(replacements)),
      rank_(uses_.rank(rewrite.root())),
      dying_(rewrite.matched_ops()) {
  const Node& root = rewrite.root();
  for (Node* node : rewrite.added()) {
    for (Node* input : node->is_op() ? list_of(node->inputs()) : std::vector<Node*>()) {
      if (!rewrite.is_added(*input)) read_.push_back(input);
    }
    if (node->is_var() && node->inputs().empty() && rewrite.value_of(*node) == nullptr)
      invalid("nothing writes the new {}", describe(*node));
  }

  std::vector<Node*> used = read_;
  for (const auto& [output, variable] : replacements_) {
    rewrite.require_variable(output);
    rewrite.require_variable(variable);
    if (output->inputs().front() != &root) invalid("{} is not an output of the root", describe(*output));
    if (std::ranges::count(replacements_, output, &Replacement::output) > 1)
      invalid("{} is replaced twice", describe(*output));
    used.push_back(variable);
  }
  while (!used.empty()) {
    Node* variable = used.back();
    used.pop_back();
    Node* writer = variable->inputs().front();
    if (writer == &root) invalid("the replacement uses {}, which it is to replace", describe(*variable));
    if (std::erase(dying_, writer) > 0)
      std::ranges::copy_if(writer->inputs(), std::back_inserter(used),
                           [](Node* input) { return holds_value(*input); });
  }
}

bool Edit::keeps_name(const Replacement& replacement) const {
  const auto& [output, variable] = replacement;
  const Node* writer = variable->inputs().front();
  if (writer == nullptr || std::ranges::count(replacements_, variable, &Replacement::variable) > 1)
    return false;
  if (rewrite_.is_added(*writer)) return true;
  // An earlier operator can write a fetched variable in place of its own, if nothing else writes either.
  return uses_.is_fetched(*output) && !uses_.is_shared(*output) &&
         !(output->var() && output->var()->persistable) && uses_.write_count(*output) == 1 &&
         uses_.write_count(*variable) == 1 && uses_.why_needed(*variable).empty() && writer->op() &&
         writer->op()->type != "feed";
}

std::string Edit::objection_to_dropping(const Node& writer, const Node& variable) const {
  if (!is_changed_by(writer, variable)) return {};
  bool is_written_again = false;
  for (const Replacement& replacement : replacements_) {
    if (replacement.output == &variable) return {};
    is_written_again |=
        variable_name(*replacement.output) == variable_name(variable) && keeps_name(replacement);
  }
  for (const Node* reader : variable.outputs()) {
    if (!has(dying_, reader))
      return text("'{}' is also read by {}", variable_name(variable), describe(*reader));
  }
  const std::string_view why = uses_.why_needed(variable);
  if (why.empty() || (is_written_again && !uses_.is_shared(variable))) return {};
  return text("'{}' {}", variable_name(variable), why);
}

std::string Edit::objection_to_reading(const Node& variable, int rank) const {
  if (rewrite_.is_added(variable) || (rank == rank_ && rewrite_.root().inputs().contains(variable)))
    return {};
  const std::string& name = variable_name(variable);
  if (uses_.written_at(variable) > rank_) return text("'{}' is only written later", name);
  if (uses_.is_written_within(variable)) return text("'{}' is written in another block", name);
  const Node* overwriter = uses_.overwriter(variable, rank, dying_);
  return overwriter != nullptr ? text("'{}' is overwritten by {}", name, describe(*overwriter)) : "";
}

std::string Edit::objection_to(const Replacement& replacement) const {
  const auto& [output, variable] = replacement;
  const std::string& name = variable_name(*output);
  if (keeps_name(replacement)) {
    const Node* writer = variable->inputs().front();
    const auto reads_old_value = [&](const Node* later) {
      return later->is_op() && later->id() > writer->id() &&
             std::ranges::any_of(later->inputs(), [&](Node* input) { return variable_name(*input) == name; });
    };
    if (!rewrite_.is_added(*writer)) return objection_to_reading(*variable, rank_);
    return std::ranges::any_of(rewrite_.added(), reads_old_value)
               ? text("'{}' would be read after it is overwritten", name)
               : "";
  }
  if (name == variable_name(*variable)) return objection_to_reading(*variable, rank_);

  if (const std::string_view why = uses_.why_needed(*output); !why.empty()) return text("'{}' {}", name, why);
  if (uses_.write_count(*output) > 1) return text("'{}' is written more than once", name);
  if (output->outputs().empty() && !uses_.has_goals())
    return text("nothing reads '{}' and the program fetches nothing, so it may be an output", name);
  int last_read = rank_;
  for (const Node* reader : output->outputs()) last_read = std::max(last_read, uses_.rank(*reader));
  return objection_to_reading(*variable, last_read);
}

std::string Edit::objection() const {
  std::string first;
  const auto object = [&](std::string reason) {
    if (first.empty()) first = std::move(reason);
  };
  for (const Node* op : dying_) {
    for (const Node* output : op->outputs()) object(objection_to_dropping(*op, *output));
  }
  for (const Node* variable : read_) object(objection_to_reading(*variable, rank_));
  for (const Replacement& replacement : replacements_) object(objection_to(replacement));
  for (const Node* node : rewrite_.added()) {
    if (!node->graph().is_main() && node->is_var() && node->inputs().empty())
      object("only the operators of block 0 can be given new weights");
  }
  return first;
}

void Edit::apply(Uses& uses, Collector& collector) const {
  std::vector<bool> kept_names(replacements_.size());
  for (size_t i = 0; i < replacements_.size(); ++i) kept_names[i] = keeps_name(replacements_[i]);
  for (Node* op : dying_) collector.remove_op(*op);
  for (Node* node : rewrite_.added()) {
    if (node->is_op()) {
      uses.add(*node, rank_);
    } else {
      collector.suspect(*node);
    }
  }

  for (size_t i = 0; i < replacements_.size(); ++i) {
    const auto& [output, variable] = replacements_[i];
    if (!kept_names[i]) {
      collector.move_readers(*output, *variable);
      continue;
    }
    Node& writer = *variable->inputs().front();
    uses.remove(writer);
    rename_output(collector.editable(writer), variable_name(*variable), variable_name(*output));
    collector.move_readers(*variable, *output);
    remove_node(*variable);
    link(writer, *output);
    uses.add(writer, uses.rank(writer));
  }
  collector.collect();
}

}  // namespace sampan::core
