#include "sampan/passes/rules.h"

namespace sampan::rules {
namespace {

struct Editor {
  Graph& graph;

  std::vector<Value> sorted() const { return graph.sorted(); }
  static bool is_erased(Value value) { return Graph::is_erased(value); }
  void begin_rewrite(Value value) const { graph.set_origin(value.origin()); }
  void replace(Value value, Value replacement) const { graph.replace(value, replacement); }
};

}  // namespace

Pattern call(Function function, std::vector<Pattern> operands) {
  const auto test = [function](Value value) {
    return value.as<Map>() != nullptr && value.as<Map>()->function == function;
  };
  return Pattern(test, std::move(operands), function == Function::kAdd || function == Function::kMultiply);
}

Pattern scalar(Capture capture) {
  return Pattern([](Value value) { return scalar_value(value).has_value(); }).as(capture);
}

double number(const Match& match, Capture capture) { return scalar_value(match[capture]).value_or(0); }

void apply(Graph& graph, const Rules& rules) {
  Editor editor{graph};
  pattern::apply_rules<Value>(editor, rules);
  graph.erase_unused();
}

}  // namespace sampan::rules
