// Operators on tensor arrays, which hold the Python lists of exported programs. An array that nothing has
// written is empty.
#include "sampan/ops/tensor_arrays.h"

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/primitives/array.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

Value array_in(const Lowering& op, std::string_view slot) { return op.scope().read(op.variable(slot)); }

Value index_of(const Lowering& op, std::string_view attribute) {
  const Shape indices = op.sizes(attribute);
  if (indices.size() != 1)
    invalid("an array has one axis, but '{}' has {} elements", attribute, indices.size());
  return value_of(op.graph(), indices[0], DType::kInt64);
}

// Arrays change in place, so what is read from one depends on when.
OpSchema& define(OpRegistry& ops, std::string_view type) { return ops.define(type).keeps_halves().impure(); }

}  // namespace

void lower_array_slice(Lowering& op) {
  const Value array = array_in(op, "Input");
  op.out("Out", op.scope().is_array(op.output("Out"))
                    ? emit(ArraySlice{}, {array, index_of(op, "starts"), index_of(op, "ends")})
                    : array_read(array, index_of(op, "starts")));
}

void define_tensor_arrays(OpRegistry& ops) {
  define(ops, "create_array")
      .out("Out")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .pir("create_array")
      .pir_dtype("dtype")
      .lower([](Lowering& op) { op.out("Out", op.scope().empty_array(op.output("Out"))); });

  // The array that it writes is its output.
  define(ops, "write_to_array")
      .in("X")
      .in("I")
      .usually(DType::kInt64)
      .in("Array", Arity::kOptional)
      .out("Out")
      .pir("array_write", {"Array", "X", "I"})
      .pir_in_place()
      .lower([](Lowering& op) {
        const Value array = op.has("Array") ? array_in(op, "Array") : op.scope().read(op.output("Out"));
        op.out("Out", emit(ArrayWrite{}, {array, op.in("I"), op.in("X")}));
      });
  define(ops, "read_from_array")
      .in("X")
      .in("I")
      .usually(DType::kInt64)
      .out("Out")
      .pir("array_read")
      .lower([](Lowering& op) { op.out("Out", array_read(array_in(op, "X"), op.in("I"))); });
  define(ops, "lod_array_length").in("X").out("Out").pir("array_length").lower([](Lowering& op) {
    op.out("Out", emit(ArrayLength{}, {array_in(op, "X")}));
  });
  define(ops, "tensor_array_to_tensor")
      .in("X")
      .out("Out")
      .out("OutIndex", Arity::kOptional)
      .attr("axis", 0)
      .attr("use_stack", false)
      .pir("array_to_tensor")
      .lower([](Lowering& op) {
        const std::vector<Value> joined =
            array_join(array_in(op, "X"), op.integer("axis"), op.flag("use_stack"));
        op.out("Out", joined[0]);
        op.out("OutIndex", joined[1]);
      });

  // The rest are PIR's. A ProgramDesc has `assign` and `slice` for them.
  define(ops, "assign_array").in("X").out("Out").pir("assign_array").lower([](Lowering& op) {
    op.out("Out", array_in(op, "X"));
  });
  const auto define_slice = [&](std::string_view type) -> OpSchema& {
    return define(ops, type)
        .in("Input")
        .out("Out")
        .attr("starts", Ints{})
        .or_tensor("StartsTensor")
        .or_tensor_list("StartsTensorList")
        .lower(lower_array_slice);
  };
  define_slice("slice_array_dense").pir("slice_array_dense", {"Input", "starts"});
  define_slice("slice_array")
      .attr("ends", Ints{})
      .or_tensor("EndsTensor")
      .or_tensor_list("EndsTensorList")
      .pir("slice_array", {"Input", "starts", "ends"});
  define(ops, "array_pop")
      .in("X")
      .out("Rest")
      .out("Out")
      .attr("index", -1)
      .pir("array_pop")
      .lower([](Lowering& op) {
        const Value array = array_in(op, "X");
        const Value index = index_of(op, "index");
        op.out("Out", array_read(array, index));
        op.out("Rest", emit(ArrayErase{}, {array, index}));
      });
}

}  // namespace sampan
