#include "sampan/primitives/array.h"

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"

namespace sampan {
namespace {

// The array comes first, and then `indices` indices.
void check_operands(Graph& graph, Operands operands, int indices) {
  if (!operands[0].type().is_array) invalid("a tensor array is needed, but a tensor came");
  for (const Value index : operands.subspan(1, indices)) {
    if (!is_integer(index.dtype()) || index.type().is_array)
      invalid("the index must be an integer, but it is {}", to_string(index.type()));
    graph.require(Relation::kEqual, product(index.shape()), 1, "the index has {} elements, not {}");
  }
}

Shape new_symbols(Graph& graph, int count) {
  Shape symbols(count);
  for (Dim& symbol : symbols) symbol = graph.add_symbol();
  return symbols;
}

}  // namespace

Type array_of(DType dtype, int rank) { return {.dtype = dtype, .shape = Shape(rank, -1), .is_array = true}; }

// The element decides, since an array that is still empty has only a guess for its type.
Type ArrayWrite::type(Graph& graph, Operands operands) const {
  check_operands(graph, operands, 1);
  if (operands[2].type().is_array) invalid("a tensor array cannot hold another");
  return array_of(operands[2].dtype(), operands[2].rank());
}

Type ArrayRead::type(Graph& graph, Operands operands) const {
  check_operands(graph, operands, 1);
  return {operands[0].dtype(), finds};
}

Type ArraySlice::type(Graph& graph, Operands operands) const {
  check_operands(graph, operands, 2);
  return operands[0].type();
}

Type ArrayErase::type(Graph& graph, Operands operands) const {
  check_operands(graph, operands, 1);
  return operands[0].type();
}

Type ArrayLength::type(Graph& graph, Operands operands) const {
  check_operands(graph, operands, 0);
  return {DType::kInt64, {1}};
}

Type ArrayJoin::type(Graph& graph, Operands operands) const {
  check_operands(graph, operands, 0);
  return {.elements = {{operands[0].dtype(), Shape(finds.begin(), finds.end() - 1)},
                       {DType::kInt32, {finds.back()}}}};
}

Value array_read(Value array, Value index) {
  return emit(ArrayRead{new_symbols(array.graph(), array.rank())}, {array, index});
}

std::vector<Value> array_join(Value array, int64_t axis, bool stacks) {
  const int rank = array.rank() + (stacks ? 1 : 0);
  return results_of(
      emit(ArrayJoin{checked_axis(axis, rank), stacks, new_symbols(array.graph(), rank + 1)}, {array}));
}

}  // namespace sampan
