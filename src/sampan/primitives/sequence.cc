#include "sampan/primitives/sequence.h"

#include <array>
#include <cmath>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"

namespace sampan {

void check_offsets(std::span<const int64_t> offsets, int64_t rows) {
  if (offsets.empty() || offsets[0] != 0 || offsets.back() != rows || !std::ranges::is_sorted(offsets))
    invalid("the LoD must ascend from 0 to {}, the number of rows, but it is {}", rows, to_string(offsets));
}

void check_lengths(std::span<const int64_t> lengths, int64_t steps) {
  for (const int64_t length : lengths) {
    if (length < 0 || length > steps)
      invalid("a sequence's length must be from 0 to {}, but one is {}", steps, length);
  }
}

Range SequencePool::counted(Range sequence) const {
  if (sequence.empty()) return sequence;
  if (kind == Kind::kFirst) return {sequence.begin, sequence.begin + 1};
  return kind == Kind::kLast ? Range{sequence.end - 1, sequence.end} : sequence;
}

double SequencePool::factor(int64_t length) const {
  const auto count = static_cast<double>(length);
  return kind == Kind::kMean ? 1 / count : kind == Kind::kRoot ? 1 / std::sqrt(count) : 1;
}

Type SequencePool::type(Graph& /*graph*/, Operands operands) const {
  require_floating(operands[0]);
  return {operands[0].dtype(), {operands[1].size(0) - 1, operands[0].size(1)}};
}

Type Recurrent::type(Graph& graph, Operands operands) const {
  const Value inputs = operands[kInputs];
  const Value weights = operands[kWeights];
  require_floating(inputs);
  for (const Value operand : operands.subspan(kWeights)) common_dtype(std::array{inputs, operand});

  const bool padded = inputs.rank() == 3;
  const Dim sequences = padded ? graph.unify(inputs.size(1), operands[kExtents].size(0),
                                             "there are {} sequences and {} lengths")
                               : operands[kExtents].size(0) - 1;
  const Dim& directions = weights.size(0);
  const Dim& width = weights.size(1);
  const Dim units = operands.size() > kProjection ? operands[kProjection].size(1) : width;
  graph.require(Relation::kAtLeast, units * width, 1, "the cell has no units");
  graph.unify(weights.size(2), units * gates(), "the hidden weights are for {} gates, but the cell has {}");
  graph.unify(inputs.size(-1), directions * units * gates(),
              "the input is for {} gates, but the cell has {}");
  const auto expect = [&](Operand operand, const Shape& shape, std::string_view what) {
    if (operand >= operands.size()) return;
    require_rank(operands[operand], static_cast<int>(shape.size()), what);
    for (int axis = 0; axis < std::ssize(shape); ++axis)
      graph.unify(operands[operand].size(axis), shape[axis], text("{} has size {{}} in place of {{}}", what));
  };
  expect(kBias, {directions, units * gates()}, "the bias");
  expect(kHidden, {directions, sequences, width}, "the first hidden state");
  expect(kMemory, {directions, sequences, units}, "the first cell state");
  expect(kPeepholes, {directions, units * 3}, "the peepholes' weight");
  expect(kProjection, {directions, units, width}, "the projection");

  Type result;
  const auto add_state = [&](const Dim& size) {
    Shape all = inputs.shape();
    all.back() = directions * size;
    result.elements.push_back({inputs.dtype(), std::move(all)});
    result.elements.push_back({inputs.dtype(), {directions, sequences, size}});
  };
  add_state(width);
  if (cell == Cell::kLstm) add_state(units);
  return result;
}

Dim Recurrent::flops(Value result) const {
  return product(result.operand(kInputs).shape()) * result.operand(kWeights).size(1) * 2;
}

std::string Recurrent::describe() const {
  return std::array{"rnn", "lstm", "gru", "gru"}.at(static_cast<size_t>(cell));
}

Steps::Steps(std::span<const int64_t> inputs_shape, std::span<const int64_t> extents)
    : padded_(inputs_shape.size() == 3), steps_(inputs_shape[0]), extents_(extents) {
  (padded_ ? check_lengths : check_offsets)(extents, steps_);
}

}  // namespace sampan
