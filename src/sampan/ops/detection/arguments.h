// What the lowerings of the detection operators share.
#pragma once

#include "sampan/base/error.h"
#include "sampan/ops/block_scope.h"
#include "sampan/ops/detection/boxes.h"
#include "sampan/ops/detection/functions.h"
#include "sampan/ops/lod.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/movement.h"

namespace sampan::detection {

inline float single(const Lowering& op, std::string_view name) { return static_cast<float>(op.real(name)); }

inline Value constant(Graph& graph, DType dtype, Ints shape, std::span<const double> values) {
  return graph.add(Constant{Tensor::of(dtype, std::move(shape), values)});
}

// In a pattern, a size that may be anything.
constexpr std::nullopt_t kAny = std::nullopt;
using Pattern = std::vector<std::optional<Dim>>;

// `x`, which must have `dtype` and the sizes in `pattern`.
inline Value shaped(Value x, std::string_view slot, DType dtype, const Pattern& pattern) {
  if (x.dtype() != dtype) invalid("{} must be {}, but it is {}", slot, name_of(dtype), name_of(x.dtype()));
  require_rank(x, static_cast<int>(pattern.size()), slot);
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!pattern[axis]) continue;
    shape[axis] = x.graph().unify(shape[axis], *pattern[axis],
                                  text("axis {} of {} has size {{}}, but it must have {{}}", axis, slot));
  }
  return reshape(x, std::move(shape));
}

inline Value input(const Lowering& op, std::string_view slot, DType dtype, const Pattern& pattern) {
  return shaped(op.in(slot), slot, dtype, pattern);
}

// The input whose dtype the others must have.
inline Value floating_input(const Lowering& op, std::string_view slot, const Pattern& pattern) {
  require_floating(op.in(slot));
  return input(op, slot, op.in(slot).dtype(), pattern);
}

// Calls `function` in the precision of the first operand.
template <class Function>
std::vector<Value> run(std::string_view name, Function function, std::vector<Value> operands,
                       std::vector<Type> results, Shape finds = {}) {
  const bool is_single = operands[0].dtype() == DType::kFloat32;
  // NOLINTNEXTLINE(misc-redundant-expression): it overlooks the template arguments.
  const auto member = is_single ? &Function::template run<float> : &Function::template run<double>;
  return call({name, std::move(results), std::move(finds), std::bind_front(member, std::move(function))},
              std::move(operands));
}

// Rows that a function has found in a batch of images.
struct Found {
  Value rows;
  Value indices;
  Value offsets;
};

template <class Function>
Found find_rows(std::string_view name, Function function, std::vector<Value> operands, const Dim& images,
                const Dim& width) {
  const Dim count = operands[0].graph().add_symbol();
  std::vector<Type> types{
      {operands[0].dtype(), {count, width}}, {DType::kInt32, {count, 1}}, {DType::kInt64, {images + 1}}};
  const std::vector<Value> results =
      run(name, std::move(function), std::move(operands), std::move(types), {count});
  return {results[0], results[1], results[2]};
}

inline Value counts_between(Value offsets) {
  const Dim images = offsets.size(0) - 1;
  return slice_axis(offsets, 0, 1, images) - slice_axis(offsets, 0, 0, images);
}

inline Value as_counts(Value counts, std::string_view slot) {
  if (!is_integer(counts.dtype()))
    invalid("{} must hold integers, but it is {}", slot, name_of(counts.dtype()));
  return reshape(cast(counts, DType::kInt64), {product(counts.shape())});
}

// The number of boxes in each image, by the LoD of one of the inputs in `slot`.
inline Value counts_by_lod(const Lowering& op, std::string_view slot, size_t position = 0) {
  const std::vector<Value> lod = needed_lod(op.scope(), op.variables(slot)[position]);
  if (!lod.empty()) return counts_between(lod.back());
  // A declaration need not tell of a LoD that the variable gets at run time.
  if (op.scope().typing() != nullptr) return op.graph().add_input({DType::kInt64, {op.graph().add_symbol()}});
  invalid("nothing tells which image each row of {} belongs to: it has no LoD", slot);
}

// Likewise, but from `counts_slot` if that is filled, as it is since Paddle 2.
inline Value counts_of(const Lowering& op, std::string_view slot, std::string_view counts_slot) {
  return op.has(counts_slot) ? as_counts(op.in(counts_slot), counts_slot) : counts_by_lod(op, slot);
}

// An output with just this LoD, and so by default with none, whatever the inputs have.
inline void output(const Lowering& op, std::string_view slot, Value value, std::vector<Value> lod = {}) {
  op.out(slot, value);
  op.out_lod(slot, std::move(lod));
}

inline void output_counts(const Lowering& op, std::string_view slot, Value offsets) {
  output(op, slot, cast(counts_between(offsets), DType::kInt32));
}

// For an operator whose counts have taken the place of a LoD: a program that has no use for them relies on
// it. Paddle's type inference declares the LoD in either case.
inline std::vector<Value> lod_unless_counted(const Lowering& op, std::string_view counts_slot,
                                             Value offsets) {
  return op.wants(counts_slot) && op.scope().typing() == nullptr ? std::vector<Value>()
                                                                 : std::vector{offsets};
}

}  // namespace sampan::detection
