#include "arrays.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "sampan/base/error.h"

namespace sampan::python {
namespace {

using Code = nb::dlpack::dtype_code;
using View = nb::ndarray<nb::ro>;

struct Element {
  DType dtype;
  Code code;

  nb::dlpack::dtype in_dlpack() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
  }
};

constexpr auto kElements = std::to_array<Element>({
    {DType::kFloat32, Code::Float},
    {DType::kInt64, Code::Int},
    {DType::kInt32, Code::Int},
    {DType::kBool, Code::Bool},
    {DType::kFloat64, Code::Float},
    {DType::kUInt8, Code::UInt},
    {DType::kInt8, Code::Int},
    {DType::kInt16, Code::Int},
    {DType::kFloat16, Code::Float},
    {DType::kBFloat16, Code::UInt},  // NumPy has no bfloat16, so Paddle passes its bits.
    {DType::kBFloat16, Code::Bfloat},
    {DType::kComplex64, Code::Complex},
    {DType::kComplex128, Code::Complex},
});

nb::module_ numpy() { return nb::module_::import_("numpy"); }

bool is_row_major(const View& view) {
  int64_t stride = 1;
  for (size_t axis = view.ndim(); axis-- > 0;) {
    if (view.shape(axis) != 1 && view.stride(axis) != stride) return false;
    stride *= view.shape_ptr()[axis];
  }
  return true;
}

// Empty unless `value` exports memory that can be read as a Tensor in place.
std::optional<Tensor> borrow(nb::handle value, std::string_view feed) {
  const auto view = std::make_shared<View>();
  if (!nb::try_cast(value, *view, /*convert=*/false)) return std::nullopt;
  if (view->device_type() != nb::device::cpu::value) {
    invalid("feed '{}' must be in CPU memory, but is on a device of DLPack type {}", feed,
            view->device_type());
  }
  const auto* element = std::ranges::find(kElements, view->dtype(), &Element::in_dlpack);
  if (element == kElements.end()) return std::nullopt;

  Ints shape(view->shape_ptr(), view->shape_ptr() + view->ndim());
  if (view->size() == 0) return Tensor(element->dtype, std::move(shape));  // Its address may be null.
  const size_t alignment = view->itemsize() / (element->code == Code::Complex ? 2 : 1);
  if (!is_row_major(*view) || reinterpret_cast<uintptr_t>(view->data()) % alignment != 0) return std::nullopt;
  auto* data = static_cast<std::byte*>(const_cast<void*>(view->data()));
  return Tensor(element->dtype, std::move(shape), std::shared_ptr<std::byte>(view, data));
}

nb::object as_numpy(nb::handle value, std::string_view feed) {
  const nb::module_ np = numpy();
  if (nb::isinstance(value, np.attr("ndarray")) || nb::isinstance(value, np.attr("generic"))) {
    return np.attr("asarray")(value);
  }
  if (nb::hasattr(value, "__dlpack__")) return np.attr("from_dlpack")(value);
  throw nb::type_error(text("feed '{}' must be a NumPy array or a DLPack tensor, but is a {}", feed,
                            nb::inst_name(value).c_str())
                           .c_str());
}

}  // namespace

Tensor to_tensor(nb::handle value, std::string_view feed) {
  if (std::optional<Tensor> tensor = borrow(value, feed)) return *std::move(tensor);

  const nb::object array = as_numpy(value, feed);
  const nb::object dtype = array.attr("dtype");
  const nb::str name = dtype.attr("name");
  if (dtype_from_name(name.c_str()) || std::string_view(name.c_str()) == "uint16") {
    const nb::object plain = array.attr("astype")(dtype.attr("newbyteorder")("="), "order"_a = "C");
    if (std::optional<Tensor> tensor = borrow(plain, feed)) return *std::move(tensor);
  }
  invalid("feed '{}' has the dtype {}, which no model takes; convert it with astype()", feed, name.c_str());
}

LodTensor to_feed(nb::handle value, std::string_view feed) {
  if (!nb::isinstance<LodTensor>(value)) return {to_tensor(value, feed)};
  const auto& given = nb::cast<const LodTensor&>(value);
  if (!given.tensor.defined()) invalid("the feed '{}' is not initialised", feed);
  return given;
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy(tensor.dtype(), tensor.shape());
  std::copy_n(tensor.data(), tensor.bytes(), copy.data());
  return copy;
}

Array to_array(Tensor tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype dtype = std::ranges::find(kElements, tensor.dtype(), &Element::dtype)->in_dlpack();
  std::byte* const data = tensor.data();
  auto owned = std::make_unique<Tensor>(std::move(tensor));
  const nb::capsule owner(owned.get(), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  std::ignore = owned.release();
  return nb::cast(nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, dtype));
}

Results to_results(std::vector<LodTensor> values, bool return_numpy) {
  // The class is bound when it is first named.
  if (!return_numpy) nb::getattr(nb::module_::import_("sampan._native"), "LoDTensor");
  nb::list results;
  for (LodTensor& value : values)
    results.append(return_numpy ? to_array(std::move(value.tensor)) : nb::cast(std::move(value)));
  return nb::object(std::move(results));
}

NumpyDType to_numpy(DType dtype) {
  return numpy().attr("dtype")(dtype == DType::kBFloat16 ? "uint16" : name_of(dtype));
}

Shape to_tuple(const Ints& shape) {
  nb::list sizes;
  for (const int64_t size : shape) sizes.append(size);
  return nb::object(nb::tuple(sizes));
}

}  // namespace sampan::python
