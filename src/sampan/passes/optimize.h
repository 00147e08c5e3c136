// The compiler's passes, in their order.
#pragma once

#include <functional>

#include "sampan/ir/graph.h"

namespace sampan {

// Runs a graph that has no inputs, and gives its outputs.
using Evaluator = std::function<std::vector<Tensor>(const Graph&)>;

struct Pass {
  std::string_view name;
  std::function<void(Graph&)> run;
};

std::vector<Pass> optimization_passes(const Evaluator& evaluate);

// Rewrites `graph`, and the bodies in it, to compute the same outputs faster. Rounding may change.
void optimize(Graph& graph, const Evaluator& evaluate);

}  // namespace sampan
