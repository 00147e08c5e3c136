// Operators that reshape, reorder, join and split tensors.
#include <algorithm>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/indexing/sizes.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/movement.h"

namespace sampan {
namespace {

Dim sum_of(const Shape& sizes) { return std::accumulate(sizes.begin(), sizes.end(), Dim(0)); }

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

// For each of `sizes`, 1 if it is the one -1 among them, and else 0.
Shape mark_unknown(Graph& graph, const Shape& sizes, std::string_view name) {
  if (std::ranges::count(sizes, Dim(-1)) > 1)
    invalid("'{}' is {}, but only one size may be -1", name, to_string(sizes));
  Shape marks;
  for (const Dim& size : sizes) {
    if (is_measured(size)) graph.require(Relation::kAtLeast, size, -1, "a size of the result would be {0}");
    marks.push_back(is_measured(size) ? is_negative(size) : Dim(size == -1 ? 1 : 0));
  }
  graph.require(Relation::kAtLeast, 1, sum_of(marks), "{1} sizes are -1, but only one may be");
  return marks;
}

void lower_reshape(Lowering& op) { op.out("Out", reshape_as_asked(op.in("X"), op.sizes("shape"))); }

// Streaming models are fed a tensor whose sizes are all 0 for a cache that does not exist yet, and squeeze it
// like any other. It stays all 0, whatever its rank.
Value with_room_to_squeeze(Value x, const std::vector<bool>& dropped) {
  Dim total = 0;
  for (const Dim& size : x.shape()) {
    if (size.constant().value_or(0) != 0) return x;
    total = total + size;
  }
  if (std::ranges::count(dropped, false) == 0) return x;
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (dropped[axis]) shape[axis] = shape[axis] + 1 - min(total, 1);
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
  op.out_scalar_as_declared("Out", without_marked_axes(with_room_to_squeeze(x, dropped), dropped));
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
  const Value x = at_least_vector(op.in("X"));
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
    part = with_axis(part, axis);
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
  } else {
    const Shape unknown = mark_unknown(op.graph(), sections, "sections");
    const Dim rest = x.size(axis) - sum_of(sections);  // One too many, which makes up for the -1.
    for (size_t i = 0; i < sections.size(); ++i) sections[i] = sections[i] + unknown[i] * rest;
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

Value reshape_as_asked(Value x, Shape shape) {
  if (std::ssize(shape) > kMaxRank)
    invalid("the result would have rank {}, and the most is {}", shape.size(), kMaxRank);
  const Shape unknown = mark_unknown(x.graph(), shape, "shape");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    if (is_measured(size)) {
      const Dim magnitude = max(size, 0 - size);
      size = max(magnitude + max(1 - magnitude, 0) * (axis < x.rank() ? x.size(axis) : 0), 0);
    } else if (size == 0) {
      size = x.size(checked_axis(axis, x.rank()));
    } else if (size == -1) {
      size = 1;
    }
  }
  // The unknown size is 1 by now, wherever it turns out to be.
  if (const auto sure = std::ranges::find(unknown, Dim(1)); sure != unknown.end()) {
    shape[sure - unknown.begin()] = missing_size(x.graph(), x.shape(), shape);
  } else if (sum_of(unknown) != 0) {
    const Dim missing = floor_div(product(x.shape()), max(product(shape), 1));
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = max(shape[i] + unknown[i] * (missing - 1), 0);
  }
  return reshape(x, std::move(shape));
}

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
}

}  // namespace sampan
