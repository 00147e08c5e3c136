#include "sampan/primitives/differentiate.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/loop.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// The reshape guards sizes that are equal without being seen to be, which a sum would broadcast.
void accumulate(Value& total, Value term, Value like) {
  if (!term) return;
  term = reshape(term, like.shape());
  total = total ? total + term : term;
}

void propagate(const Backward& backward, const ValueMap<char>& active, ValueMap<Backward>& backwards) {
  const Value value = backward.result;
  if (const auto* result = value.as<Result>()) {
    std::vector<Value>& elements = backwards[value.operand(0)].element_gradients;
    elements.resize(value.operand(0).type().elements.size());
    accumulate(elements[result->index], backward.gradient, value);
    return;
  }
  for (int index = 0; index < std::ssize(value.operands()); ++index) {
    const Value operand = value.operand(index);
    if (active[operand] != 0) {
      accumulate(backwards[operand].gradient, value.primitive()->gradient(backward, index), operand);
    }
  }
}

}  // namespace

std::vector<Value> differentiate(Operands outputs, Operands output_gradients, Operands inputs) {
  if (inputs.empty()) return {};
  Graph& graph = inputs[0].graph();
  std::vector<Value> order = graph.sorted(outputs);

  // Active values are those that can carry a gradient to one of the inputs.
  ValueMap<char> active(graph);
  for (const Value input : inputs) active[input] = 1;
  for (const Value value : order) {
    const bool continuous =
        is_floating(value.dtype()) || is_complex(value.dtype()) || !value.type().elements.empty();
    if (continuous && std::ranges::any_of(value.operands(), [&](Value x) { return active[x] != 0; }))
      active[value] = 1;
  }

  ValueMap<Backward> backwards(graph);
  for (size_t i = 0; i < outputs.size(); ++i)
    accumulate(backwards[outputs[i]].gradient, output_gradients[i], outputs[i]);
  std::ranges::reverse(order);
  for (const Value value : order) {
    Backward& backward = backwards[value];
    if (active[value] == 0 || (!backward.gradient && backward.element_gradients.empty())) continue;
    backward.result = value;
    graph.set_origin(value.origin());
    try {
      propagate(backward, active, backwards);
    } catch (const Error& error) {
      throw value.origin() ? error.within(value.origin()->label) : error;
    }
  }

  std::vector<Value> gradients;
  for (const Value input : inputs) {
    const Value gradient = backwards[input].gradient;
    gradients.push_back(gradient ? gradient : full_like(input, 0));
  }
  return gradients;
}

}  // namespace sampan
