// Element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#pragma GCC visibility push(default)
namespace sampan {

// The values are Paddle's codes, as files and `dtype` attributes hold them.
enum class DType : uint8_t {
  kBool = 0,
  kInt16 = 1,
  kInt32 = 2,
  kInt64 = 3,
  kFloat16 = 4,
  kFloat32 = 5,
  kFloat64 = 6,
  kUInt8 = 20,
  kInt8 = 21,
  kBFloat16 = 22,
  kComplex64 = 23,
  kComplex128 = 24,
};

// NumPy's name: "float32".
std::string_view name_of(DType dtype);
int64_t size_of(DType dtype);
bool is_floating(DType dtype);
bool is_integer(DType dtype);
// float16 or bfloat16, which count as floating too.
bool is_half(DType dtype);
bool is_complex(DType dtype);

std::optional<DType> dtype_from_code(int64_t code);
std::optional<DType> dtype_from_name(std::string_view name);

[[noreturn]] void no_arithmetic_for(DType dtype);

// Calls `action` with a zero of the C++ type of `dtype`. Throws for the types that have none.
template <class Action>
auto visit_dtype(DType dtype, Action&& action) {
  switch (dtype) {
    case DType::kBool:  // As a byte: a file or a feed may hold any value there.
    case DType::kUInt8: return action(uint8_t{});
    case DType::kInt8: return action(int8_t{});
    case DType::kInt16: return action(int16_t{});
    case DType::kInt32: return action(int32_t{});
    case DType::kInt64: return action(int64_t{});
    case DType::kFloat32: return action(float{});
    case DType::kFloat64: return action(double{});
    default: no_arithmetic_for(dtype);
  }
}

inline void require_arithmetic(DType dtype) {
  visit_dtype(dtype, [](auto /*zero*/) {});
}

// One element at a time, converted as a cast does: plain and slow, for constants and reference kernels.
// `Number` is double or int64_t.
template <class Number>
Number load_element(DType dtype, const std::byte* data, int64_t index);
template <class Number>
void store_element(DType dtype, std::byte* data, int64_t index, Number value);

}  // namespace sampan
#pragma GCC visibility pop
