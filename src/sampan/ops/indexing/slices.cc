// Operators that read or write a region given by bounds: x[a:b:c] and x[a:b:c] = v.
#include <algorithm>
#include <limits>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/indexing/sizes.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/ops/tensor_arrays.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

// The integers of an attribute, one for each sliced axis. Those that come as tensors are measured only when
// asked for, since each measurement stops the run.
class Bounds {
 public:
  // `slot` and `slot` + "List" are the inputs that may replace the attribute.
  Bounds(const Lowering& op, std::string_view name, const std::string& slot, size_t count) {
    const std::string list = slot + "List";
    if (op.scope().typing() == nullptr && op.has(slot) != op.has(list))
      tensors_ = op.has(slot) ? parts_of(op.in(slot)) : op.ins(list);
    const auto holds_indices = [](Value x) {
      return x.dtype() == DType::kInt32 || x.dtype() == DType::kInt64;
    };
    if (tensors_.size() == count && std::ranges::all_of(tensors_, holds_indices)) {
      for (Value& tensor : tensors_) tensor = reshape(tensor, {1});
      return;
    }
    tensors_.clear();
    sizes_ = op.sizes(name);
    if (sizes_.size() != count)
      invalid("there are {} axes, but '{}' has {} elements", count, name, sizes_.size());
  }

  Dim operator[](size_t i) const { return tensors_.empty() ? sizes_[i] : measure(tensors_[i])[0]; }
  // Null where the integer is known without measuring.
  Value tensor(size_t i) const {
    return tensors_.empty() || known_sizes(tensors_[i]) ? Value() : tensors_[i];
  }

 private:
  static std::vector<Value> parts_of(Value x) {
    return x.as<Concat>() != nullptr && x.rank() == 1 ? x.operands() : std::vector{x};
  }

  std::vector<Value> tensors_;
  Shape sizes_;
};

// Python's rule: a bound is an index, clipped to the axis. A slice that runs `backward` may end at -1.
Dim slice_bound(const Dim& bound, const Dim& size, const Dim& backward) {
  constexpr int64_t kEnd = std::numeric_limits<int32_t>::max();  // How exporters write "no bound".
  const Dim low = 0 - backward;
  const Dim high = size - backward;
  if (const std::optional<int64_t> number = bound.constant()) {
    if (*number >= kEnd || *number <= -kEnd) return *number > 0 ? high : low;
    return *number < 0 ? max(size + bound, low) : min(bound, high);
  }
  return min(max(from_start(is_measured(bound) ? clipped(bound, -1 - size, size) : bound, size), low), high);
}

// In a ProgramDesc, a backward slice that ends at -1 has no bound.
Stretch stretch_between(Graph& graph, const Dim& size, const Dim& begin, const Dim& end, const Dim& step) {
  const Dim stride = max(step, 0 - step);
  graph.require(Relation::kAtLeast, stride, 1, "a step is {0}");
  const Dim backward = is_negative(step);
  const Dim start = slice_bound(begin, size, backward);
  Dim stop = slice_bound(end, size, backward);
  if (backward != 0) {
    const Dim near = clipped(end, -2, 0) + 1;
    stop = stop - backward * (1 - near * near) * (stop + 1);
  }
  return {start, ceil_div(max((stop - start) * (1 - backward * 2), 0), max(stride, 1)), step};
}

std::vector<bool> marked_axes(const Lowering& op, std::string_view name, int rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : op.integers(name)) marked[checked_axis(axis, rank)] = true;
  return marked;
}

// Without `steps`, all are 1.
Region region_of(const Lowering& op, Value x, const std::vector<bool>& dropped,
                 const Bounds* steps = nullptr) {
  const Ints axes = op.integers("axes");
  const Bounds begins(op, "starts", "StartsTensor", axes.size());
  const Bounds ends(op, "ends", "EndsTensor", axes.size());
  Region region = corner(x.shape());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = checked_axis(axes[i], x.rank());
    // x[i] is exported as the range from i to i + 1, even when that is from -1 to 0.
    if (dropped[axis] && begins.tensor(i)) {
      region[axis] = {.count = 1, .index = begins.tensor(i)};
    } else if (dropped[axis] && (ends[i] - begins[i] == 1 || is_measured(begins[i]))) {
      region[axis] = {from_start(begins[i], x.size(axis)), 1};
    } else {
      region[axis] =
          stretch_between(op.graph(), x.size(axis), begins[i], ends[i], steps != nullptr ? (*steps)[i] : 1);
    }
  }
  return region;
}

void read_slice(Lowering& op, const Bounds* steps) {
  const Value x = op.in("Input");
  const std::vector<bool> dropped = marked_axes(op, "decrease_axis", x.rank());
  op.out_scalar_as_declared("Out",
                            without_marked_axes(read_region(x, region_of(op, x, dropped, steps)), dropped));
}

void lower_slice(Lowering& op) {
  if (op.scope().is_array(op.variable("Input"))) return lower_array_slice(op);
  read_slice(op, nullptr);
}

void lower_strided_slice(Lowering& op) {
  const Bounds steps(op, "strides", "StridesTensor", op.integers("axes").size());
  read_slice(op, &steps);
}

void lower_set_value(Lowering& op) {
  const Value x = op.in("Input");
  const std::vector<bool> dropped = marked_axes(op, "decrease_axes", x.rank());
  const Bounds steps(op, "steps", "StepsTensor", op.integers("axes").size());
  const Region region = region_of(op, x, dropped, &steps);

  // The shape that x[...] has in Python, to which the value broadcasts.
  const Ints added = op.integers("none_axes");
  Shape seen;
  for (int axis = 0; axis <= x.rank(); ++axis) {
    const auto is_here = [&](int64_t place) { return std::clamp<int64_t>(place, 0, x.rank()) == axis; };
    seen.insert(seen.end(), std::ranges::count_if(added, is_here), 1);
    if (axis < x.rank() && !dropped[axis]) seen.push_back(region[axis].count);
  }
  if (std::ssize(seen) > kMaxRank) invalid("the indexed part would have rank {}", seen.size());

  const Value value = op.has("ValueTensor") ? cast(op.in("ValueTensor"), x.dtype())
                                            : listed_values(op, x.dtype(), op.integers("shape"));
  op.out("Out", write_region(x, region, reshape(assignable(value, seen), shape_of(region))));
}

// A size of -1 reaches to the end.
void crop(Lowering& op, Shape shape) {
  const Value x = op.in("X");
  Shape offsets = op.sizes("offsets");
  if (offsets.empty()) offsets.assign(x.rank(), 0);
  if (shape.empty()) shape = x.shape();
  if (std::ssize(shape) != x.rank() || std::ssize(offsets) != x.rank())
    invalid("the input has rank {}, but there are {} sizes and {} offsets", x.rank(), shape.size(),
            offsets.size());
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] = unless_negative(shape[axis], x.size(axis) - offsets[axis]);
  op.out("Out", slice(x, std::move(offsets), std::move(shape)));
}

void lower_flip(Lowering& op, std::string_view name) {
  const Value x = op.in("X");
  Region region = corner(x.shape());
  for (const int64_t given : op.integers(name)) {
    const int axis = checked_axis(given, std::max(x.rank(), 1));
    if (axis < x.rank()) region[axis] = {x.size(axis) - 1, x.size(axis), -1};
  }
  op.out("Out", read_region(x, region));
}

// Without axes, the elements roll as one vector.
void lower_roll(Lowering& op) {
  const Shape shifts = op.sizes("shifts");
  Ints axes = op.integers("axis");
  Value x = axes.empty() ? flattened(op.in("X")) : op.in("X");
  if (axes.empty()) axes = {0};
  if (axes.size() != shifts.size()) invalid("there are {} axes, but {} shifts", axes.size(), shifts.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = checked_axis(axes[i], x.rank());
    const Dim size = x.size(axis);
    const Dim moved = shifts[i] - floor_div(shifts[i], max(size, 1)) * max(size, 1);
    x = concat({slice_axis(x, axis, size - moved, moved), slice_axis(x, axis, 0, size - moved)}, axis);
  }
  op.out("Out", reshape(x, op.in("X").shape()));
}

void unstack(Lowering& op, std::string_view slot) {
  const Value x = op.in("X");
  const int axis = op.axis("axis", x.rank());
  op.graph().require(Relation::kEqual, x.size(axis), op.out_count(slot),
                     "the axis has size {}, but there are {} outputs");
  std::vector<Value> parts(op.out_count(slot));
  for (int64_t i = 0; i < std::ssize(parts); ++i) parts[i] = without_axis(slice_axis(x, axis, i, 1), axis);
  op.outs(slot, parts);
}

// The same columns of each input.
std::vector<Value> chosen_columns(const Lowering& op) {
  std::vector<Value> parts = op.ins("X");
  for (Value& part : parts) {
    require_rank(part, 2, "each input");
    const Dim start = from_start(op.integer("start_index"), part.size(1));
    part = slice_axis(part, 1, start, unless_negative(op.integer("length"), part.size(1) - start));
  }
  return parts;
}

void lower_partial_sum(Lowering& op) {
  Value sum;
  for (const Value part : chosen_columns(op)) sum = sum ? sum + part : part;
  op.out("Out", sum);
}

}  // namespace

void define_slices(OpRegistry& ops) {
  ops.define("slice")
      .in("Input")
      .out("Out")
      .required("axes", AttrType::kInts)
      .attr("starts", Ints{})
      .or_tensor("StartsTensor")
      .or_tensor_list("StartsTensorList")
      .attr("ends", Ints{})
      .or_tensor("EndsTensor")
      .or_tensor_list("EndsTensorList")
      .attr("infer_flags", Ints{})
      .attr("decrease_axis", Ints{})
      .pir("slice", {"Input", "starts", "ends"})
      .pir_type("axes", AttrType::kLongs)
      .pir_type("infer_flags", AttrType::kLongs)
      .pir_type("decrease_axis", AttrType::kLongs)
      .lower(lower_slice);

  ops.define("strided_slice")
      .in("Input")
      .out("Out")
      .required("axes", AttrType::kInts)
      .attr("starts", Ints{})
      .or_tensor_list("StartsTensorList")
      .or_tensor("StartsTensor")
      .attr("ends", Ints{})
      .or_tensor_list("EndsTensorList")
      .or_tensor("EndsTensor")
      .attr("strides", Ints{})
      .or_tensor_list("StridesTensorList")
      .or_tensor("StridesTensor")
      .attr("infer_flags", Ints{})
      .attr("decrease_axis", Ints{})
      .pir("strided_slice", {"Input", "starts", "ends", "strides"})
      .pir_lacks({"infer_flags", "decrease_axis"})
      .lower(lower_strided_slice);

  with_old_value_lists(ops.define("set_value")
                           .in("Input")
                           .out("Out")
                           .attr("axes", AttrType::kLongs, Ints{})
                           .attr("starts", AttrType::kLongs, Ints{})
                           .or_tensor_list("StartsTensorList")
                           .or_operand("StartsTensor")
                           .attr("ends", AttrType::kLongs, Ints{})
                           .or_tensor_list("EndsTensorList")
                           .or_operand("EndsTensor")
                           .attr("steps", AttrType::kLongs, Ints{})
                           .or_tensor_list("StepsTensorList")
                           .or_operand("StepsTensor")
                           .attr("decrease_axes", AttrType::kLongs, Ints{})
                           .attr("none_axes", AttrType::kLongs, Ints{})
                           .attr("shape", AttrType::kLongs, Ints{})
                           .attr("values", AttrType::kScalars, Ints{})
                           .or_tensor("ValueTensor")
                           .pir("set_value", {"Input", "starts", "ends", "steps"})
                           .pir("set_value_with_tensor", {"Input", "ValueTensor", "starts", "ends", "steps"})
                           .pir_lacks({"shape", "values"}))
      .lower(lower_set_value);

  ops.define("crop")
      .in("X")
      .in("Y", Arity::kOptional)
      .out("Out")
      .attr("offsets", Ints{})
      .or_tensor("Offsets")
      .attr("shape", Ints{})
      .lower([](Lowering& op) { crop(op, op.has("Y") ? op.in("Y").shape() : op.sizes("shape")); });

  ops.define("crop_tensor")
      .in("X")
      .out("Out")
      .attr("offsets", Ints{})
      .or_tensor_list("OffsetsTensor")
      .or_tensor("Offsets")
      .attr("shape", Ints{})
      .or_tensor_list("ShapeTensor")
      .or_tensor("Shape")
      .pir("crop", {"X", "shape", "offsets"})
      .lower([](Lowering& op) { crop(op, op.sizes("shape")); });

  ops.define("flip")
      .in("X")
      .out("Out")
      .attr("axis", Ints{})
      .attr("dims", Ints{})
      .pir("flip")
      .pir_lacks({"dims"})
      .lower([](Lowering& op) { lower_flip(op, op.integers("axis").empty() ? "dims" : "axis"); });

  ops.define("reverse")
      .in("X")
      .out("Out")
      .required("axis", AttrType::kInts)
      .or_operand("AxisTensor")
      .or_operand("AxisTensorList", Arity::kList)
      .pir("reverse", {"X", "axis"})
      .lower([](Lowering& op) { lower_flip(op, "axis"); });

  ops.define("roll")
      .in("X")
      .out("Out")
      .attr("shifts", AttrType::kLongs, Ints{})
      .or_tensor("ShiftsTensor")
      .attr("axis", AttrType::kLongs, Ints{})
      .pir("roll", {"X", "shifts"})
      .lower(lower_roll);

  ops.define("unbind").in("X").out("Out", Arity::kList).attr("axis", 0).pir("unbind").lower([](Lowering& op) {
    unstack(op, "Out");
  });
  ops.define("unstack")
      .in("X")
      .out("Y", Arity::kList)
      .attr("axis", 0)
      .attr("num", 0)
      .pir("unstack")
      .lower([](Lowering& op) { unstack(op, "Y"); });

  const auto define_partial = [&](std::string_view type) -> OpSchema& {
    return ops.define(type)
        .in("X", Arity::kList)
        .out("Out")
        .attr("start_index", 0)
        .attr("length", -1)
        .pir(type);
  };
  define_partial("partial_sum").lower(lower_partial_sum);
  define_partial("partial_concat").lower([](Lowering& op) { op.out("Out", concat(chosen_columns(op), 1)); });
}

}  // namespace sampan
