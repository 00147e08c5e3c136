// Most operators on sequences only choose rows. The host works out which from the offsets, as int64 indices,
// and `take` then moves the data, whatever its dtype.
#pragma once

#include "sampan/ops/sequences/support.h"

namespace sampan::sequences {

// Each of these takes the offsets of a batch, and the number of its rows.

// For each row, the number of its sequence.
Value sequence_of_each_row(Value offsets, const Dim& rows);
// The rows, with each sequence's in reverse.
Value reversed_rows(Value offsets, const Dim& rows);
// [sequences, steps]: the rows of each, and past its end the index `rows`. None may be longer.
Value padded_rows(Value offsets, const Dim& rows, const Dim& steps);

// The `size` positions from `start` on, counted from each row's own.
struct Context {
  int64_t start;
  int64_t size;
  // Positions outside the sequence have padding rows of their own, which follow the batch's: first those
  // before it, and then those after. Otherwise they all share one.
  bool has_own_padding = false;

  int64_t before() const { return std::max<int64_t>(-start, 0); }
  int64_t after() const { return std::max<int64_t>(start + size - 1, 0); }
};
// [rows, context.size]
Value context_rows(Value offsets, const Dim& rows, const Context& context);

// A new batch: the old row that each of its rows is, and its offsets.
struct Selection {
  Value rows;
  Value offsets;
};

// Each sequence, as many times as the one of `pattern` with its number is long.
Selection repeated_sequences(Value offsets, const Dim& rows, Value pattern);
// Of each sequence, `lengths` rows from `starts` on.
Selection sliced_sequences(Value offsets, const Dim& rows, Value starts, Value lengths);
// Sequence i of each batch in turn, joined into one. The rows are counted through all the batches.
Selection joined_sequences(std::span<const Value> offsets, const Shape& rows);
// The rows of a padded batch that are not padding.
Selection unpadded_sequences(const Batch& batch);
// Those of a packed batch of int64 tokens that are not among `unwanted`.
Selection sequences_without(Value tokens, Value offsets, Ints unwanted);

// The offsets, once they are known to fit `rows` of `width` elements, for rows of `new_width`.
Value rescaled_offsets(Value offsets, const Dim& rows, const Dim& width = 1, const Dim& new_width = 1);

}  // namespace sampan::sequences
