#include "sampan/ops/sequences/support.h"

#include "sampan/base/error.h"
#include "sampan/ops/lod.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/reduction.h"

namespace sampan::sequences {

std::vector<Value> required_lod(const Lowering& op, std::string_view slot, size_t index) {
  std::vector<Value> levels =
      needed_lod(op.scope(), index == 0 ? op.variable(slot) : op.variables(slot)[index]);
  if (!levels.empty()) return levels;
  if (op.scope().typing() != nullptr) return add_lod_inputs(op.graph(), 1);
  invalid("{} needs a LoD, but it has none: the feed that it comes from must declare a lod_level", slot);
}

Value only_level_of(const Lowering& op, std::string_view slot, size_t index) {
  const std::vector<Value> levels = required_lod(op, slot, index);
  if (levels.size() > 1) invalid("the LoD of {} must have one level, but it has {}", slot, levels.size());
  return levels[0];
}

Value rows_in(const Lowering& op, std::string_view slot) {
  const Value x = op.in(slot);
  if (x.rank() == 0) invalid("{} must have rows, but it is 0-D", slot);
  return x;
}

Shape with_leading(Value x, Shape leading) {
  leading.insert(leading.end(), x.shape().begin() + 1, x.shape().end());
  return leading;
}

Value integers_in(const Lowering& op, std::string_view slot) {
  const Value x = op.in(slot);
  if (!is_integer(x.dtype())) invalid("{} must hold integers, but it is {}", slot, name_of(x.dtype()));
  return cast(flattened(x), DType::kInt64);
}

Value lengths_in(const Lowering& op, std::string_view slot, const Dim& count) {
  const Value lengths = integers_in(op, slot);
  op.graph().unify(lengths.size(0), count, text("{} has {{}} elements for {{}} sequences", slot));
  return reshape(lengths, {count});
}

Dim longest(Value lengths) {
  const Value with_zero =
      concat({flattened(lengths), with_rank(value_of(lengths.graph(), 0, lengths.dtype()), 1)}, 0);
  return max(measure(cast(reduce(Reduction::kMax, with_zero, {0}), DType::kInt64))[0], 0);
}

Batch packed_batch(const Lowering& op, std::string_view slot) {
  const Value offsets = offsets_of(op, slot);
  return {as_matrix(op.in(slot)), offsets, sequence_count(offsets)};
}

Batch padded_batch(const Lowering& op, Value x, std::string_view lengths_slot) {
  if (x.rank() < 2)
    invalid("with {}, a batch must be [sequences, steps, ...], but its rank is {}", lengths_slot, x.rank());
  return {reshape(x, {x.size(0), x.size(1), product(std::span(x.shape()).subspan(2))}),
          lengths_in(op, lengths_slot, x.size(0)), x.size(0)};
}

Batch batch_in(const Lowering& op, std::string_view slot, std::string_view lengths_slot) {
  return op.has(lengths_slot) ? padded_batch(op, op.in(slot), lengths_slot) : packed_batch(op, slot);
}

std::span<const int64_t> integers_of(const Tensor& tensor) {
  return {tensor.as<int64_t>(), static_cast<size_t>(tensor.count())};
}

Tensor vector_of(std::span<const int64_t> integers) {
  Tensor tensor(DType::kInt64, {std::ssize(integers)});
  std::ranges::copy(integers, tensor.as<int64_t>());
  return tensor;
}

std::vector<Range> sequences_in(const Tensor& offsets, int64_t rows) {
  const std::span<const int64_t> starts = integers_of(offsets);
  check_offsets(starts, rows);
  std::vector<Range> sequences(starts.size() - 1);
  for (size_t i = 0; i < sequences.size(); ++i) sequences[i] = {starts[i], starts[i + 1]};
  return sequences;
}

std::vector<Range> sequences_in(const Tensor& rows, const Tensor& extents) {
  if (rows.shape().size() == 2) return sequences_in(extents, rows.shape()[0]);
  const int64_t steps = rows.shape()[1];
  check_lengths(integers_of(extents), steps);
  std::vector<Range> sequences;
  for (int64_t start = 0; const int64_t length : integers_of(extents)) {
    sequences.push_back({start, start + length});
    start += steps;
  }
  return sequences;
}

}  // namespace sampan::sequences
