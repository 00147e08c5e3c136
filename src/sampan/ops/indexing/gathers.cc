// Operators that read at the positions that a tensor holds.
#include "sampan/base/error.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/ops/sparse.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

constexpr bool kWraps = true;

// Paddle 1.x has no vectors of indices, but columns.
Value without_last_axis(Value column) { return without_axis(column, checked_axis(-1, column.rank())); }

// A matrix of indices is a column.
void select_slices(Lowering& op, std::string_view axis, bool keeps_axis) {
  const Value x = op.in("X");
  Value indices = op.in("Index");
  if (indices.rank() > 1) indices = without_last_axis(indices);
  if (indices.rank() > 1)
    invalid("the indices must be a vector, but they have rank {}", op.in("Index").rank());
  op.out("Out", take(x, keeps_axis ? at_least_vector(indices) : indices, op.axis(axis, x.rank()), kWraps));
}

void lower_gather_nd(Lowering& op) {
  const Value points = at_least_vector(op.in("Index"));
  const int64_t axes = op.pinned(points.size(-1), "the number of coordinates");
  if (axes == 1 && op.in("X").rank() > 0) {
    op.out_scalar_as_declared("Out", take(op.in("X"), without_last_axis(points), 0, kWraps));
  } else {
    const FlatView view(op.in("X"), points, axes);
    op.out_scalar_as_declared("Out", take(view.data, view.positions, 0));
  }
}

// The result has the shape of the indices, which may be smaller than the data.
Value take_along_axis(Value x, Value indices, int axis) {
  require_rank(indices, x.rank(), "the indices");
  Shape reached = indices.shape();
  reached[axis] = x.size(axis);
  return emit(Gather{axis, kWraps}, {read_region(x, corner(reached)), unexpanded(indices, axis)});
}

void lower_index_sample(Lowering& op) {
  const Value x = op.in("X");
  const Value indices = op.in("Index");
  require_rank(x, 2, "the input");
  require_rank(indices, 2, "the indices");
  op.graph().require(Relation::kEqual, x.size(0), indices.size(0),
                     "the input has {} rows, but the indices have {}");
  op.out("Out", gather(x, indices, 1));
}

void lower_masked_select(Lowering& op) {
  const std::vector<Value> both = broadcast_together({op.in("X"), op.in("Mask")});
  op.out("Y", take(flattened(both[0]), flattened(nonzero(flattened(both[1]))), 0));
}

// Row i comes from the input that Ids[i] names.
void lower_multiplex(Lowering& op) {
  std::vector<Value> candidates = op.ins("X");
  for (Value& candidate : candidates) candidate = with_axis(at_least_vector(candidate), 0);
  const Value all = concat(std::move(candidates), 0);
  const Value ids = along_axis(op.in("Ids"), 1, all.rank());
  op.out("Out", without_axis(gather(slice_axis(all, 1, 0, ids.size(1)), ids, 0), 0));
}

// Follows each beam back from the last step.
std::vector<Tensor> trace_beams(const CallArgs& args) {
  const Tensor& parents = args.inputs[0];
  const int64_t beams = parents.shape()[2];
  const int64_t per_step = parents.shape()[1] * beams;
  Tensor followed(DType::kInt64, parents.shape());
  auto* const chosen = followed.as<int64_t>();
  for (int64_t i = parents.count() - 1; i >= 0; --i) {
    const int64_t later = i + per_step;
    chosen[i] = later >= parents.count()
                    ? i % beams
                    : checked_index(parents.as<int64_t>()[later - i % beams + chosen[later]], beams, false);
  }
  return {followed};
}

void lower_gather_tree(Lowering& op) {
  const Value ids = op.in("Ids");
  require_rank(ids, 3, "the ids");
  const Value parents = reshape(cast(op.in("Parents"), DType::kInt64), ids.shape());
  op.out("Out", gather(ids, call({"gather_tree", {parents.type()}, {}, trace_beams}, {parents})[0], 2));
}

// The row `padding_idx` reads as zeros, and with `forgives` so does one that a sparse table lacks.
void look_up(Lowering& op, Value ids, bool forgives = false) {
  const int64_t padding = op.integer("padding_idx");
  if (const Value rows = sparse_rows(op, ids, forgives, padding)) return op.out("Out", rows);
  const Value table = op.in("W");
  require_rank(table, 2, "the table");
  if (ids.dtype() != DType::kInt32) ids = cast(ids, DType::kInt64);
  const Value rows = take(table, ids, 0);
  op.out("Out", padding == -1
                    ? rows
                    : select(equal(with_axis(ids, ids.rank()), static_cast<double>(padding)), 0, rows));
}

// `ids` has a last axis of size 1, which becomes the classes.
void one_hot(Lowering& op, Value ids) {
  const Shape depth = op.sizes("depth");
  if (depth.size() != 1) invalid("'depth' must be one number, but it has {}", depth.size());
  const DType dtype = op.dtype("dtype");
  const int axis = checked_axis(-1, ids.rank());
  op.graph().require(Relation::kEqual, ids.size(axis), 1, "the last axis has size {}, not {}");
  if (op.flag("allow_out_of_range"))
    return op.out("Out", cast(equal(cast(ids, DType::kInt64), iota(op.graph(), depth[0])), dtype));
  Shape shape = ids.shape();
  shape[axis] = depth[0];
  const Value zeros = broadcast_to(value_of(op.graph(), 0, dtype), std::move(shape));
  const Value ones = broadcast_to(value_of(op.graph(), 1, dtype), ids.shape());
  op.out("Out", scatter(zeros, ids, ones, axis, Scatter::Combine::kReplace));
}

void lower_shard_index(Lowering& op) {
  const int64_t count = op.integer("index_num");
  const int64_t shards = op.integer("nshards");
  const int64_t shard = op.integer("shard_id");
  if (count < 1 || shard < 0 || shard >= shards)
    invalid("there is no shard {} of {} for {} indices", shard, shards, count);
  const Value x = op.in("X");
  const Value checked = flat_index(with_axis(x, x.rank()), {count});
  const int64_t per_shard = (count - 1) / shards + 1;
  const auto size = static_cast<double>(per_shard);
  const Value is_ours = equal(map(Function::kFloorDivide, {checked, size}), static_cast<double>(shard));
  op.out("Out", cast(select(is_ours, map(Function::kRemainder, {checked, size}), op.real("ignore_value")),
                     x.dtype()));
}

OpSchema& define_lookup(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("Ids")
      .usually(DType::kInt64)
      .in("W")
      .out("Out")
      .attr("padding_idx", AttrType::kLong, int64_t{-1})
      .attr("is_sparse", false);
}

OpSchema& define_one_hot(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("X")
      .usually(DType::kInt64)
      .out("Out")
      .attr("depth", -1)
      .or_tensor("depth_tensor")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .attr("allow_out_of_range", false);
}

}  // namespace

void define_gathers(OpRegistry& ops) {
  const auto define_indexed = [&](std::string_view type) -> OpSchema& {
    return ops.define(type).in("X").in("Index").usually(DType::kInt64).out("Out");
  };
  define_indexed("gather")
      .attr("axis", 0)
      .or_tensor("Axis")
      .pir("gather", {"X", "Index", "axis"})
      .lower([](Lowering& op) { select_slices(op, "axis", false); });
  define_indexed("index_select")
      .attr("dim", 0)
      .pir("index_select")
      .pir_attr("axis", "dim")
      .lower([](Lowering& op) { select_slices(op, "dim", true); });
  define_indexed("gather_nd").pir("gather_nd").lower(lower_gather_nd);
  define_indexed("index_sample").pir("index_sample").lower(lower_index_sample);

  ops.define("take_along_axis")
      .in("Input")
      .in("Index")
      .usually(DType::kInt64)
      .out("Result")
      .required("Axis", AttrType::kInt)
      .pir("take_along_axis")
      .pir_attr("axis", "Axis")
      .lower([](Lowering& op) {
        const Value x = op.in("Input");
        op.out("Result", take_along_axis(x, op.in("Index"), op.axis("Axis", x.rank())));
      });

  ops.define("masked_select")
      .in("X")
      .in("Mask")
      .usually(DType::kBool)
      .out("Y")
      .pir("masked_select")
      .lower(lower_masked_select);
  ops.define("multiplex")
      .in("X", Arity::kList)
      .in("Ids")
      .usually(DType::kInt32)
      .out("Out")
      .pir("multiplex")
      .lower(lower_multiplex);
  ops.define("gather_tree")
      .in("Ids")
      .usually(DType::kInt64)
      .in("Parents")
      .usually(DType::kInt64)
      .out("Out")
      .pir("gather_tree")
      .lower(lower_gather_tree);

  define_lookup(ops, "lookup_table").attr("is_test", false).lower([](Lowering& op) {
    look_up(op, without_last_axis(op.in("Ids")), op.flag("is_test"));
  });
  define_lookup(ops, "lookup_table_v2")
      .pir("embedding")
      .pir_attr("sparse", "is_sparse")
      .lower([](Lowering& op) { look_up(op, op.in("Ids")); });

  define_one_hot(ops, "one_hot").lower([](Lowering& op) { one_hot(op, op.in("X")); });
  define_one_hot(ops, "one_hot_v2")
      .pir("one_hot", {"X", "depth"})
      .pir_lacks({"dtype", "allow_out_of_range"})
      .lower([](Lowering& op) { one_hot(op, with_axis(op.in("X"), op.in("X").rank())); });

  ops.define("shard_index")
      .in("X")
      .usually(DType::kInt64)
      .out("Out")
      .required("index_num", AttrType::kInt)
      .required("nshards", AttrType::kInt)
      .required("shard_id", AttrType::kInt)
      .attr("ignore_value", -1)
      .pir("shard_index")
      .lower(lower_shard_index);
}

}  // namespace sampan
