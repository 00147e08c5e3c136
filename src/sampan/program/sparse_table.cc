#include "sampan/program/sparse_table.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"

namespace sampan {
namespace {

constexpr const char* kIndexSuffix = "@SPARSE_INDEX";
constexpr const char* kHeightSuffix = "@SPARSE_HEIGHT";

using Entry = std::array<int64_t, 2>;

std::span<Entry> entries_of(const Tensor& index) {
  return {index.as<Entry>(), static_cast<size_t>(index.count() / 2)};
}

}  // namespace

void put_table(Weights& weights, const std::string& name, const SparseTable& table) {
  const int64_t count = std::ssize(table.ids);
  if (table.values.shape().empty() || table.values.shape()[0] < count)
    invalid("the sparse table '{}' has {} ids, but values of shape {}", name, count,
            to_string(table.values.shape()));
  const Tensor index(DType::kInt64, {count, 2});
  for (int64_t row = 0; row < count; ++row) entries_of(index)[row] = {table.ids[row], row};
  std::ranges::sort(entries_of(index));
  weights[name] = table.values;
  weights[name + kIndexSuffix] = index;
  weights[name + kHeightSuffix] = Tensor::of(DType::kInt64, {}, std::span(&table.height, 1));
}

const Tensor* find_table_index(const Weights& weights, const std::string& name) {
  const auto found = weights.find(name + kIndexSuffix);
  if (found == weights.end() || !weights.contains(name)) return nullptr;
  const Tensor& index = found->second;
  if (index.dtype() != DType::kInt64 || index.shape() != Ints{index.count() / 2, 2})
    invalid("'{}' must be int64 pairs, but it is {} {}", found->first, name_of(index.dtype()),
            to_string(index.shape()));
  return &index;
}

std::optional<SparseTable> find_table(const Weights& weights, const std::string& name) {
  const Tensor* index = find_table_index(weights, name);
  if (index == nullptr) return std::nullopt;
  const auto height = weights.find(name + kHeightSuffix);
  if (height == weights.end() || height->second.count() != 1)
    invalid("the sparse table '{}' has no height", name);
  SparseTable table{Ints(index->shape()[0]),
                    load_element<int64_t>(height->second.dtype(), height->second.data(), 0),
                    weights.at(name)};
  for (const auto [id, row] : entries_of(*index)) {
    if (row < 0 || row >= std::ssize(table.ids)) invalid("the sparse table '{}' has no row {}", name, row);
    table.ids[row] = id;
  }
  return table;
}

bool is_part_of_table(const Weights& weights, const std::string& name) {
  return (name.ends_with(kIndexSuffix) || name.ends_with(kHeightSuffix)) &&
         weights.contains(name.substr(0, name.rfind('@')));
}

}  // namespace sampan
