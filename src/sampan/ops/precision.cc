#include "sampan/ops/precision.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"
#include "sampan/ops/attributes.h"
#include "sampan/ops/layout.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

// Outputs that are float32 beside half inputs.
constexpr auto kStatistics = std::to_array<std::string_view>(
    {"Mean", "Variance", "MeanOut", "VarianceOut", "SavedMean", "SavedVariance", "ReserveSpace"});

enum class Kind : uint8_t { kBool, kInteger, kFloating, kComplex };

Kind kind_of(DType dtype) {
  using enum Kind;
  return is_complex(dtype) ? kComplex : is_floating(dtype) ? kFloating : is_integer(dtype) ? kInteger : kBool;
}

// The narrowest dtype of the higher kind that holds both; an integer counts for no precision there.
DType wider(DType a, DType b) {
  if (kind_of(a) < kind_of(b)) std::swap(a, b);
  if (a == DType::kComplex64 && b == DType::kFloat64) return DType::kComplex128;
  if (a == b || kind_of(a) != kind_of(b)) return a;
  if (size_of(a) == size_of(b)) return is_floating(a) ? DType::kFloat32 : DType::kInt16;
  return size_of(a) > size_of(b) ? a : b;
}

// The one dtype of the promoted inputs. Empty if there are none.
std::optional<DType> promoted_dtype(const Precision& op) {
  std::vector<Promoted> inputs;
  for (const std::string_view slot : op.schema.promoted) {
    if (!is_filled(op.desc.input(slot))) continue;
    for (const std::string& name : op.desc.input(slot)) {
      const Value input = op.scope.read(name);
      inputs.push_back({input.dtype(), input.rank() == 0});
    }
  }
  if (inputs.empty()) return std::nullopt;
  DType dtype = promotion(inputs.front(), inputs.back());
  for (size_t i = 1; i < inputs.size(); ++i) dtype = wider(dtype, promotion(inputs.front(), inputs[i]));
  return dtype;
}

// The dtype of the floating-point results: the one that an attribute asks for, or else that of the inputs.
std::optional<DType> result_dtype(const Precision& op) {
  for (const char* name : {"dtype", "out_dtype"}) {
    const AttrSchema* declared = op.schema.find_attribute(name);
    if (declared == nullptr) continue;
    const Attribute* given = op.desc.find_attribute(name);
    const auto codes =
        as_numbers<int64_t>(given != nullptr ? given->value : declared->fallback.value_or(Ints()));
    const std::optional<DType> asked =
        codes && codes->size() == 1 ? dtype_from_code(codes->front()) : std::nullopt;
    if (asked && is_floating(*asked)) return asked;
  }
  if (const std::optional<DType> dtype = promoted_dtype(op); dtype && is_floating(*dtype)) return dtype;
  for (const SlotSchema& slot : op.schema.inputs) {
    const std::span<const std::string> names = op.desc.input(slot.name);
    if (!is_filled(names) || !op.scope.has_value(names[0])) continue;
    if (const DType dtype = op.scope.read(names[0]).dtype(); kind_of(dtype) >= Kind::kFloating) return dtype;
  }
  return std::nullopt;
}

// Weight-only quantisation leaves integers in the file, and their step in an attribute of each reader: one
// number, or one for each output channel.
Value dequantized(const OpDesc& desc, std::string_view slot, std::string_view name, Value weight) {
  const Attribute* given =
      is_integer(weight.dtype()) ? desc.find_attribute(text("{}_quant_scale", name)) : nullptr;
  if (given == nullptr) return weight;
  const std::optional<std::vector<double>> steps = as_numbers<double>(given->value);
  if (!steps || steps->empty()) invalid("attribute '{}' must hold numbers", given->name);
  Value step = weight.graph().add(Constant{Tensor::of(DType::kFloat32, {std::ssize(*steps)}, *steps)});
  if (steps->size() > 1)
    step = per_channel(step, weight, checked_axis(slot == "Filter" ? 0 : -1, weight.rank()));
  return cast(weight, DType::kFloat32) * step;
}

}  // namespace

DType promotion(Promoted a, Promoted b) {
  const bool alike = kind_of(a.dtype) == kind_of(b.dtype);
  const DType joined = wider(a.dtype, b.dtype);
  if (a.dtype == b.dtype || is_complex(joined)) return joined;
  if (alike && a.is_0d != b.is_0d) return (a.is_0d ? b : a).dtype;
  if (a.is_0d || b.is_0d || (alike && is_floating(joined))) return joined;
  invalid("the inputs must have one dtype, but they are {} and {}", name_of(a.dtype), name_of(b.dtype));
}

DType Precision::computed(DType dtype) const {
  return is_half(dtype) && !schema.sees_halves ? DType::kFloat32 : dtype;
}

Value Precision::input(std::string_view slot, std::string_view name) const {
  Value value = dequantized(desc, slot, name, scope.read_tensor(name));
  if (std::ranges::count(schema.promoted, slot) > 0) value = cast(value, *promoted_dtype(*this));
  return cast(value, computed(value.dtype()));
}

Value Precision::output(std::string_view slot, Value value) const {
  if (schema.sees_halves || value.dtype() != DType::kFloat32 || value.type().is_array) return value;
  const std::optional<DType> dtype = result_dtype(*this);
  if (!dtype || !is_half(*dtype)) return value;
  const bool passed_on = value.as<Cast>() != nullptr && value.operand(0).dtype() == *dtype;
  return passed_on || std::ranges::count(kStatistics, slot) == 0 ? cast(value, *dtype) : value;
}

}  // namespace sampan
