#include "sampan/primitives/call.h"

#include "sampan/base/error.h"

namespace sampan {

Type Measure::type(Graph& /*graph*/, Operands operands) const {
  SAMPAN_ASSERT(is_integer(operands[0].dtype()) && product(operands[0].shape()) == std::ssize(finds));
  return operands[0].type();
}

std::vector<Value> call(Call function, std::vector<Value> operands) {
  return results_of(emit(std::move(function), std::move(operands)));
}

Shape measure(Value integers) {
  if (std::optional<Shape> known = known_sizes(integers)) return *std::move(known);
  for (const Value user : integers.users()) {
    if (const auto* earlier = user.as<Measure>()) return earlier->finds;
  }
  Shape symbols(product(integers.shape()).offset());
  for (Dim& symbol : symbols) symbol = integers.graph().add_signed_symbol();
  if (!symbols.empty()) emit(Measure{symbols}, {integers});
  return symbols;
}

}  // namespace sampan
