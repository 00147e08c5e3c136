#include "sampan/graph/rewriter_pattern.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan::core {
namespace {

using Matcher = pattern::Pattern<Node*>;

// Matching recurses on the pattern, and may try each commuting operator both ways.
constexpr size_t kLargestPattern = 256;

}  // namespace

Pattern var(std::string name) { return {Pattern::Kind::kVariable, std::move(name)}; }
Pattern weight(std::string name) { return {Pattern::Kind::kWeight, std::move(name)}; }

Pattern op(std::vector<std::string> types) {
  Pattern pattern(Pattern::Kind::kOperator, "");
  pattern.types_ = std::move(types);
  return pattern;
}

Pattern Pattern::operator_copy(std::string_view member) const {
  if (kind_ != Kind::kOperator)
    invalid("only an operator can have {}, but '{}' is a variable", member, name_);
  return *this;
}

Pattern Pattern::in(const std::string& slot, std::vector<Pattern> variables) const {
  Pattern copy = operator_copy("inputs");
  for (size_t i = 0; i < variables.size(); ++i) {
    copy.size_ += variables[i].size_;
    copy.operands_.push_back({slot, i, variables.size()});
    copy.operand_patterns_.push_back(std::move(variables[i]));
  }
  if (copy.size_ > kLargestPattern) invalid("a pattern may have {} nodes at most", kLargestPattern);
  return copy;
}

Pattern Pattern::in(const std::string& slot, Pattern variable) const {
  return in(slot, std::vector{std::move(variable)});
}

Pattern Pattern::with_other_inputs() const {
  Pattern copy = operator_copy("inputs");
  copy.other_inputs_ = true;
  return copy;
}

Pattern Pattern::commutes() const {
  if (operands_.size() < 2) invalid("two inputs are needed to commute, but there are {}", operands_.size());
  Pattern copy = *this;
  copy.commutes_ = true;
  return copy;
}

Pattern Pattern::output(std::string slot) const {
  Pattern copy = operator_copy("outputs");
  copy.output_ = std::move(slot);
  return copy;
}

Pattern Pattern::where(NodeTest test) const {
  Pattern copy = *this;
  copy.tests_.push_back(std::move(test));
  return copy;
}

Pattern Pattern::named(std::string name) const {
  Pattern copy = *this;
  copy.name_ = std::move(name);
  return copy;
}

bool Pattern::accepts(const Node& node) const {
  if (kind_ == Kind::kOperator) {
    const OpDesc* desc = node.op().get();
    if (desc == nullptr) return false;
    if (!types_.empty() && std::ranges::find(types_, desc->type) == types_.end()) return false;
    const auto fits = [&](const Operand& each) { return desc->input(each.slot).size() == each.count; };
    const auto overlooked = [&](const Slot& slot) {
      return is_filled(slot) && std::ranges::find(operands_, slot.name, &Operand::slot) == operands_.end();
    };
    if (!std::ranges::all_of(operands_, fits)) return false;
    const bool is_strict = !operands_.empty() && !other_inputs_;
    if (is_strict && (std::ranges::any_of(desc->inputs, overlooked) || has_variable_attribute(*desc)))
      return false;
  }
  return std::ranges::all_of(tests_, [&](const NodeTest& test) { return test(node); });
}

pattern::Capture Pattern::capture(Captures& captures) const {
  const bool is_op = kind_ == Kind::kOperator;
  auto found =
      name_.empty() ? captures.end() : std::ranges::find(captures, name_, &CompiledPattern::Capture::name);
  if (found == captures.end()) found = captures.insert(captures.end(), {name_, is_op});
  if (found->is_op != is_op) invalid("'{}' names both an operator and a variable of the pattern", name_);
  if (captures.size() > pattern::kMaxCaptures<Node*>)
    invalid("a pattern may have {} operators and variables at most", pattern::kMaxCaptures<Node*>);
  return {static_cast<int>(found - captures.begin())};
}

Matcher Pattern::as_operator(const NodeTest& is_weight, Captures& captures) const {
  std::vector<Matcher::Step> steps;
  std::vector<Matcher> operands;
  for (size_t i = 0; i < operands_.size(); ++i) {
    steps.emplace_back(
        [&operand = operands_[i]](Node* node) { return input_of(*node, operand.slot, operand.index); });
    operands.push_back(operand_patterns_[i].as_variable(is_weight, captures));
  }
  return Matcher([this](Node* node) { return accepts(*node); }, std::move(steps), std::move(operands),
                 commutes_)
      .as(capture(captures));
}

Matcher Pattern::as_variable(const NodeTest& is_weight, Captures& captures) const {
  if (kind_ != Kind::kOperator) {
    return Matcher([this, is_weight](Node* node) {
             return (kind_ != Kind::kWeight || is_weight(*node)) && accepts(*node);
           })
        .as(capture(captures));
  }
  const Matcher::Step to_writer = [this](Node* variable) -> Node* {
    Node* writer = variable->inputs().front();
    if (writer == nullptr || !writer->op()) return nullptr;
    const bool wanted = output_.empty()
                            ? result_of(*writer) == variable
                            : std::ranges::count(writer->op()->output(output_), variable_name(*variable)) > 0;
    return wanted ? writer : nullptr;
  };
  return {nullptr, {to_writer}, {as_operator(is_weight, captures)}};
}

CompiledPattern Pattern::compile(const NodeTest& is_weight) const {
  if (kind_ != Kind::kOperator) invalid("a pattern must end in an operator, but '{}' is a variable", name_);
  Captures captures;
  Matcher matcher = as_operator(is_weight, captures);
  return {std::move(matcher), std::move(captures)};
}

}  // namespace sampan::core
