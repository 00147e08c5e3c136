#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ir/graph.h"

namespace sampan {
namespace {

// A rewrite may reach the same size by another expression, so only constants can be seen to differ.
bool may_be_equal(const Type& a, const Type& b) {
  return a.dtype == b.dtype && std::ranges::equal(a.elements, b.elements, may_be_equal) &&
         std::ranges::equal(a.shape, b.shape, [](const Dim& x, const Dim& y) {
           return !x.constant() || !y.constant() || x == y;
         });
}

}  // namespace

void verify(Graph& graph) {
  const std::vector<Value> order = graph.sorted();
  ValueMap<int> uses(graph, -1);  // -1 until the value is defined
  for (const Value value : order) {
    SAMPAN_ASSERT(!Graph::is_erased(value) && &value.graph() == &graph);
    for (const Value operand : value.operands()) {
      SAMPAN_ASSERT(uses[operand] >= 0);  // Else there is a cycle.
      ++uses[operand];
    }
    uses[value] = 0;
    graph.set_origin(value.origin());
    SAMPAN_ASSERT(may_be_equal(value.primitive()->type(graph, value.operands()), value.type()));
  }
  for (const Value output : graph.outputs()) ++uses[output];
  for (const Value value : order) SAMPAN_ASSERT(uses[value] == value.use_count());
}

}  // namespace sampan
