#include "sampan/passes/optimize.h"

#include "sampan/passes/rules.h"

namespace sampan {

std::vector<Pass> optimization_passes(const Evaluator& evaluate) {
  const auto by_rules = [](auto... sets) {
    return [=](Graph& graph) {
      rules::Rules all;
      for (const rules::Rules& set : {sets()...}) all.insert(all.end(), set.begin(), set.end());
      rules::apply(graph, all);
    };
  };
  const auto fold = [evaluate](Graph& graph) { fold_constants(graph, evaluate); };
  return {
      {"dead code", &Graph::erase_unused},
      {"constants", fold},
      {"layout", by_rules(rules::algebra, rules::layout)},
      {"constants", fold},
      {"free transposes", by_rules(rules::algebra, rules::free_transposes)},
      {"common subexpressions", merge_common_subexpressions},
      {"layers", by_rules(rules::layers)},
      {"reductions", by_rules(rules::reductions)},
      {"formulas", fuse_formulas},
  };
}

void optimize(Graph& graph, const Evaluator& evaluate) {
  for (const Pass& pass : optimization_passes(evaluate)) pass.run(graph);
  for (const Value value : graph.sorted()) {
    if (Graph* body = value.primitive()->body()) optimize(*body, evaluate);
  }
}

}  // namespace sampan
