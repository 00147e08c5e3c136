// Click models have hundreds of slots, each a lookup that is pooled, and put the results side by side. As
// steps of their own they cost more to plan and to call than to compute.
#include <utility>

#include "sampan/passes/rules.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/movement.h"
#include "sampan/primitives/sparse.h"

namespace sampan::rules {
namespace {

class SlotRun {
 public:
  // Takes `pooled` in, if it is a sum over the rows that some ids pick, which nothing else reads.
  bool add(Value pooled) {
    const auto* pool = pooled.as<SequencePool>();
    if (pool == nullptr || pool->kind == SequencePool::Kind::kMax || pooled.use_count() > 1) return false;
    Value rows = pooled.operand(0);
    while (rows.as<Reshape>() != nullptr && rows.use_count() == 1) rows = rows.operand(0);
    const auto* sparse = rows.as<SparseLookup>();
    if (rows.use_count() > 1 || (sparse == nullptr && !picks_rows(rows))) return false;
    const Value table = rows.operand(0);
    const Value ids = rows.operands().back();
    if (table.dtype() != DType::kFloat32 || ids.dtype() != DType::kInt64 || table.size(1) != pooled.size(1))
      return false;

    fused_.slots.push_back({*pool, sparse != nullptr ? std::optional(*sparse) : std::nullopt,
                            rows.origin() ? rows.origin()->label : ""});
    operands_.insert(operands_.end(), {table, ids, pooled.operand(1)});
    if (sparse != nullptr) operands_.push_back(rows.operand(1));
    return true;
  }

  void flush_into(std::vector<Value>& parts) {
    if (!operands_.empty()) parts.push_back(emit(std::exchange(fused_, {}), std::exchange(operands_, {})));
  }

 private:
  static bool picks_rows(Value rows) {
    const auto* gather = rows.as<Gather>();
    return gather != nullptr && *gather == Gather{0} && rows.rank() == 2 && rows.operand(1).size(1) == 1;
  }

  PooledSlots fused_;
  std::vector<Value> operands_;
};

Outcome fuse_slots(const Match& m) {
  if (m.root.as<Concat>()->axis != 1) return Declined{"the parts are not side by side"};
  std::vector<Value> parts;
  SlotRun run;
  for (const Value part : m.root.operands()) {
    if (run.add(part)) continue;
    run.flush_into(parts);
    parts.push_back(part);
  }
  run.flush_into(parts);
  if (parts == m.root.operands()) return Declined{"no part is a pooled lookup"};
  return concat(std::move(parts), 1);
}

}  // namespace

Rules slots() { return {{"fuse_slots", is<Concat>(), fuse_slots}}; }

}  // namespace sampan::rules
