#include "boundary.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <type_traits>

namespace sampan::c {
namespace {

// Of a fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 4096> last_error;

void destroy(char* text) { delete[] text; }
void destroy(PD_IOInfo* info) { PD_IOInfoDestroy(info); }

// Each array is a size and a pointer, and owns what its elements point to.
template <class Array>
void destroy(Array* array) {
  if (array == nullptr) return;
  const auto& [size, data] = *array;
  if constexpr (std::is_pointer_v<std::remove_cvref_t<decltype(*data)>>) {
    for (size_t i = 0; i < size; ++i) destroy(data[i]);
  }
  delete[] data;
  delete array;
}

struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

template <class T>
using Owned = std::unique_ptr<T, Destroy>;

// An empty one has a pointer too: Go's binding slices it, and would panic on null.
template <class Array, class Items, class Convert>
Array* new_array(const Items& items, const Convert& convert) {
  Owned<Array> array(new Array{});
  auto& [size, data] = *array;
  data = new std::remove_reference_t<decltype(*data)>[items.size()];
  for (const auto& item : items) {
    data[size] = convert(item);
    ++size;
  }
  return array.release();
}

char* new_characters(const std::string& text) {
  char* characters = new char[text.size() + 1];
  std::copy_n(text.c_str(), text.size() + 1, characters);
  return characters;
}

PD_IOInfo* new_info(const TensorSpec& spec) {
  Owned<PD_IOInfo> info(new PD_IOInfo{.dtype = to_c(spec.dtype)});
  info->name = new_text(spec.name);
  info->shape = new_array<PD_OneDimArrayInt64>(spec.shape, narrowed<int64_t, int64_t>);
  return info.release();
}

}  // namespace

void clear_error() { last_error[0] = '\0'; }

void report_error(const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  std::fprintf(stderr, "sampan: %s\n", message);
}

PD_DataType to_c(DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return PD_DATA_FLOAT32;
    case DType::kInt32: return PD_DATA_INT32;
    case DType::kInt64: return PD_DATA_INT64;
    case DType::kUInt8: return PD_DATA_UINT8;
    case DType::kInt8: return PD_DATA_INT8;
    default: return PD_DATA_UNK;
  }
}

PD_Cstr* new_text(const std::string& text) {
  return new_array<PD_Cstr>(std::string_view(text.c_str(), text.size() + 1), [](char each) { return each; });
}

PD_OneDimArrayCstr* new_texts(const std::vector<std::string>& texts) {
  return new_array<PD_OneDimArrayCstr>(texts, new_characters);
}

PD_OneDimArrayInt32* new_shape(const Ints& shape) {
  return new_array<PD_OneDimArrayInt32>(shape, narrowed<int32_t, int64_t>);
}

PD_TwoDimArraySize* new_lod(const Lod& lod) {
  return new_array<PD_TwoDimArraySize>(
      lod, [](const Ints& level) { return new_array<PD_OneDimArraySize>(level, narrowed<size_t, int64_t>); });
}

PD_IOInfos* new_infos(const std::vector<TensorSpec>& specs) { return new_array<PD_IOInfos>(specs, new_info); }

#pragma GCC visibility push(default)
extern "C" {

const char* SampanLastError() { return last_error[0] == '\0' ? nullptr : last_error.data(); }

void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array) { destroy(array); }
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array) { destroy(array); }
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array) { destroy(array); }
void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array) { destroy(array); }
void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array) { destroy(array); }
void PD_CstrDestroy(PD_Cstr* text) { destroy(text); }
void PD_IOInfosDestroy(PD_IOInfos* infos) { destroy(infos); }

void PD_IOInfoDestroy(PD_IOInfo* info) {
  if (info == nullptr) return;
  destroy(info->name);
  destroy(info->shape);
  delete info;
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace sampan::c
