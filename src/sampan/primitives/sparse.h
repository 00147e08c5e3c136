// Embedding tables that hold rows for some ids only.
#pragma once

#include "sampan/ir/graph.h"

namespace sampan {

// The row for each id, on a new last axis, of operands (rows, index, ids). The index is the int64 pairs
// (id, row) in ascending order, and the ids are int64 too.
struct SparseLookup {
  static constexpr std::string_view kName = "sparse_lookup";
  bool forgives = false;  // An id that the table lacks gives zeros. Otherwise it is an error.
  int64_t padding = -1;   // This id gives zeros regardless, unless it is -1.

  // The row for an id, or -1 for zeros.
  int64_t find(std::span<const int64_t> index, int64_t rows, int64_t id) const;

  Type type(Graph& graph, Operands operands) const;
  bool operator==(const SparseLookup&) const = default;
};

}  // namespace sampan
