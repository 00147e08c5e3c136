// Operators that make evenly spaced numbers.
#include <cmath>

#include "sampan/base/error.h"
#include "sampan/ops/indexing/support.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

// What a tensor of one element was reshaped from.
Value unwrapped(Value x) {
  while (x.as<Reshape>() != nullptr || x.as<Broadcast>() != nullptr) x = x.operand(0);
  return x;
}

// The element of a constant, or of its cast: Paddle 3 writes float64 bounds for a range of any dtype.
std::optional<double> constant_number(Value x) {
  x = unwrapped(x);
  const std::optional<double> number = scalar_value(x.as<Cast>() != nullptr ? unwrapped(x.operand(0)) : x);
  if (!number) return std::nullopt;
  return load_element<double>(x.dtype(), Tensor::of(x.dtype(), {}, std::span(&*number, 1)).data(), 0);
}

// The element of `x`, where that is a whole number that follows from sizes and constants.
std::optional<Dim> whole_number(Value x, int depth = 0) {
  constexpr int kDeepest = 6;
  constexpr double kLargest = 0x1p53;
  x = unwrapped(x);
  if (const std::optional<Shape> sizes = known_sizes(x))
    return sizes->size() == 1 ? std::optional(sizes->front()) : std::nullopt;
  if (const std::optional<double> number = constant_number(x)) {
    const bool is_whole = *number == std::floor(*number) && std::abs(*number) < kLargest;
    return is_whole ? std::optional<Dim>(static_cast<int64_t>(*number)) : std::nullopt;
  }
  if (depth == kDeepest || size_of(x.dtype()) < 4) return std::nullopt;
  if (x.as<Cast>() != nullptr) return whole_number(x.operand(0), depth + 1);
  const auto* map = x.as<Map>();
  if (map == nullptr || (map->function != Function::kAdd && map->function != Function::kSubtract &&
                         map->function != Function::kMultiply)) {
    return std::nullopt;
  }
  const std::optional<Dim> left = whole_number(x.operand(0), depth + 1);
  const std::optional<Dim> right = whole_number(x.operand(1), depth + 1);
  return left && right ? std::optional(definition_of(map->function).size(*left, *right)) : std::nullopt;
}

// ceil((end - start) / step), computed in their own dtype as Paddle does. It may be negative.
Dim steps_between(Value start, Value end, Value step) {
  constexpr int64_t kMostSteps = int64_t{1} << 62;
  Dim count;
  const auto number = [](Value x) -> std::optional<double> {
    const std::optional<Dim> whole = whole_number(x);
    return whole ? std::optional<double>(whole->constant()) : constant_number(x);
  };
  if (is_integer(start.dtype())) {
    count = measure(-map(Function::kFloorDivide, {start - end, step}))[0];
  } else if (number(start) && number(end) && number(step)) {
    const auto rounded = [&](double x) {
      return start.dtype() == DType::kFloat64 ? x : static_cast<float>(x);
    };
    const double steps = std::ceil(rounded(rounded(*number(end) - *number(start)) / *number(step)));
    count = std::abs(steps) < kMostSteps ? static_cast<int64_t>(steps) : INT64_MIN + 1;
  } else {
    count = measure(cast(-floor(exact_quotient(start - end, step)), DType::kInt64))[0];
  }
  start.graph().require(Relation::kAtLeast, max(count, -kMostSteps - 1), -kMostSteps,
                        "the step is 0, or a bound is not finite");
  return count;
}

void lower_range(Lowering& op) {
  const DType dtype = op.integer("dtype") < 0 ? op.in("Start").dtype() : op.dtype("dtype");
  const auto bound = [&](std::string_view slot) { return cast(reshape(op.in(slot), {}), dtype); };
  const Value start = bound("Start");
  const Value end = bound("End");
  const Value step = bound("Step");
  const std::optional<Dim> first = whole_number(start);
  const std::optional<Dim> limit = whole_number(end);
  const std::optional<Dim> stride = whole_number(step);
  if (stride) op.graph().require(Relation::kAtLeast, max(*stride, 0 - *stride), 1, "the step is {0}");

  const Dim count = max(
      first && limit && stride ? 0 - floor_div(*first - *limit, *stride) : steps_between(start, end, step),
      0);
  const Value numbers = first && stride ? progression(op.graph(), *first, *stride, count)
                                        : iota(op.graph(), count, dtype) * step + start;
  op.out("Out", cast(numbers, dtype));
}

// As float64. Each half counts from its own end, so that both ends are exact.
Value evenly_spaced(const Lowering& op) {
  const Shape counts = op.sizes_in("Num", {});
  if (counts.size() != 1) invalid("'Num' must be one number, but it has {}", counts.size());
  const Dim& count = counts[0];
  const auto bound = [&](std::string_view slot) { return cast(reshape(op.in(slot), {}), op.dtype("dtype")); };
  const auto wide = [](Value x) { return cast(x, DType::kFloat64); };
  const auto number = [&](const Dim& size) { return value_of(op.graph(), size, DType::kFloat64); };
  const Value step = wide(bound("Stop") - bound("Start")) / number(max(count - 1, 1));
  const Value position = iota(op.graph(), count, DType::kFloat64);
  return select(less(position, number(max(floor_div(count, 2), 1))), wide(bound("Start")) + step * position,
                wide(bound("Stop")) - step * (number(count - 1) - position));
}

OpSchema& define_spaced(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("Start")
      .in("Stop")
      .in("Num")
      .usually(DType::kInt32)
      .out("Out")
      .attr("dtype", static_cast<int>(DType::kFloat32))
      .pir(type)
      .pir_dtype("dtype")
      .pir_place();
}

}  // namespace

void define_ranges(OpRegistry& ops) {
  ops.define("range")
      .in("Start")
      .in("End")
      .in("Step")
      .out("Out")
      .attr("dtype", -1)
      .pir("arange")
      .pir_dtype("dtype")
      .pir_place()
      .lower(lower_range);

  define_spaced(ops, "linspace").lower([](Lowering& op) {
    op.out("Out", cast(evenly_spaced(op), op.dtype("dtype")));
  });
  define_spaced(ops, "logspace").in("Base").lower([](Lowering& op) {
    const Value base = cast(cast(reshape(op.in("Base"), {}), op.dtype("dtype")), DType::kFloat64);
    op.out("Out", cast(map(Function::kPower, {base, evenly_spaced(op)}), op.dtype("dtype")));
  });
}

}  // namespace sampan
