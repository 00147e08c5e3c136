#include "sampan/program/distribution.h"

#include <algorithm>
#include <atomic>
#include <set>

#include "sampan/base/error.h"

namespace sampan {
namespace {

template <class T>
bool are_distinct(const std::vector<T>& items) {
  return std::set<T>(items.begin(), items.end()).size() == items.size();
}

// Divides, since the product of a bad shape could overflow.
bool holds_exactly(const Ints& shape, int64_t count) {
  if (shape.empty()) return count == 0;
  for (const int64_t size : shape) {
    if (size <= 0 || count % size != 0) return false;
    count /= size;
  }
  return count == 1;
}

}  // namespace

void check_mesh(const ProcessMesh& mesh) {
  if (!holds_exactly(mesh.shape, std::ssize(mesh.process_ids))) {
    invalid("{} processes do not fill a mesh of shape [{}]", mesh.process_ids.size(), join(mesh.shape));
  }
  if (!are_distinct(mesh.process_ids)) {
    invalid("a mesh needs distinct processes, but has [{}]", join(mesh.process_ids));
  }
  if (mesh.dim_names.size() != mesh.shape.size() || !are_distinct(mesh.dim_names)) {
    invalid("a mesh of {} axes needs as many distinct names, but has [{}]", mesh.shape.size(),
            join(mesh.dim_names));
  }
}

ProcessMeshDesc::ProcessMeshDesc(Ints topology, Ints process_group, int parent)
    : mesh{std::move(topology), std::move(process_group)}, parent(parent) {
  for (size_t axis = 0; axis < mesh.shape.size(); ++axis) mesh.dim_names.push_back(text("d{}", axis));
  check_mesh(mesh);
  static std::atomic<int> count = 0;
  id = count++;
}

TensorDistAttr TensorDistAttr::replicated(size_t rank) {
  return {.dims_mapping = Ints(rank, -1), .dynamic_dims = std::vector<bool>(rank)};
}

bool TensorDistAttr::is_field(std::string_view name) {
  return name == "process_mesh" || name == "dims_mapping" || name == "batch_dim" || name == "dynamic_dims";
}

bool TensorDistAttr::fits(size_t rank) const {
  Ints splitting = dims_mapping;
  std::erase(splitting, -1);
  const auto is_mesh_axis = [&](int64_t axis) {
    return axis >= 0 && (process_mesh.shape.empty() || axis < std::ssize(process_mesh.shape));
  };
  const auto axes = static_cast<int64_t>(rank);
  return dims_mapping.size() == rank && are_distinct(splitting) &&
         std::ranges::all_of(splitting, is_mesh_axis) &&
         (rank == 0 || (batch_dim >= -axes && batch_dim < axes)) &&
         (dynamic_dims.empty() || dynamic_dims.size() == rank) &&
         std::ranges::all_of(annotated, [](const auto& entry) { return is_field(entry.first); });
}

}  // namespace sampan
