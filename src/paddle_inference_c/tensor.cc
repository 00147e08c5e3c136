#include <algorithm>

#include "boundary.h"
#include "session.h"

namespace sampan::c {
namespace {

template <class Action>
auto with_port(PD_Tensor* tensor, const Action& action) {
  return guarded([&] {
    const std::scoped_lock held(required(tensor, "the tensor")->session->lock);
    return action(tensor->port);
  });
}

// Most setters return nothing, so a failure must stop the next run, or that would answer for older data.
template <class Action>
auto with_input(PD_Tensor* tensor, const Action& action) {
  return with_port(tensor, [&](Port& port) {
    if (!port.is_input) invalid("cannot change '{}', which is an output", port.spec.name);
    try {
      return action(port);
    } catch (const Error& error) {
      port.value.tensor = {};
      throw error.within(text("the input '{}'", port.spec.name));
    }
  });
}

const Tensor& writable(Port& input, DType dtype) {
  Tensor& tensor = input.value.tensor;
  if (tensor.defined() && tensor.dtype() == dtype) return tensor;
  if (std::ranges::any_of(input.shape, [](int64_t size) { return size < 0; }))
    invalid("its shape is {}: give it its sizes with PD_TensorReshape first", to_string(input.shape));
  return tensor = Tensor(dtype, input.shape, input.recycler.allocate(byte_count(dtype, input.shape)));
}

const Tensor& readable(const Port& port, DType dtype) {
  const Tensor& tensor = port.value.tensor;
  if (!tensor.defined()) {
    fail(ErrorKind::kPreconditionNotMet, "'{}' has no data: {}", port.spec.name,
         port.is_input ? "nothing has been copied in" : "the predictor has not run, or its last run failed");
  }
  if (tensor.dtype() != dtype)
    invalid("'{}' was read as {}, but it is {}", port.spec.name, name_of(dtype), name_of(tensor.dtype()));
  return tensor;
}

template <class T>
void copy_in(PD_Tensor* tensor, DType dtype, const T* data) {
  with_input(tensor, [&](Port& input) {
    const Tensor& target = writable(input, dtype);
    std::ranges::copy(required(data, target.count(), "the data"), target.as<T>());
  });
}

template <class T>
void copy_out(PD_Tensor* tensor, DType dtype, T* data) {
  with_port(tensor, [&](const Port& port) {
    const Tensor& source = readable(port, dtype);
    std::copy_n(source.as<T>(), source.count(), required(data, source.count(), "the destination").data());
  });
}

template <class T>
T* mutable_data(PD_Tensor* tensor, DType dtype, PD_PlaceType place) {
  return with_input(tensor, [&](Port& input) {
    if (place != PD_PLACE_CPU)
      fail(ErrorKind::kUnavailable, "the place {} is not available: Sampan runs on PD_PLACE_CPU", place);
    return writable(input, dtype).as<T>();
  });
}

template <class T>
T* data_of(PD_Tensor* tensor, DType dtype, PD_PlaceType* place, int32_t* count) {
  return with_port(tensor, [&](const Port& port) {
    *required(place, "the place") = PD_PLACE_CPU;
    *required(count, "the count") = 0;
    const Tensor& value = readable(port, dtype);
    *count = narrowed<int32_t>(value.count());
    return value.as<T>();
  });
}

Lod to_lod(const PD_TwoDimArraySize& levels) {
  Lod lod;
  for (const PD_OneDimArraySize* level : required(levels.data, levels.size, "the LoD's levels")) {
    required(level, "a level of the LoD");
    Ints& offsets = lod.emplace_back();
    for (const size_t offset : required(level->data, level->size, "the LoD's offsets"))
      offsets.push_back(narrowed<int64_t>(offset));
  }
  return lod;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void PD_TensorDestroy(PD_Tensor* tensor) { delete tensor; }

const char* PD_TensorGetName(PD_Tensor* tensor) {
  return with_port(tensor, [](const Port& port) { return port.spec.name.c_str(); });
}

PD_DataType PD_TensorGetDataType(PD_Tensor* tensor) {
  return with_port(tensor, [](const Port& port) {
    return to_c(port.value.tensor.defined() ? port.value.tensor.dtype() : port.spec.dtype);
  });
}

PD_OneDimArrayInt32* PD_TensorGetShape(PD_Tensor* tensor) {
  return with_port(tensor, [](const Port& port) {
    // Go's binding drops the result of a run, and its callers size their buffers by this.
    return new_shape(port.is_input                 ? port.shape
                     : port.value.tensor.defined() ? port.value.tensor.shape()
                                                   : Ints{0});
  });
}

void PD_TensorReshape(PD_Tensor* tensor, size_t rank, int32_t* shape) {
  with_input(tensor, [&](Port& input) {
    input.shape = {-1};  // After a failure, data meant for the new shape must not be read at the old one.
    if (rank > kMaxRank) invalid("a shape has at most {} sizes, but this has {}", kMaxRank, rank);
    const std::span given = required(shape, rank, "the shape");
    const Ints sizes(given.begin(), given.end());
    Tensor& value = input.value.tensor;
    value = element_count(sizes) == value.count() && value.defined() ? value.reshaped(sizes) : Tensor();
    input.shape = sizes;
  });
}

void PD_TensorSetLod(PD_Tensor* tensor, PD_TwoDimArraySize* lod) {
  with_input(tensor, [&](Port& input) {
    input.value.lod.clear();
    input.value.lod = to_lod(*required(lod, "the LoD"));
  });
}

PD_TwoDimArraySize* PD_TensorGetLod(PD_Tensor* tensor) {
  return with_port(tensor, [](const Port& port) { return new_lod(port.value.lod); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): `Element` is a type.
#define SAMPAN_TENSOR_ACCESS(Suffix, Element, dtype)                                                   \
  void PD_TensorCopyFromCpu##Suffix(PD_Tensor* tensor, const Element* data) {                          \
    copy_in(tensor, dtype, data);                                                                      \
  }                                                                                                    \
  void PD_TensorCopyToCpu##Suffix(PD_Tensor* tensor, Element* data) { copy_out(tensor, dtype, data); } \
  Element* PD_TensorMutableData##Suffix(PD_Tensor* tensor, PD_PlaceType place) {                       \
    return mutable_data<Element>(tensor, dtype, place);                                                \
  }                                                                                                    \
  Element* PD_TensorData##Suffix(PD_Tensor* tensor, PD_PlaceType* place, int32_t* count) {             \
    return data_of<Element>(tensor, dtype, place, count);                                              \
  }

// NOLINTEND(bugprone-macro-parentheses)

SAMPAN_TENSOR_ACCESS(Float, float, DType::kFloat32)
SAMPAN_TENSOR_ACCESS(Int64, int64_t, DType::kInt64)
SAMPAN_TENSOR_ACCESS(Int32, int32_t, DType::kInt32)
SAMPAN_TENSOR_ACCESS(Uint8, uint8_t, DType::kUInt8)
SAMPAN_TENSOR_ACCESS(Int8, int8_t, DType::kInt8)

}  // extern "C"
#pragma GCC visibility pop
}  // namespace sampan::c
