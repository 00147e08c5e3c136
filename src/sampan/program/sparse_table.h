// A SelectedRows among a program's weights: an embedding table that holds rows for some ids only. Its values
// go by the variable's own name, and the rest by names that are made from it.
#pragma once

#include "sampan/program/program.h"

namespace sampan {

struct SparseTable {
  Ints ids;  // Of the first rows of `values`, in order.
  int64_t height = 0;
  Tensor values;
};

// Throws if the values have too few rows.
void put_table(Weights& weights, const std::string& name, const SparseTable& table);
// Empty when that weight is absent, or dense.
std::optional<SparseTable> find_table(const Weights& weights, const std::string& name);
// The table's int64 pairs (id, row), in ascending order; or null, likewise.
const Tensor* find_table_index(const Weights& weights, const std::string& name);
// Whether the weight is one of those that go with a table's values.
bool is_part_of_table(const Weights& weights, const std::string& name);

}  // namespace sampan
