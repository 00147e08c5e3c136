#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sampan/base/dtype.h"

#pragma GCC visibility push(default)
namespace sampan {

using Ints = std::vector<int64_t>;

// Paddle's own limit.
constexpr int kMaxRank = 9;

// Both throw when a size is negative or the product overflows.
int64_t element_count(std::span<const int64_t> shape);
int64_t byte_count(DType dtype, std::span<const int64_t> shape);

// "[1,3,48,320]"
std::string to_string(std::span<const int64_t> shape);

// A dense row-major array. Copies share the elements.
class Tensor {
 public:
  Tensor() = default;
  // Allocates, and leaves the elements uninitialised.
  Tensor(DType dtype, Ints shape);
  // `data` is aligned for `dtype` and large enough. One with an empty owner borrows the caller's memory.
  Tensor(DType dtype, Ints shape, std::shared_ptr<std::byte> data);

  // A tensor of `values`, converted to `dtype`.
  static Tensor of(DType dtype, Ints shape, std::span<const double> values);
  static Tensor of(DType dtype, Ints shape, std::span<const int64_t> values);

  bool defined() const { return data_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  int64_t count() const { return count_; }
  int64_t bytes() const { return count_ * size_of(dtype_); }

  std::byte* data() const { return data_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_.get());
  }

  // Whether the elements are borrowed, or another tensor has them too.
  bool is_shared() const { return data_.use_count() != 1; }

  // The same elements under another shape.
  Tensor reshaped(Ints shape) const;

 private:
  DType dtype_ = DType::kFloat32;
  Ints shape_;
  int64_t count_ = 0;
  std::shared_ptr<std::byte> data_;
};

}  // namespace sampan
#pragma GCC visibility pop
