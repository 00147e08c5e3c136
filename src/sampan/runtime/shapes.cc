#include "sampan/runtime/shapes.h"

#include <algorithm>

#include "sampan/base/error.h"

namespace sampan {
namespace {

// Appends `source[index]` for each index to `pool`, which has the capacity, and gives those copies.
template <class T>
std::span<const T> gather(std::vector<T>& pool, const std::vector<T>& source,
                          const std::vector<int>& indices) {
  for (const int index : indices) pool.push_back(source[index]);
  return std::span(pool).last(indices.size());
}

View view_of(DType dtype, std::span<const int64_t> shape) {
  // No machine has this much, and sums of many such sizes still fit 64 bits.
  constexpr int64_t kMostBytes = int64_t{1} << 44;
  if (byte_count(dtype, shape) > kMostBytes) {
    fail(ErrorKind::kResourceExhausted, "out of memory: a {} tensor of shape {} is needed", name_of(dtype),
         to_string(shape));
  }
  const size_t row_axes = shape.size() > 2 ? 2 : shape.size() / 2;
  return {nullptr, shape, dtype, element_count(shape.first(row_axes)),
          element_count(shape.subspan(row_axes))};
}

}  // namespace

BoundShapes::BoundShapes(const Segment& segment) : segment_(segment) {
  size_t size_count = 0;
  size_t operand_count = 0;
  for (const Segment::Slot& slot : segment.slots) size_count += slot.shape.size();
  for (const Segment::Step& step : segment.steps) {
    size_count += step.sizes.size();
    operand_count += step.inputs.size() + step.outputs.size();
  }
  sizes_.reserve(size_count);
  operands_.reserve(operand_count);
}

void BoundShapes::bind(std::span<const int64_t> symbols) {
  symbols_.assign(symbols.begin(), symbols.end());
  const bool defined = segment_.tape.evaluate(symbols, tape_values_);
  check_guards();
  if (!defined) invalid("a size overflows, or is divided by zero");

  sizes_.clear();
  views_.clear();
  operands_.clear();
  args_.clear();
  works_.clear();
  for (const Segment::Slot& slot : segment_.slots)
    views_.push_back(view_of(slot.dtype, gather(sizes_, tape_values_, slot.shape)));
  for (const Segment::Step& step : segment_.steps) {
    Args& args = args_.emplace_back(Args{gather(operands_, views_, step.inputs),
                                         gather(operands_, views_, step.outputs),
                                         gather(sizes_, tape_values_, step.sizes)});
    const bool idle = std::ranges::none_of(args.outputs, &View::count);
    works_.push_back(idle ? Work{.rows = 0} : step.kernel->work(args));
    args.setup = works_.back().setup.get();
  }
}

void BoundShapes::check_guards() const {
  for (const Segment::Check& check : segment_.checks) {
    const int64_t left = tape_values_[check.left];
    const int64_t right = tape_values_[check.right];
    if (holds(check.guard.relation, left, right)) continue;
    throw blame({ErrorKind::kInvalidArgument, check.guard.explain(left, right)}, check.guard.origin.get());
  }
}

Error BoundShapes::blame(const Error& error, const Origin* origin) const {
  if (origin == nullptr) return error;
  return origin->blame(
      error, [&](const Dim& size) { return std::to_string(evaluate(size, symbols_).value_or(-1)); });
}

}  // namespace sampan
