// Gathers the float32 maps that no layer took into formulas, so that each chain passes over memory once.
#include <algorithm>
#include <map>

#include "sampan/passes/rules.h"
#include "sampan/primitives/fused.h"

namespace sampan {
namespace {

bool is_float_map(Value value) {
  return value.as<Map>() != nullptr && value.operands().back().dtype() == DType::kFloat32;
}

// Inside the formula of `root`, a map that is broadcast to it would be computed many times over.
bool is_as_large(Value value, Value root) {
  return std::ranges::equal(value.shape(), root.shape(),
                            [](const Dim& a, const Dim& b) { return a != 1 || b == 1; });
}

// The maps that only `root` needs, itself included, operands first.
std::vector<Value> gather_members(Value root, const ValueMap<int>& position, bool across_operators) {
  struct Candidate {
    Value value;
    int uses_inside = 0;
  };
  std::map<int, Candidate, std::greater<>> frontier{{position[root], {root, root.use_count()}}};
  std::vector<Value> members;
  int registers = 1;
  // Latest first, so all of a candidate's users have been decided when its turn comes.
  while (!frontier.empty()) {
    const auto [value, uses_inside] = frontier.extract(frontier.begin()).mapped();
    if (!is_float_map(value) || uses_inside < value.use_count() || !is_as_large(value, root) ||
        (!across_operators && value.origin() != root.origin()) ||
        registers + std::ssize(value.operands()) > Formula::kMaxRegisters) {
      continue;
    }
    members.push_back(value);
    for (const Value operand : value.operands()) {
      Candidate& candidate = frontier.try_emplace(position[operand], Candidate{operand}).first->second;
      if (candidate.uses_inside++ == 0) ++registers;
    }
  }
  std::ranges::reverse(members);
  return members;
}

Value formula_of(const std::vector<Value>& members) {
  std::vector<Value> registers;
  for (const Value member : members) {
    for (const Value operand : member.operands()) {
      if (std::ranges::count(members, operand) + std::ranges::count(registers, operand) == 0)
        registers.push_back(operand);
    }
  }
  std::vector<Value> operands = registers;
  for (Value& operand : operands) operand = cast(operand, DType::kFloat32);  // A condition from outside.

  Formula formula;
  for (const Value member : members) {
    Formula::Instruction& instruction =
        formula.instructions.emplace_back(Formula::Instruction{member.as<Map>()->function});
    std::ranges::transform(member.operands(), instruction.arguments.begin(), [&](Value operand) {
      return static_cast<int>(std::ranges::find(registers, operand) - registers.begin());
    });
    registers.push_back(member);
  }
  return emit(std::move(formula), std::move(operands));
}

}  // namespace

void fuse_formulas(Graph& graph, bool across_operators) {
  std::vector<Value> order = graph.sorted();
  ValueMap<int> position(graph);
  for (int index = 0; index < std::ssize(order); ++index) position[order[index]] = index;
  std::ranges::reverse(order);
  for (const Value root : order) {
    if (Graph::is_erased(root) || !is_float_map(root) || root.dtype() != DType::kFloat32) continue;
    graph.set_origin(root.origin());
    graph.replace(root, formula_of(gather_members(root, position, across_operators)));
  }
}

}  // namespace sampan
