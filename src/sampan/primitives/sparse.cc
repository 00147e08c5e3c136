#include "sampan/primitives/sparse.h"

#include "sampan/base/error.h"

namespace sampan {

int64_t SparseLookup::find(std::span<const int64_t> index, int64_t rows, int64_t id) const {
  if (id == padding && padding != -1) return -1;
  if (id < 0) invalid("an id must not be negative, but one is {}", id);
  // Ids come in no order, so a search that branched on them would be mispredicted at every other step.
  size_t first = 0;
  for (size_t count = index.size() / 2; count > 1; count -= count / 2)
    first += count / 2 * static_cast<size_t>(index[2 * (first + count / 2)] <= id);
  if (!index.empty() && index[2 * first] == id) {
    const int64_t row = index[2 * first + 1];
    if (row >= 0 && row < rows) return row;
  }
  if (!forgives) invalid("the sparse table has no row for the id {}", id);
  return -1;
}

Type SparseLookup::type(Graph& /*graph*/, Operands operands) const {
  Shape shape = operands[2].shape();
  shape.push_back(operands[0].size(1));
  return {operands[0].dtype(), std::move(shape)};
}

Type PooledSlots::type(Graph& graph, Operands operands) const {
  const Dim offsets = operands[2].size(0);
  Dim width = 0;
  for (const Slot& slot : slots) {
    graph.unify(offsets - 1, operands[2].size(0) - 1, "one slot has {} sequences, and another {}");
    width = width + operands[0].size(1);
    operands = operands.subspan(slot.operand_count());
  }
  return {DType::kFloat32, {offsets - 1, width}};
}

}  // namespace sampan
