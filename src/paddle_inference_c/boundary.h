// What crosses between C and C++: errors, pointers that may be null, and arrays that the caller comes to own.
#pragma once

#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pd_inference_api.h"
#include "sampan/api/model.h"
#include "sampan/base/error.h"

namespace sampan::c {

void clear_error();
void report_error(const char* message) noexcept;

// The result of `action`, or zero if it throws.
template <class Action>
auto guarded(const Action& action) noexcept -> decltype(action()) {
  try {
    clear_error();
    return action();
  } catch (const std::exception& error) {
    report_error(error.what());
    return decltype(action())();
  }
}

template <class T>
T* required(T* pointer, std::string_view what) {
  if (pointer == nullptr) invalid("{} must not be null", what);
  return pointer;
}

// `data` may be null when there is nothing in it.
template <class T>
std::span<T> required(T* data, size_t size, std::string_view what) {
  return {size == 0 ? data : required(data, what), size};
}

template <class To, class From>
To narrowed(From value) {
  if (!std::in_range<To>(value))
    fail(ErrorKind::kOutOfRange, "{} does not fit the {} bits that the C API has for it", value,
         8 * sizeof(To));
  return static_cast<To>(value);
}

PD_DataType to_c(DType dtype);

// Each result goes to its type's Destroy function.
PD_Cstr* new_text(const std::string& text);
PD_OneDimArrayCstr* new_texts(const std::vector<std::string>& texts);
PD_OneDimArrayInt32* new_shape(const Ints& shape);
PD_TwoDimArraySize* new_lod(const Lod& lod);
PD_IOInfos* new_infos(const std::vector<TensorSpec>& specs);

}  // namespace sampan::c
