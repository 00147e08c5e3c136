#include "sampan/passes/optimize.h"

namespace sampan {

void optimize(Graph& graph, const Evaluator& /*evaluate*/) { graph.erase_unused(); }

}  // namespace sampan
