// Operators that find or count elements by their values.
#include <algorithm>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/ordering.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

enum class Grouping : uint8_t { kAscending, kAsFirstSeen, kAdjacent };

Ints sort_keys(const Tensor& x) {
  Ints keys(x.count());
  visit_dtype(x.dtype(), [&]<class T>(T) {
    using Number = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    for (int64_t i = 0; i < x.count(); ++i) keys[i] = sort_key(Number{x.as<T>()[i]}, false);
  });
  return keys;
}

// Groups the equal rows of a matrix. Gives the first row of each group, the group of each row, and the size
// of each group.
std::vector<Tensor> group_rows(Grouping grouping, const CallArgs& args) {
  const int64_t rows = args.inputs[0].shape()[0];
  const int64_t width = args.inputs[0].shape()[1];
  const Ints keys = sort_keys(args.inputs[0]);
  const auto row = [&](int64_t index) { return std::span(keys).subspan(index * width, width); };
  Ints order(rows);
  std::iota(order.begin(), order.end(), 0);
  if (grouping != Grouping::kAdjacent)
    std::ranges::stable_sort(order, std::ranges::lexicographical_compare, row);

  Ints firsts;
  Ints first_of(rows);
  for (const int64_t index : order) {
    if (firsts.empty() || !std::ranges::equal(row(index), row(firsts.back()))) firsts.push_back(index);
    first_of[index] = firsts.back();
  }
  if (grouping == Grouping::kAsFirstSeen) std::ranges::sort(firsts);

  const int64_t count = std::ssize(firsts);
  Ints groups(rows);
  Ints sizes(count);
  for (int64_t group = 0; group < count; ++group) groups[firsts[group]] = group;
  for (int64_t index = 0; index < rows; ++index) ++sizes[groups[index] = groups[first_of[index]]];
  return {Tensor::of(DType::kInt64, {count}, firsts), Tensor::of(DType::kInt64, {rows}, groups),
          Tensor::of(DType::kInt64, {count}, sizes)};
}

// Of the slices along the axis if `axes` has one, and else of the elements.
void unique(Lowering& op, Grouping grouping, const Ints& axes, std::string_view counts_slot) {
  if (axes.size() > 1) invalid("'axis' must have one element at most, but it has {}", axes.size());
  const Value x = axes.empty() ? flattened(op.in("X")) : at_least_vector(op.in("X"));
  require_arithmetic(x.dtype());
  const int axis = axes.empty() ? 0 : checked_axis(axes[0], x.rank());
  const Value slices = move_axis(x, axis, 0);
  const Value matrix = reshape(slices, {slices.size(0), product(std::span(slices.shape()).subspan(1))});
  const Dim count = op.graph().add_symbol();
  const Type per_group{DType::kInt64, {count}};
  const std::vector<Value> found = call({"unique",
                                         {per_group, {DType::kInt64, {x.size(axis)}}, per_group},
                                         {count},
                                         std::bind_front(group_rows, grouping)},
                                        {matrix});
  const DType dtype = op.dtype("dtype");
  op.out("Out", take(x, found[0], axis));
  op.out("Indices", cast(found[0], dtype));
  op.out("Index", cast(found[1], dtype));
  op.out(counts_slot, cast(found[2], dtype));
}

Value sum_into_bins(Value bins, Value weights, const Dim& count) {
  return scatter(broadcast_to(scalar_like(weights, 0), {count}), bins, weights, 0, Scatter::Combine::kAdd);
}

Value weights_or_ones(const Lowering& op, std::string_view slot, Value x) {
  return op.has(slot) ? reshape(op.in(slot), x.shape())
                      : broadcast_to(value_of(op.graph(), 1, DType::kInt64), x.shape());
}

void lower_bincount(Lowering& op) {
  const Value x = op.in("X");
  require_rank(x, 1, "the input");
  const Value least = reshape(op.scalar("minlength", x.dtype()), {1});
  const Dim count = measure(reduce(Reduction::kMax, concat({x + 1, least}, 0), {0}))[0];
  Value weights = weights_or_ones(op, "Weights", x);
  if (op.has("Weights") && weights.dtype() != DType::kFloat32) weights = cast(weights, DType::kFloat64);
  op.out("Out", sum_into_bins(x, weights, count));
}

// Equal limits stand for those of the data. Elements outside them are left out.
void lower_histogram(Lowering& op) {
  const Value x = flattened(op.in("X"));
  const int64_t count = op.integer("bins");
  if (count < 1) invalid("'bins' must be at least 1, but it is {}", count);
  if (op.real("max") < op.real("min"))
    invalid("'max' {} is less than 'min' {}", op.real("max"), op.real("min"));
  Value low = scalar_like(x, op.real("min"));
  Value high = scalar_like(x, op.real("max"));
  if (op.real("min") == op.real("max")) {
    low = reduce(Reduction::kMin, x, {0});
    high = reduce(Reduction::kMax, x, {0});
  }
  const Value margin = cast(equal(low, high), x.dtype());
  low = low - margin;
  high = high + margin;

  const auto bins = static_cast<double>(count);
  const Value inside = map(Function::kAnd, {less_equal(low, x), less_equal(x, high)});
  const Value positions =
      clamp(cast(exact_quotient((x - low) * bins, high - low), DType::kInt64), 0, bins - 1);
  Value weights = weights_or_ones(op, "Weight", x);
  if (op.has("Weight") || op.flag("density")) weights = cast(weights, DType::kFloat32);
  Value sums = sum_into_bins(positions, select(inside, weights, 0), count);
  if (op.flag("density"))
    sums = sums / (reduce(Reduction::kSum, sums, {0}) * cast(high - low, DType::kFloat32) / bins);
  op.out("Out", sums);
}

}  // namespace

void define_counting(OpRegistry& ops) {
  ops.define("where_index").in("Condition").out("Out").pir("nonzero").lower([](Lowering& op) {
    op.out("Out", nonzero(op.in("Condition")));
  });

  ops.define("unique")
      .in("X")
      .out("Out")
      .out("Indices", Arity::kOptional)
      .out("Index", Arity::kOptional)
      .out("Counts", Arity::kOptional)
      .attr("return_index", false)
      .attr("return_inverse", false)
      .attr("return_counts", false)
      .attr("axis", Ints{})
      .attr("dtype", static_cast<int>(DType::kInt64))
      .attr("is_sorted", false)
      .pir("unique")
      .pir_dtype("dtype")
      .lower([](Lowering& op) {
        unique(op, op.flag("is_sorted") ? Grouping::kAscending : Grouping::kAsFirstSeen, op.integers("axis"),
               "Counts");
      });

  ops.define("unique_with_counts")
      .in("X")
      .out("Out")
      .out("Index")
      .out("Count")
      .attr("dtype", static_cast<int>(DType::kInt32))
      .lower([](Lowering& op) { unique(op, Grouping::kAsFirstSeen, {}, "Count"); });

  ops.define("unique_consecutive")
      .in("X")
      .out("Out")
      .out("Index", Arity::kOptional)
      .out("Counts", Arity::kOptional)
      .attr("return_inverse", false)
      .attr("return_counts", false)
      .attr("axis", Ints{})
      .attr("dtype", static_cast<int>(DType::kInt64))
      .pir("unique_consecutive")
      .pir_dtype("dtype")
      .lower([](Lowering& op) { unique(op, Grouping::kAdjacent, op.integers("axis"), "Counts"); });

  ops.define("bincount")
      .in("X")
      .usually(DType::kInt64)
      .in("Weights", Arity::kOptional)
      .out("Out")
      .attr("minlength", 0)
      .or_operand("MinLengthTensor")
      .pir("bincount", {"X", "Weights", "minlength"})
      .lower(lower_bincount);

  ops.define("histogram")
      .in("X")
      .in("Weight", Arity::kOptional)
      .out("Out")
      .attr("bins", AttrType::kLong, int64_t{100})
      .attr("min", 0.0F)
      .attr("max", 0.0F)
      .attr("density", false)
      .pir("histogram")
      .lower(lower_histogram);
}

}  // namespace sampan
