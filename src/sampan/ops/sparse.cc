#include "sampan/ops/sparse.h"

#include "sampan/ops/block_scope.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/sparse.h"
#include "sampan/program/sparse_table.h"

namespace sampan {

Value sparse_rows(const Lowering& op, Value ids, bool forgives, int64_t padding) {
  const Tensor* index = find_table_index(op.scope().weights(), std::string(op.variable("W")));
  if (index == nullptr) return {};
  require_rank(op.in("W"), 2, "the table");
  return emit(SparseLookup{forgives, padding},
              {op.in("W"), op.graph().add(Constant{*index}), cast(ids, DType::kInt64)});
}

}  // namespace sampan
