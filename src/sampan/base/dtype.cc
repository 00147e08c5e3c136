#pragma GCC visibility push(default)  // The header is public.
#include "sampan/base/dtype.h"
#pragma GCC visibility pop

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "sampan/base/error.h"

namespace sampan {
namespace {

struct Facts {
  DType dtype;
  std::string_view name;
  int64_t size;
  char family;  // NumPy's kind
};

constexpr auto kFacts = std::to_array<Facts>({
    {DType::kFloat32, "float32", 4, 'f'},
    {DType::kInt64, "int64", 8, 'i'},
    {DType::kInt32, "int32", 4, 'i'},
    {DType::kBool, "bool", 1, 'b'},
    {DType::kFloat64, "float64", 8, 'f'},
    {DType::kUInt8, "uint8", 1, 'i'},
    {DType::kInt8, "int8", 1, 'i'},
    {DType::kInt16, "int16", 2, 'i'},
    {DType::kFloat16, "float16", 2, 'f'},
    {DType::kBFloat16, "bfloat16", 2, 'f'},
    {DType::kComplex64, "complex64", 8, 'c'},
    {DType::kComplex128, "complex128", 16, 'c'},
});

const Facts& facts_of(DType dtype) { return *std::ranges::find(kFacts, dtype, &Facts::dtype); }

// C++ leaves a float that no integer can hold undefined; we give what x86 gives.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    return static_cast<To>(std::abs(value) < -static_cast<From>(kLowest) ? static_cast<Wide>(value)
                                                                         : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

std::string_view name_of(DType dtype) { return facts_of(dtype).name; }
int64_t size_of(DType dtype) { return facts_of(dtype).size; }
bool is_floating(DType dtype) { return facts_of(dtype).family == 'f'; }
bool is_integer(DType dtype) { return facts_of(dtype).family == 'i'; }

bool is_half(DType dtype) { return is_floating(dtype) && size_of(dtype) == 2; }
bool is_complex(DType dtype) { return facts_of(dtype).family == 'c'; }

std::optional<DType> dtype_from_code(int64_t code) {
  for (const Facts& facts : kFacts) {
    if (static_cast<int64_t>(facts.dtype) == code) return facts.dtype;
  }
  return std::nullopt;
}

std::optional<DType> dtype_from_name(std::string_view name) {
  const auto* found = std::ranges::find(kFacts, name, &Facts::name);
  return found == kFacts.end() ? std::nullopt : std::optional(found->dtype);
}

void no_arithmetic_for(DType dtype) { unimplemented("arithmetic on {} is not supported", name_of(dtype)); }

template <class Number>
Number load_element(DType dtype, const std::byte* data, int64_t index) {
  if (dtype == DType::kBool) return data[index] != std::byte{0};
  return visit_dtype(dtype,
                     [&]<class T>(T) { return convert<Number>(reinterpret_cast<const T*>(data)[index]); });
}

template <class Number>
void store_element(DType dtype, std::byte* data, int64_t index, Number value) {
  if (dtype == DType::kBool) value = value != 0;
  visit_dtype(dtype, [&]<class T>(T) { reinterpret_cast<T*>(data)[index] = convert<T>(value); });
}

template double load_element(DType, const std::byte*, int64_t);
template int64_t load_element(DType, const std::byte*, int64_t);
template void store_element(DType, std::byte*, int64_t, double);
template void store_element(DType, std::byte*, int64_t, int64_t);

}  // namespace sampan
