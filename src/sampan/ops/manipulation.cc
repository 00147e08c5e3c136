// Operators that reshape, reorder, join and cut tensors.
#include <algorithm>
#include <limits>

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/lowering.h"
#include "sampan/ops/tensor_arrays.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

// The size that makes `known` hold as many elements as `whole`. Sizes on both sides cancel first, which
// keeps the result simple, and defined for an empty batch.
Dim missing_size(Graph& graph, Shape whole, Shape known) {
  std::erase_if(known, [&](const Dim& size) {
    const auto twin = std::ranges::find(whole, size);
    if (twin == whole.end()) return false;
    whole.erase(twin);
    return true;
  });
  graph.require(Relation::kAtLeast, product(known), 1,
                "a size of -1 is undefined beside sizes whose product is {0}");
  graph.require(Relation::kMultipleOf, product(whole), product(known),
                "a size of -1 is left with {} elements, which is not a multiple of {}");
  return floor_div(product(whole), product(known));
}

// The position of the one -1 among `sizes`, or their end.
Shape::iterator find_unknown(Shape& sizes, std::string_view name) {
  if (std::ranges::count(sizes, Dim(-1)) > 1)
    invalid("'{}' is {}, but only one size may be -1", name, to_string(sizes));
  return std::ranges::find(sizes, Dim(-1));
}

void lower_reshape(Lowering& op) {
  const Value x = op.in("X");
  Shape shape = op.sizes("shape");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.size(checked_axis(axis, x.rank()));
  }
  if (const auto unknown = find_unknown(shape, "shape"); unknown != shape.end()) {
    Shape known = shape;
    known.erase(known.begin() + (unknown - shape.begin()));
    *unknown = missing_size(op.graph(), x.shape(), std::move(known));
  }
  op.out("Out", reshape(x, std::move(shape)));
}

Value without_axes(Value x, const std::vector<bool>& dropped) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (dropped[axis]) {
      x.graph().require(Relation::kEqual, x.size(axis), 1, "an axis to be removed has size {}, not {}");
    } else {
      shape.push_back(x.size(axis));
    }
  }
  return reshape(x, std::move(shape));
}

// Paddle keeps an axis whose size is not 1, so the rank can depend on the feeds. Ours cannot: the
// declared sizes decide, and an unknown size is taken to be 1 if its axis is named.
void lower_squeeze(Lowering& op) {
  const Value x = op.in("X");
  const Ints axes = op.integers("axes");
  std::vector<bool> dropped(std::max(x.rank(), 1), axes.empty());
  for (const int64_t axis : axes) dropped[checked_axis(axis, std::max(x.rank(), 1))] = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!dropped[axis] || op.graph().declared_value(x.size(axis)).value_or(axes.empty() ? -1 : 1) == 1)
      continue;
    dropped[axis] = false;
    op.graph().require(Relation::kAtLeast, (x.size(axis) - 1) * (x.size(axis) - 1), 1,
                       "an axis has size 1 where the model was made for more, which would change the rank");
  }
  op.out_scalar_as_declared("Out", without_axes(x, dropped));
}

void lower_unsqueeze(Lowering& op) {
  Shape shape = op.in("X").shape();
  for (const int64_t axis : op.integers("axes")) {
    shape.insert(shape.begin() + checked_axis(axis, static_cast<int>(shape.size()) + 1), 1);
  }
  op.out("Out", reshape(op.in("X"), std::move(shape)));
}

void lower_flatten_to_matrix(Lowering& op) {
  const Value x = op.in("X");
  const std::span<const Dim> sizes = x.shape();
  const int axis = op.integer("axis") == x.rank() ? x.rank() : op.axis("axis", x.rank());
  op.out("Out", reshape(x, {product(sizes.first(axis)), product(sizes.subspan(axis))}));
}

void lower_flatten_range(Lowering& op) {
  const Value x = with_rank(op.in("X"), std::max(op.in("X").rank(), 1));
  const int first = op.axis("start_axis", x.rank());
  const int last = op.axis("stop_axis", x.rank());
  if (last < first) invalid("'stop_axis' {} comes before 'start_axis' {}", last, first);
  Shape shape = x.shape();
  shape[first] = product(std::span(shape).subspan(first, last - first + 1));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  op.out("Out", reshape(x, std::move(shape)));
}

void lower_transpose(Lowering& op) {
  const Value x = op.in("X");
  Axes permutation;
  for (const int64_t axis : op.integers("axis")) permutation.push_back(checked_axis(axis, x.rank()));
  op.out("Out", transpose(x, std::move(permutation)));
}

void lower_stack(Lowering& op) {
  std::vector<Value> parts = op.ins("X");
  const int rank = parts[0].rank();
  const int axis = op.axis("axis", rank + 1);
  for (Value& part : parts) {
    require_rank(part, rank, "each input");
    Shape shape = part.shape();
    shape.insert(shape.begin() + axis, 1);
    part = reshape(part, std::move(shape));
  }
  op.out("Y", concat(std::move(parts), axis));
}

void lower_split(Lowering& op) {
  const Value x = op.in("X");
  const int axis = op.axis("axis", x.rank());
  Shape sections = op.sizes("sections");
  if (sections.empty()) {
    const int64_t count = op.integer("num");
    if (count < 1 || count != op.out_count("Out"))
      invalid("'num' is {}, but there are {} outputs", count, op.out_count("Out"));
    op.graph().require(Relation::kMultipleOf, x.size(axis), count,
                       "a size of {} does not split into {} equal parts");
    sections.assign(count, floor_div(x.size(axis), count));
  } else if (const auto unknown = find_unknown(sections, "sections"); unknown != sections.end()) {
    Dim rest = x.size(axis) - 1;  // The loop takes away the -1 too.
    for (const Dim& size : sections) rest = rest - size;
    *unknown = rest;
  }

  std::vector<Value> parts;
  Dim start = 0;
  for (const Dim& size : sections) {
    parts.push_back(slice_axis(x, axis, start, size));
    start = start + size;
  }
  op.graph().require(Relation::kEqual, start, x.size(axis),
                     "the sections add up to {}, but the axis has size {}");
  op.outs("Out", parts);
}

// A negative index counts from the end.
Dim from_start(const Dim& index, const Dim& size) {
  const Dim is_negative = min(max(0 - index, 0), 1);
  return index + is_negative * size;
}

// Python's rule: a bound is an index, clipped to the axis.
Dim slice_bound(const Dim& bound, const Dim& size) {
  constexpr int64_t kEnd = std::numeric_limits<int32_t>::max();  // How exporters write "no bound".
  if (const std::optional<int64_t> number = bound.constant()) {
    if (*number >= kEnd || *number <= -kEnd) return *number > 0 ? size : 0;
    return *number < 0 ? max(size + bound, 0) : min(bound, size);
  }
  return min(max(from_start(bound, size), 0), size);
}

void lower_slice(Lowering& op) {
  if (op.scope().is_array(op.variable("Input"))) return lower_array_slice(op);
  const Value x = op.in("Input");
  const Ints axes = op.integers("axes");
  const Shape begins = op.sizes("starts");
  const Shape ends = op.sizes("ends");
  if (begins.size() != axes.size() || ends.size() != axes.size()) {
    invalid("there are {} axes, {} starts and {} ends", axes.size(), begins.size(), ends.size());
  }
  std::vector<bool> dropped(x.rank());
  for (const int64_t axis : op.integers("decrease_axis")) dropped[checked_axis(axis, x.rank())] = true;

  Shape starts(x.rank(), 0);
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = checked_axis(axes[i], x.rank());
    // x[i] is exported as the range from i to i + 1, even when that is from -1 to 0.
    if (dropped[axis] && ends[i] - begins[i] == 1) {
      starts[axis] = from_start(begins[i], x.size(axis));
      shape[axis] = 1;
    } else {
      starts[axis] = slice_bound(begins[i], x.size(axis));
      shape[axis] = max(slice_bound(ends[i], x.size(axis)) - starts[axis], 0);
    }
  }
  op.out_scalar_as_declared("Out", without_axes(slice(x, std::move(starts), std::move(shape)), dropped));
}

// XShape records the input's shape for the gradient, behind a 0 that leaves it without data.
void add_xshape(OpSchema& schema) {
  schema.out("XShape", Arity::kOptional);
  for (PirSpelling& spelling : schema.spellings) spelling.results = {"Out"};
  schema.lower([lower = std::move(schema.lowering)](Lowering& op) {
    Type type = op.in("X").type();
    type.shape.insert(type.shape.begin(), 0);
    lower(op);
    op.out_type("XShape", std::move(type));
  });
}

// Paddle 1.x replaced these operators with ones named "...2", which differ by an output that holds no data.
void define_both(OpRegistry& ops, std::string_view first, std::string_view second,
                 const std::function<void(OpSchema&)>& describe) {
  OpSchema& original = ops.define(first).in("X").out("Out");
  describe(original);
  original.spellings.clear();
  OpSchema& successor = ops.define(second).in("X").out("Out");
  describe(successor);
  add_xshape(successor);
}

}  // namespace

void define_manipulation(OpRegistry& ops) {
  define_both(ops, "reshape", "reshape2", [](OpSchema& op) {
    op.attr("shape", Ints{})
        .or_tensor_list("ShapeTensor")
        .or_tensor("Shape")
        .pir("reshape", {"X", "shape"})
        .lower(lower_reshape);
  });
  define_both(ops, "squeeze", "squeeze2", [](OpSchema& op) {
    op.attr("axes", Ints{})
        .or_operand("AxesTensor")
        .or_operand("AxesTensorList", Arity::kList)
        .pir("squeeze", {"X", "axes"})
        .lower(lower_squeeze);
  });
  define_both(ops, "unsqueeze", "unsqueeze2", [](OpSchema& op) {
    op.attr("axes", Ints{})
        .or_tensor_list("AxesTensorList")
        .or_tensor("AxesTensor")
        .pir("unsqueeze", {"X", "axes"})
        .lower(lower_unsqueeze);
  });
  define_both(ops, "transpose", "transpose2", [](OpSchema& op) {
    op.required("axis", AttrType::kInts).pir("transpose").pir_attr("perm", "axis").lower(lower_transpose);
  });
  define_both(ops, "flatten", "flatten2",
              [](OpSchema& op) { op.attr("axis", 1).lower(lower_flatten_to_matrix); });

  add_xshape(ops.define("flatten_contiguous_range")
                 .in("X")
                 .out("Out")
                 .attr("start_axis", 1)
                 .attr("stop_axis", 1)
                 .pir("flatten")
                 .lower(lower_flatten_range));

  ops.define("concat")
      .in("X", Arity::kList)
      .out("Out")
      .attr("axis", 0)
      .or_tensor("AxisTensor")
      .pir("concat", {"X", "axis"})
      .lower([](Lowering& op) { op.out("Out", concat(op.ins("X"), op.axis("axis", op.in("X").rank()))); });

  ops.define("stack").in("X", Arity::kList).out("Y").attr("axis", 0).pir("stack").lower(lower_stack);

  ops.define("split")
      .in("X")
      .out("Out", Arity::kList)
      .attr("axis", 0)
      .or_tensor("AxisTensor")
      .attr("num", 0)
      .attr("sections", Ints{})
      .or_tensor_list("SectionsTensorList")
      .or_operand("SectionsTensor")
      .pir("split", {"X", "sections", "axis"})
      .pir_lacks({"num"})
      .pir("split_with_num", {"X", "axis"})
      .pir_lacks({"sections"})
      .lower(lower_split);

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
}

}  // namespace sampan
