// How a variable is laid out over processes. None of this is saved in a program file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sampan/base/tensor.h"

namespace sampan {

// Processes arranged as an array. The default mesh is empty, and stands for "not chosen".
struct ProcessMesh {
  Ints shape;
  Ints process_ids;  // Row-major.
  std::vector<std::string> dim_names;

  bool operator==(const ProcessMesh&) const = default;
};

// Throws unless the processes are distinct and fill the shape, and each axis has a name of its own.
void check_mesh(const ProcessMesh& mesh);

// A mesh that has an identity, and may be part of another.
struct ProcessMeshDesc {
  // Ids count from 0 in each process. Throws as `check_mesh` does.
  ProcessMeshDesc(Ints topology, Ints process_group, int parent);

  ProcessMesh mesh;
  int parent;  // An id, or -1.
  int id;
};

struct TensorDistAttr {
  ProcessMesh process_mesh;
  Ints dims_mapping;  // For each axis of the tensor, the mesh axis that splits it, or -1.
  int64_t batch_dim = 0;
  std::vector<bool> dynamic_dims;
  std::map<std::string, bool> annotated;  // Which of the fields above the user chose.

  // Of a tensor that every process holds whole.
  static TensorDistAttr replicated(size_t rank);
  // Whether `annotated` may have that key.
  static bool is_field(std::string_view name);
  // Whether this can describe a tensor of that rank.
  bool fits(size_t rank) const;
};

// A value that most of its owners never have. Copies are deep; `made` shares it with whoever edits it.
template <class T>
class OnDemand {
 public:
  OnDemand() = default;
  OnDemand(const OnDemand& other) : value_(other.value_ ? std::make_shared<T>(*other.value_) : nullptr) {}
  OnDemand(OnDemand&&) noexcept = default;
  OnDemand& operator=(OnDemand other) noexcept {
    value_.swap(other.value_);
    return *this;
  }
  ~OnDemand() = default;

  // Null until it is made.
  const T* get() const { return value_.get(); }
  template <class Make>
  const std::shared_ptr<T>& made(Make make) {
    if (!value_) value_ = std::make_shared<T>(make());
    return value_;
  }

 private:
  std::shared_ptr<T> value_;
};

}  // namespace sampan
