// Lookups in embedding tables, beyond what Gather does.
#pragma once

#include "sampan/primitives/sequence.h"

namespace sampan {

// From a table that holds rows for some ids only: the row for each id, on a new last axis, of operands (rows,
// index, ids). The index is the int64 pairs (id, row) in ascending order, and the ids are int64 too.
struct SparseLookup {
  static constexpr std::string_view kName = "sparse_lookup";
  bool forgives = false;  // An id that the table lacks gives zeros. Otherwise it is an error.
  int64_t padding = -1;   // This id gives zeros regardless, unless it is -1.

  // The row for an id, or -1 for zeros.
  int64_t find(std::span<const int64_t> index, int64_t rows, int64_t id) const;

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const SparseLookup&) const = default;
};

// Side by side, for each slot, the sums over each sequence of the rows that its ids pick. Like those of
// fused.h, it is float32, and only a pass makes it. The operands are (table, int64 ids, offsets) for each
// slot in turn, and then for a sparse one its index.
struct PooledSlots {
  static constexpr std::string_view kName = "pooled_slots";

  struct Slot {
    SequencePool pool;  // Not a maximum.
    std::optional<SparseLookup> sparse;
    std::string label;  // The lookup's, for errors.

    int operand_count() const { return sparse ? 4 : 3; }
  };
  std::vector<Slot> slots;

  Type type(Graph& graph, Operands operands) const;
};

}  // namespace sampan
