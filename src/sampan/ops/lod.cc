#include "sampan/ops/lod.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan {

std::vector<Value> add_lod_inputs(Graph& graph, int levels) {
  constexpr int kMostLevels = 64;  // Real programs have two at most.
  if (levels > kMostLevels) invalid("a LoD has {} levels, and the most is {}", levels, kMostLevels);
  std::vector<Value> offsets(std::max(levels, 0));
  for (Value& level : offsets) level = graph.add_input({DType::kInt64, {graph.add_symbol()}});
  return offsets;
}

std::vector<Value> needed_lod(BlockScope& scope, std::string_view name) {
  std::vector<Value> levels = scope.lod(name);
  for (const Value offsets : levels) {
    scope.graph().require(Relation::kAtLeast, offsets.size(0), 1,
                          "the operator needs a LoD, but the feed that it comes from was given none");
  }
  return levels;
}

InputLods::InputLods(BlockScope& scope, const OpSchema& schema, const OpDesc& desc)
    : scope_(scope), desc_(desc) {
  for (const SlotSchema& slot : schema.inputs) {
    for (const std::string& name : desc.input(slot.name)) {
      if (!scope.has_value(name)) continue;
      const Value value = scope.read(name);
      std::vector<Value> levels = scope.lod(name);
      if (!levels.empty() && value.rank() > 0) sources_.push_back({name, value.size(0), std::move(levels)});
    }
  }
}

bool InputLods::keeps_rows(const Source& source, const Dim& rows) const {
  if (rows == source.rows) return true;
  if (rows.constant()) return false;
  // Every size of every feed is a symbol of its own, so equal counts are seldom the same expression: the sum
  // of two feeds has the broadcast of their rows. Paddle's type inference passes the level on regardless.
  return scope_.typing() != nullptr || scope_.graph().declared_value(rows - source.rows) == 0;
}

void InputLods::pass_on() const {
  if (sources_.empty()) return;
  for (const Slot& slot : desc_.outputs) {
    for (const std::string& name : slot.variables) {
      if (!scope_.has_value(name) || scope_.states_lod(name)) continue;
      const Value value = scope_.read(name);
      if (value.rank() == 0 || value.type().is_array) continue;
      const auto fits = [&](const Source& source) { return keeps_rows(source, value.size(0)); };
      // A variable that is updated in place keeps its own.
      auto source = std::ranges::find(sources_, name, &Source::name);
      if (source == sources_.end() || !fits(*source)) source = std::ranges::find_if(sources_, fits);
      if (source != sources_.end()) scope_.set_lod(name, source->levels);
    }
  }
}

}  // namespace sampan
