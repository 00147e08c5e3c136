// Common subexpression elimination.
#include <algorithm>
#include <unordered_map>

#include "sampan/passes/rules.h"

namespace sampan {
namespace {

// Equal for equal nodes. The first bytes of a constant are enough to tell most apart.
size_t hash_of(Value value) {
  std::string_view identity = value.primitive()->name();
  if (const auto* constant = value.as<Constant>()) {
    identity = {constant->tensor.as<char>(),
                static_cast<size_t>(std::min<int64_t>(constant->tensor.bytes(), 64))};
  }
  size_t hash = std::hash<std::string_view>()(identity);
  for (const Value operand : value.operands()) hash = hash * 1000003 + operand.id();
  return hash;
}

}  // namespace

void merge_common_subexpressions(Graph& graph) {
  std::unordered_map<size_t, std::vector<Value>> seen;
  for (const Value value : graph.sorted()) {
    if (value.primitive()->varies()) continue;
    std::vector<Value>& candidates = seen[hash_of(value)];
    const auto twin = std::ranges::find_if(candidates, [&](Value other) {
      return other.operands() == value.operands() && other.primitive()->equals(*value.primitive());
    });
    if (twin == candidates.end()) {
      candidates.push_back(value);
    } else {
      graph.replace(value, *twin);
    }
  }
}

}  // namespace sampan
