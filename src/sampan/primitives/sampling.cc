#include "sampan/primitives/sampling.h"

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"

namespace sampan {

Type Sample::type(Graph& graph, Operands operands) const {
  const Value source = operands[0];
  const Value points = operands[1];
  SAMPAN_ASSERT((source.rank() == 4 || source.rank() == 5) && points.rank() == 4);
  require_floating(source);
  graph.require(Relation::kMultipleOf, source.size(-1), groups, "{} channels do not divide into {} groups");
  graph.require(Relation::kEqual, points.size(3), Dim(groups) * taps * (source.rank() - 2),
                "each position has {} coordinates, but needs {}");
  const Dim batch = graph.unify(source.size(0), points.size(0), "the batch sizes {} and {} differ");
  if (operands.size() > 2) {
    const Shape wanted{batch, points.size(1), points.size(2), Dim(groups) * taps};
    for (int axis = 0; axis < 4; ++axis)
      graph.require(Relation::kEqual, operands[2].size(axis), wanted[axis],
                    "the mask has a size of {}, not {}");
  }
  return {common_dtype(operands), {batch, points.size(1), points.size(2), source.size(-1) * taps}};
}

}  // namespace sampan
