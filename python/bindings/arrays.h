// Tensors to and from Python's arrays, without a copy wherever the memory allows.
#pragma once

#include <string_view>
#include <vector>

#include "bindings.h"
#include "sampan/api/variable.h"

namespace sampan::python {

// A Python object, and the type that the stubs give it.
template <nb::detail::descr kName>
struct Annotated : nb::object {
  static constexpr auto Name = kName;  // NOLINT(readability-identifier-naming): nanobind's name for it.
  using nb::object::object;
  Annotated(nb::object value) : nb::object(std::move(value)) {}
};

using Array = Annotated<nb::detail::const_name("numpy.typing.NDArray[typing.Any]")>;
using Results = Annotated<nb::detail::const_name("list[typing.Any]")>;
using NumpyDType = Annotated<nb::detail::const_name("numpy.dtype[typing.Any]")>;
using Shape = Annotated<nb::detail::const_name("tuple[int, ...]")>;

// `value` is a NumPy array or scalar, or a DLPack tensor on the CPU. The result shares its memory, and keeps
// it alive, unless it is strided, unaligned or byte-swapped. `feed` names it in errors.
Tensor to_tensor(nb::handle value, std::string_view feed);
// The same, or a LoDTensor.
LodTensor to_feed(nb::handle value, std::string_view feed);

// With elements of its own.
Tensor copy_of(const Tensor& tensor);

// A writable array that owns the tensor. NumPy has no bfloat16, so that comes as its bits, in uint16.
Array to_array(Tensor tensor);
// Arrays, or else LoDTensors.
Results to_results(std::vector<LodTensor> values, bool return_numpy);

NumpyDType to_numpy(DType dtype);
Shape to_tuple(const Ints& shape);

}  // namespace sampan::python
