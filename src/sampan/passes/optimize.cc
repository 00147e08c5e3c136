#include "sampan/passes/optimize.h"

#include "sampan/base/flags.h"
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
  const bool fuses = !flags().check_nan_inf.enabled();  // So that the check names the right operator.
  const auto fusion = [&](auto... sets) {
    return [fuses, apply = by_rules(sets...)](Graph& graph) {
      if (fuses) apply(graph);
    };
  };
  return {
      {"dead code", &Graph::erase_unused},
      {"constants", fold},
      {"layout", by_rules(rules::algebra, rules::convolutions_as_products, rules::layout)},
      {"constants", fold},
      {"free transposes", by_rules(rules::algebra, rules::free_transposes)},
      {"common subexpressions", merge_common_subexpressions},
      {"image views", by_rules(rules::algebra, rules::image_views)},
      {"transformers", fusion(rules::normalizations, rules::attention)},
      {"constants", fold},
      {"quantization", by_rules(rules::quantization)},
      {"slots", fusion(rules::slots)},
      {"layers", by_rules(rules::layers)},
      {"epilogues", fusion(rules::epilogues)},
      {"reductions", by_rules(rules::reductions)},
      {"formulas", [=](Graph& graph) { fuse_formulas(graph, fuses); }},
  };
}

void optimize(Graph& graph, const Evaluator& evaluate) {
  for (const Pass& pass : optimization_passes(evaluate)) pass.run(graph);
  for (const Value value : graph.sorted()) {
    for (Graph* body : value.primitive()->bodies()) optimize(*body, evaluate);
  }
}

}  // namespace sampan
