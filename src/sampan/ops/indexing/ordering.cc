// Operators that rank the elements along an axis, or search among sorted ones.
#include "sampan/primitives/ordering.h"

#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

using enum ArgSort::Method;

void arg_reduce(Lowering& op, bool largest) {
  const Value x = op.in("X");
  const DType dtype = op.integer("dtype") < 0 ? DType::kInt64 : op.dtype("dtype");
  if (op.flag("flatten") || x.rank() == 0) {
    const Value position = emit(ArgReduce{0, largest, dtype}, {flattened(x)});
    return op.out_scalar_as_declared("Out", reshape(position, Shape(op.flag("keepdims") ? x.rank() : 0, 1)));
  }
  const int axis = op.axis("axis", x.rank());
  const Value positions = emit(ArgReduce{axis, largest, dtype}, {x});
  op.out_scalar_as_declared("Out", op.flag("keepdims") ? positions : without_axis(positions, axis));
}

// Gives the elements of X at `positions`, and those. Where X is 0-D, so are they.
void out_ranked(Lowering& op, Value positions, int axis, bool keeps_axis = true) {
  const Value values = gather(at_least_vector(op.in("X")), positions, axis);
  const bool drops = !keeps_axis || op.in("X").rank() == 0;
  op.out_scalar_as_declared("Out", drops ? without_axis(values, axis) : values);
  if (op.wants("Indices"))
    op.out_scalar_as_declared("Indices", drops ? without_axis(positions, axis) : positions);
}

void top_k(Lowering& op, int64_t given_axis, bool largest, bool sorted) {
  const Value x = at_least_vector(op.in("X"));
  const int axis = checked_axis(given_axis, x.rank());
  const Shape count = op.sizes("k");
  if (count.size() != 1) invalid("'k' must be one number, but it has {}", count.size());
  out_ranked(op, emit(ArgSort{axis, count[0], largest, sorted ? kTop : kUnorderedTop}, {x}), axis);
}

void lower_argsort(Lowering& op) {
  const Value x = at_least_vector(op.in("X"));
  const int axis = op.axis("axis", x.rank());
  const ArgSort sort{axis, x.size(axis), op.flag("descending"), op.flag("stable") ? kStableSort : kSort};
  out_ranked(op, emit(sort, {x}), axis);
}

void lower_kthvalue(Lowering& op) {
  const Value x = at_least_vector(op.in("X"));
  const int axis = op.axis("axis", x.rank());
  const int64_t k = op.integer("k");
  if (k < 1) invalid("'k' must be at least 1, but it is {}", k);
  const Value smallest = emit(ArgSort{axis, k, false, kUnorderedTop}, {x});
  out_ranked(op, slice_axis(smallest, axis, k - 1, 1), axis, op.flag("keepdim"));
}

// Of two matrices with a row for each search. Paddle puts every value that is not finite at the end.
std::vector<Tensor> search_rows(bool right, const CallArgs& args) {
  const Tensor& sorted = args.inputs[0];
  const Tensor& values = args.inputs[1];
  const int64_t size = sorted.shape()[1];
  Tensor places(DType::kInt64, values.shape());
  visit_dtype(values.dtype(), [&]<class T>(T) {
    for (int64_t i = 0; i < values.count(); ++i) {
      const T* const row = sorted.as<T>() + i / values.shape()[1] * size;
      const T value = values.as<T>()[i];
      const auto goes_before = [&](T element) { return right ? !(value < element) : element < value; };
      places.as<int64_t>()[i] =
          std::isfinite(value) ? std::partition_point(row, row + size, goes_before) - row : size;
    }
  });
  return {places};
}

void lower_searchsorted(Lowering& op) {
  Value sorted = at_least_vector(op.in("SortedSequence"));
  Value values = op.in("Values");
  if (sorted.rank() > 1) require_rank(values, sorted.rank(), "the values");
  for (int axis = 0; axis + 1 < sorted.rank(); ++axis) {
    op.graph().require(Relation::kEqual, sorted.size(axis), values.size(axis),
                       "the sequences have size {} where the values have {}");
  }
  if (sorted.dtype() != values.dtype()) {
    const DType wide =
        is_floating(sorted.dtype()) || is_floating(values.dtype()) ? DType::kFloat64 : DType::kInt64;
    sorted = cast(sorted, wide);
    values = cast(values, wide);
  }
  const Dim rows = product(std::span(sorted.shape()).first(sorted.rank() - 1));
  values = reshape(values, {rows, sorted.rank() > 1 ? values.size(-1) : product(values.shape())});
  const Call search{
      "searchsorted", {{DType::kInt64, values.shape()}}, {}, std::bind_front(search_rows, op.flag("right"))};
  const Value places = call(search, {reshape(sorted, {rows, sorted.size(-1)}), values})[0];
  op.out("Out", cast(reshape(places, op.in("Values").shape()),
                     op.flag("out_int32") ? DType::kInt32 : DType::kInt64));
}

void define_arg_reduce(OpRegistry& ops, std::string_view type, std::string_view pir_name, bool largest) {
  ops.define(type)
      .in("X")
      .out("Out")
      .required("axis", AttrType::kLong)
      .or_operand("AxisTensor")
      .attr("keepdims", false)
      .attr("flatten", false)
      .attr("dtype", static_cast<int>(DType::kInt64))
      .pir(pir_name, {"X", "axis"})
      .pir_dtype("dtype")
      .lower([largest](Lowering& op) { arg_reduce(op, largest); });
}

}  // namespace

void define_ordering(OpRegistry& ops) {
  define_arg_reduce(ops, "arg_max", "argmax", true);
  define_arg_reduce(ops, "arg_min", "argmin", false);

  const auto define_ranking = [&](std::string_view type) -> OpSchema& {
    return ops.define(type).in("X").out("Out").out("Indices");
  };
  define_ranking("top_k").attr("k", 1).or_tensor("K").lower([](Lowering& op) { top_k(op, -1, true, true); });
  define_ranking("top_k_v2")
      .attr("k", 1)
      .or_tensor("K")
      .attr("axis", -1)
      .attr("largest", true)
      .attr("sorted", true)
      .pir("topk", {"X", "k"})
      .lower([](Lowering& op) { top_k(op, op.integer("axis"), op.flag("largest"), op.flag("sorted")); });
  define_ranking("argsort")
      .attr("axis", -1)
      .attr("descending", false)
      .attr("stable", false)
      .pir("argsort")
      .lower(lower_argsort);
  define_ranking("kthvalue")
      .attr("k", 1)
      .attr("axis", -1)
      .attr("keepdim", false)
      .pir("kthvalue")
      .pir_type("k", AttrType::kLong)
      .lower(lower_kthvalue);

  ops.define("searchsorted")
      .in("SortedSequence")
      .in("Values")
      .out("Out")
      .attr("out_int32", false)
      .attr("right", false)
      .pir("searchsorted")
      .lower(lower_searchsorted);
}

}  // namespace sampan
