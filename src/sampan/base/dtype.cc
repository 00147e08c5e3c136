#include "sampan/base/dtype.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "sampan/base/convert.h"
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

// A sign bit, an exponent and a fraction, in 16 bits.
class HalfFormat {
 public:
  explicit HalfFormat(DType dtype)
      : fraction_bits_(dtype == DType::kFloat16 ? 10 : 7), bias_((1 << (14 - fraction_bits_)) - 1) {}

  double decode(uint16_t bits) const {
    const int magnitude = bits & ~kSign;
    const int field = std::max(magnitude >> fraction_bits_, 1);  // Subnormals have the lowest exponent.
    const int units = magnitude - ((field - 1) << fraction_bits_);
    const double size = magnitude < infinity()    ? std::ldexp(units, field - bias_ - fraction_bits_)
                        : magnitude == infinity() ? std::numeric_limits<double>::infinity()
                                                  : std::numeric_limits<double>::quiet_NaN();
    return (bits & kSign) != 0 ? -size : size;
  }

  // Ties go to the even neighbour.
  uint16_t encode(double value) const {
    const int sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) return sign | infinity() | 1 << (fraction_bits_ - 1);
    const int exponent = std::max(std::ilogb(value), 1 - bias_);
    if (exponent > bias_) return sign | infinity();
    // Rounding up may carry into the exponent, and so reach infinity.
    const auto units =
        static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits_ - exponent)));
    return sign | (((exponent + bias_ - 1) << fraction_bits_) + units);
  }

 private:
  static constexpr int kSign = 0x8000;

  int infinity() const { return (2 * bias_ + 1) << fraction_bits_; }

  int fraction_bits_;
  int bias_;
};

}  // namespace

std::string_view name_of(DType dtype) { return facts_of(dtype).name; }
int64_t size_of(DType dtype) { return facts_of(dtype).size; }
bool is_floating(DType dtype) { return facts_of(dtype).family == 'f'; }
bool is_integer(DType dtype) { return facts_of(dtype).family == 'i'; }

bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }
bool is_complex(DType dtype) { return dtype == DType::kComplex64 || dtype == DType::kComplex128; }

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
  if (is_half(dtype))
    return convert<Number>(HalfFormat(dtype).decode(reinterpret_cast<const uint16_t*>(data)[index]));
  return visit_dtype(dtype,
                     [&]<class T>(T) { return convert<Number>(reinterpret_cast<const T*>(data)[index]); });
}

template <class Number>
void store_element(DType dtype, std::byte* data, int64_t index, Number value) {
  if (dtype == DType::kBool) value = value != 0;
  if (is_half(dtype)) {
    reinterpret_cast<uint16_t*>(data)[index] = HalfFormat(dtype).encode(static_cast<double>(value));
  } else if (is_complex(dtype)) {
    const DType part = dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
    store_element(part, data, 2 * index, value);
    store_element(part, data, 2 * index + 1, Number{0});
  } else {
    visit_dtype(dtype, [&]<class T>(T) { reinterpret_cast<T*>(data)[index] = convert<T>(value); });
  }
}

template double load_element(DType, const std::byte*, int64_t);
template int64_t load_element(DType, const std::byte*, int64_t);
template void store_element(DType, std::byte*, int64_t, double);
template void store_element(DType, std::byte*, int64_t, int64_t);

}  // namespace sampan
