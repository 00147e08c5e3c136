#include "sampan/primitives/call.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/primitives/movement.h"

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
  // Part by part, so that the known sizes in a list stay known.
  const auto* joined = integers.as<Concat>();
  if ((integers.as<Reshape>() != nullptr || (joined != nullptr && joined->axis == 0)) &&
      std::ranges::all_of(integers.operands(),
                          [](Value part) { return constant_sizes(part.shape()).has_value(); })) {
    Shape sizes;
    for (const Value part : integers.operands()) std::ranges::copy(measure(part), std::back_inserter(sizes));
    return sizes;
  }
  for (const Value user : integers.users()) {
    if (const auto* earlier = user.as<Measure>()) return earlier->finds;
  }
  Shape symbols(product(integers.shape()).offset());
  for (Dim& symbol : symbols) symbol = integers.graph().add_signed_symbol();
  if (!symbols.empty()) emit(Measure{symbols}, {integers});
  return symbols;
}

}  // namespace sampan
