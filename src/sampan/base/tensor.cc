#include "sampan/base/tensor.h"

#include <utility>

#include "sampan/base/error.h"
#include "sampan/base/memory.h"

namespace sampan {
namespace {

// Zeros are left out of the overflow check, so the strides of an empty tensor are safe to compute too.
int64_t checked_product(int64_t product, std::span<const int64_t> shape) {
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) invalid("the shape {} has a negative size", to_string(shape));
    empty |= size == 0;
    if (size > 0 && __builtin_mul_overflow(product, size, &product)) {
      fail(ErrorKind::kResourceExhausted, "a tensor of shape {} is too large to address", to_string(shape));
    }
  }
  return empty ? 0 : product;
}

template <class Number>
Tensor filled(DType dtype, Ints shape, std::span<const Number> values) {
  if (element_count(shape) != std::ssize(values)) {
    invalid("the shape {} needs {} values, but there are {}", to_string(shape), element_count(shape),
            values.size());
  }
  Tensor tensor(dtype, std::move(shape));
  for (int64_t i = 0; i < tensor.count(); ++i) store_element(dtype, tensor.data(), i, values[i]);
  return tensor;
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) { return checked_product(1, shape); }
int64_t byte_count(DType dtype, std::span<const int64_t> shape) {
  return checked_product(size_of(dtype), shape);
}

std::string to_string(std::span<const int64_t> shape) { return "[" + join(shape, ",") + "]"; }

Tensor::Tensor(DType dtype, Ints shape) : Tensor(dtype, std::move(shape), nullptr) {
  data_ = allocate_shared_bytes(byte_count(dtype_, shape_));
}

Tensor::Tensor(DType dtype, Ints shape, std::shared_ptr<std::byte> data)
    : dtype_(dtype), shape_(std::move(shape)), count_(element_count(shape_)), data_(std::move(data)) {}

Tensor Tensor::of(DType dtype, Ints shape, std::span<const double> values) {
  return filled(dtype, std::move(shape), values);
}

Tensor Tensor::of(DType dtype, Ints shape, std::span<const int64_t> values) {
  return filled(dtype, std::move(shape), values);
}

Tensor Tensor::reshaped(Ints shape) const {
  SAMPAN_ASSERT(element_count(shape) == count_);
  return {dtype_, std::move(shape), data_};
}

}  // namespace sampan
