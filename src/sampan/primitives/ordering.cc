#include "sampan/primitives/ordering.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan {

Type ArgReduce::type(Graph& graph, Operands operands) const {
  require_arithmetic(operands[0].dtype());
  if (dtype != DType::kInt32 && dtype != DType::kInt64)
    invalid("positions are int32 or int64, but {} is asked for", name_of(dtype));
  Shape shape = operands[0].shape();
  graph.require(Relation::kAtLeast, shape.at(axis), 1,
                "an axis of size {0} has no largest or smallest element");
  shape[axis] = 1;
  return {dtype, shape};
}

std::string ArgReduce::describe() const { return text("{} {}", largest ? "max" : "min", axis); }

Type ArgSort::type(Graph& graph, Operands operands) const {
  require_arithmetic(operands[0].dtype());
  Shape shape = operands[0].shape();
  graph.require(Relation::kAtLeast, count, 0, "{0} elements are asked for");
  graph.require(Relation::kAtLeast, shape.at(axis), count, "the axis has {} elements, but {} are asked for");
  shape[axis] = count;
  return {DType::kInt64, shape};
}

std::string ArgSort::describe() const { return text("{} {}", descending ? "descending" : "ascending", axis); }

// The order of equal elements is whatever the standard library's algorithm leaves. Choosing the algorithm
// where Paddle does gives Paddle's order.
void arrange(std::span<SortItem> items, int64_t count, ArgSort::Method method) {
  using enum ArgSort::Method;
  constexpr int64_t kFewestPerKeptForHeap = 64;
  const auto precedes = [](const SortItem& a, const SortItem& b) { return a.key < b.key; };
  const auto first = items.begin();
  if (method == kSort) {
    std::sort(first, items.end(), precedes);
  } else if (method == kStableSort) {
    std::stable_sort(first, items.end(), precedes);
  } else if (count * kFewestPerKeptForHeap < std::ssize(items)) {
    std::partial_sort(first, first + count, items.end(), precedes);
  } else {
    std::nth_element(first, first + count - 1, items.end(), precedes);
    if (method == kTop) std::sort(first, first + count - 1, precedes);
  }
}

}  // namespace sampan
