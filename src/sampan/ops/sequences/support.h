// What the operators on sequences share, in their lowerings and in their host functions.
#pragma once

#include "sampan/ops/lowering.h"
#include "sampan/ops/shapes.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/sequence.h"

namespace sampan::sequences {

// The LoD of an input that must have one. Where only types are wanted, one level is assumed.
std::vector<Value> required_lod(const Lowering& op, std::string_view slot, size_t index = 0);
// Its innermost level.
inline Value offsets_of(const Lowering& op, std::string_view slot, size_t index = 0) {
  return required_lod(op, slot, index).back();
}
// For the operators that take no nested sequences.
Value only_level_of(const Lowering& op, std::string_view slot, size_t index = 0);

inline Dim sequence_count(Value offsets) { return offsets.size(0) - 1; }
// An input that has a first axis.
Value rows_in(const Lowering& op, std::string_view slot);

// The shape of `x`, with `leading` in place of its first axis.
Shape with_leading(Value x, Shape leading);
// An input that holds one integer for each of `count` sequences, as an int64 vector.
Value lengths_in(const Lowering& op, std::string_view slot, const Dim& count);
// An input of integers, as an int64 vector.
Value integers_in(const Lowering& op, std::string_view slot);
// The greatest of some integers, or 0 if that is greater.
Dim longest(Value lengths);

// A batch that is packed, or else padded, as an operator's optional input of lengths decides.
struct Batch {
  Value rows;     // Packed: [rows, width]. Padded: [sequences, steps, width].
  Value extents;  // The offsets, or the lengths.
  Dim count;

  bool padded() const { return rows.rank() == 3; }
};
Batch packed_batch(const Lowering& op, std::string_view slot);
// `x` is [sequences, steps, ...].
Batch padded_batch(const Lowering& op, Value x, std::string_view lengths_slot);
Batch batch_in(const Lowering& op, std::string_view slot, std::string_view lengths_slot);

// For host functions.

std::span<const int64_t> integers_of(const Tensor& tensor);
Tensor vector_of(std::span<const int64_t> integers);
// The rows of each sequence. Both throw for extents that do not fit.
std::vector<Range> sequences_in(const Tensor& offsets, int64_t rows);
// From the two parts of a Batch. A padded one counts its rows through all the sequences.
std::vector<Range> sequences_in(const Tensor& rows, const Tensor& extents);

}  // namespace sampan::sequences
