#include "sampan/base/error.h"
#include "sampan/ir/graph.h"

namespace sampan {

std::string to_string(const Type& type) {
  if (type.elements.empty())
    return text("{}{}{}", type.is_array ? "array of " : "", name_of(type.dtype), to_string(type.shape));
  return "(" + join(type.elements, ", ", [](const Type& element) { return to_string(element); }) + ")";
}

std::string to_string(const Graph& graph) {
  ValueMap<int> number(graph);
  const auto names = [&](Operands values) {
    return join(values, ", ", [&](Value value) { return text("%{}", number[value]); });
  };
  std::string lines;
  int count = 0;
  for (const Value value : graph.sorted()) {
    number[value] = count++;
    const Primitive& primitive = *value.primitive();
    const std::string attributes = primitive.describe();
    lines += text("%{} = {}{}({}) : {}\n", number[value], primitive.name(),
                  attributes.empty() ? "" : "<" + attributes + ">", names(value.operands()),
                  to_string(value.type()));
    for (const Graph* body : primitive.bodies()) lines += "{\n" + to_string(*body) + "}\n";
  }
  return lines + "return " + names(graph.outputs()) + "\n";
}

}  // namespace sampan
