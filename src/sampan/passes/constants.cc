// Constant folding. All that can be folded is run as one small graph.
#include <algorithm>

#include "sampan/passes/rules.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// A result that is much larger than its operands is cheaper to make on each run than to keep.
bool worth_keeping(Value value) {
  if (value.as<Result>() != nullptr) return true;  // Its tuple has been judged.
  const auto is_fixed = [](const Type& type) { return !type.is_array && constant_sizes(type.shape); };
  if (!is_fixed(value.type()) || !std::ranges::all_of(value.type().elements, is_fixed)) return false;
  if (const auto* slice = value.as<Slice>(); slice != nullptr && !constant_sizes(slice->starts)) return false;
  if (const auto* pad = value.as<Pad>(); pad != nullptr && !constant_sizes(pad->starts)) return false;
  constexpr int64_t kSmall = 4096;
  Dim operand_elements = 0;
  for (const Value operand : value.operands()) operand_elements = operand_elements + product(operand.shape());
  const std::optional<int64_t> elements = product(value.shape()).constant();
  return elements <= std::max(kSmall, 2 * operand_elements.offset());
}

}  // namespace

void fold_constants(Graph& graph, const Evaluator& evaluate) {
  // A reshaped weight shares its elements with the original, which running it would copy.
  rules::apply(graph, {{"reshape_constant", rules::is<Reshape>({rules::is<Constant>()}),
                        [](const rules::Match& m) -> rules::Outcome {
                          const std::optional<Ints> shape = constant_sizes(m.root.shape());
                          if (!shape) return rules::Declined{"the shape is symbolic"};
                          return m.root.graph().add(
                              Constant{m.root.operand(0).as<Constant>()->tensor.reshaped(*shape)});
                        }}});

  Graph constants;
  ValueMap<Value> copy(graph);
  const std::vector<Value> order = graph.sorted();
  for (const Value value : order) {
    const bool computable = !value.operands().empty() && !value.primitive()->varies() &&
                            std::ranges::all_of(value.operands(), [&](Value operand) {
                              return static_cast<bool>(copy[operand]);
                            });
    if (value.as<Constant>() == nullptr && !(computable && worth_keeping(value))) continue;
    std::vector<Value> operands;
    for (const Value operand : value.operands()) operands.push_back(copy[operand]);
    constants.set_origin(value.origin());
    copy[value] = constants.add_primitive(value.primitive(), std::move(operands));
  }

  std::vector<Value> folded;
  for (const Value value : order) {
    const auto inside =
        std::ranges::count_if(value.users(), [&](Value user) { return static_cast<bool>(copy[user]); });
    if (!copy[value] || value.operands().empty() || inside == value.use_count()) continue;
    folded.push_back(value);
    constants.add_output(copy[value]);
  }
  if (folded.empty()) return;
  constants.erase_unused();
  fuse_formulas(constants, true);  // Quantising a weight takes half a dozen maps.
  const std::vector<Tensor> tensors = evaluate(constants);
  for (size_t i = 0; i < folded.size(); ++i) graph.replace(folded[i], graph.add(Constant{tensors[i]}));
}

}  // namespace sampan
