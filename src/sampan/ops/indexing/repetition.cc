// Operators that repeat a tensor, or its elements.
#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/indexing/sizes.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

// `x` with as many axes as `sizes` has, and the other way round; each gets 1s in front.
Value aligned_with(Value x, Shape& sizes) {
  if (std::ssize(sizes) > kMaxRank)
    invalid("the result would have rank {}, and the most is {}", sizes.size(), kMaxRank);
  sizes.insert(sizes.begin(), std::max<int64_t>(x.rank() - std::ssize(sizes), 0), 1);
  return with_rank(x, static_cast<int>(sizes.size()));
}

// The copies lie along a new axis in front of each, which is then merged with it.
Value tile(Value x, Shape times) {
  x = aligned_with(x, times);
  Shape once;
  Shape repeated;
  Shape merged;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (times[axis] != 1 && x.size(axis) != 1) {
      once.emplace_back(1);
      repeated.push_back(times[axis]);
    }
    once.push_back(x.size(axis));
    repeated.push_back(x.size(axis) == 1 ? times[axis] : x.size(axis));
    merged.push_back(times[axis] * x.size(axis));
  }
  return reshape(broadcast_to(reshape(x, std::move(once)), std::move(repeated)), std::move(merged));
}

// A size of -1 keeps the input's.
Value expand(Value x, Shape shape) {
  const int64_t added = std::ssize(shape) - x.rank();
  for (int axis = 0; axis < x.rank() && added >= 0; ++axis) {
    Dim& size = shape[added + axis];
    size = unless_negative(size, x.size(axis));
    if (x.size(axis).constant() > 1)
      size = x.graph().unify(x.size(axis), size, "a size of {} does not broadcast to {}");
  }
  return expanded(x, std::move(shape));
}

void lower_first_expand(Lowering& op) {
  const Shape times = op.sizes("expand_times");
  require_rank(op.in("X"), static_cast<int>(times.size()), "to match 'expand_times', the input");
  op.out("Out", tile(op.in("X"), times));
}

void lower_first_expand_as(Lowering& op) {
  const Value x = op.in("X");
  Shape times = op.in("target_tensor").shape();
  require_rank(op.in("target_tensor"), x.rank(), "the target");
  for (int axis = 0; axis < x.rank(); ++axis) {
    op.graph().require(Relation::kMultipleOf, times[axis], max(x.size(axis), 1),
                       "the target has size {}, which is not a multiple of {}");
    times[axis] = floor_div(times[axis], max(x.size(axis), 1));
  }
  op.out("Out", reshape(tile(x, times), op.in("target_tensor").shape()));
}

void lower_meshgrid(Lowering& op) {
  std::vector<Value> grids = op.ins("X");
  const int rank = static_cast<int>(grids.size());
  if (rank > kMaxRank) invalid("there are {} inputs, and the most is {}", rank, kMaxRank);
  for (int axis = 0; axis < rank; ++axis) {
    require_rank(at_least_vector(grids[axis]), 1, "each input");
    grids[axis] = along_axis(grids[axis], axis, rank);
  }
  op.outs("Out", broadcast_together(std::move(grids)));
}

// Each position, as often as the vector says there.
std::vector<Tensor> repeat_positions(const CallArgs& args) {
  const std::span<const int64_t> repeats(args.inputs[0].as<int64_t>(), args.inputs[0].count());
  int64_t total = 0;
  for (const int64_t times : repeats) {
    if (times < 0 || __builtin_add_overflow(total, times, &total))
      invalid("a slice cannot be repeated {} times", times);
  }
  Tensor positions(DType::kInt64, {total});
  auto* next = positions.as<int64_t>();
  for (int64_t i = 0; i < std::ssize(repeats); ++i) next = std::fill_n(next, repeats[i], i);
  return {positions};
}

void lower_repeat_interleave(Lowering& op) {
  const Value x = op.in("X");
  const int axis = op.axis("dim", x.rank());
  Value result;
  if (op.has("RepeatsTensor")) {
    const Value repeats = expanded(cast(op.in("RepeatsTensor"), DType::kInt64), {x.size(axis)});
    const Dim total = op.graph().add_symbol();
    result =
        take(x, call({"repeat", {{DType::kInt64, {total}}}, {total}, repeat_positions}, {repeats})[0], axis);
  } else {
    Shape repeated = x.shape();
    repeated.insert(repeated.begin() + axis + 1, op.integer("Repeats"));
    Shape merged = x.shape();
    merged[axis] = merged[axis] * op.integer("Repeats");
    result = reshape(broadcast_to(with_axis(x, axis + 1), std::move(repeated)), std::move(merged));
  }
  if (const int64_t size = op.integer("output_size"); size > 0)
    op.graph().require(Relation::kEqual, result.size(axis), size,
                       "there are {} slices, but 'output_size' is {}");
  op.out("Out", result);
}

}  // namespace

void define_repetition(OpRegistry& ops) {
  ops.define("expand")
      .in("X")
      .out("Out")
      .attr("expand_times", Ints{})
      .or_tensor("ExpandTimes")
      .or_tensor_list("expand_times_tensor")
      .lower(lower_first_expand);

  ops.define("tile")
      .in("X")
      .out("Out")
      .attr("repeat_times", Ints{})
      .or_tensor("RepeatTimes")
      .or_tensor_list("repeat_times_tensor")
      .pir("tile", {"X", "repeat_times"})
      .lower([](Lowering& op) { op.out("Out", tile(op.in("X"), op.sizes("repeat_times"))); });

  ops.define("expand_v2")
      .in("X")
      .out("Out")
      .attr("shape", Ints{})
      .or_tensor("Shape")
      .or_tensor_list("expand_shapes_tensor")
      .pir("expand", {"X", "shape"})
      .lower([](Lowering& op) { op.out("Out", expand(op.in("X"), op.sizes("shape"))); });

  ops.define("expand_as").in("X").in("target_tensor").out("Out").lower(lower_first_expand_as);

  ops.define("expand_as_v2")
      .in("X")
      .in("Y", Arity::kOptional)
      .out("Out")
      .attr("target_shape", Ints{})
      .pir("expand_as")
      .pir_type("target_shape", AttrType::kLongs)
      .lower([](Lowering& op) {
        op.out("Out", expand(op.in("X"), op.has("Y") ? op.in("Y").shape() : op.sizes("target_shape")));
      });

  ops.define("broadcast_tensors")
      .in("X", Arity::kList)
      .out("Out", Arity::kList)
      .pir("broadcast_tensors")
      .lower([](Lowering& op) { op.outs("Out", broadcast_together(op.ins("X"))); });

  ops.define("meshgrid").in("X", Arity::kList).out("Out", Arity::kList).pir("meshgrid").lower(lower_meshgrid);

  ops.define("repeat_interleave")
      .in("X")
      .out("Out")
      .attr("Repeats", 0)
      .or_tensor("RepeatsTensor")
      .attr("dim", 0)
      .attr("output_size", AttrType::kLong, int64_t{-1})
      .pir("repeat_interleave")
      .pir_attr("repeats", "Repeats")
      .pir_attr("axis", "dim")
      .pir("repeat_interleave_with_tensor_index", {"X", "RepeatsTensor"})
      .pir_attr("axis", "dim")
      .pir_lacks({"Repeats"})
      .lower(lower_repeat_interleave);
}

}  // namespace sampan
