// Resizing along one, two or three axes. A sequence is an image of one row, and a volume is resized frame by
// frame and then along its depth.
#include <algorithm>

#include "sampan/ops/layout.h"
#include "sampan/ops/windows.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/elementwise.h"

namespace sampan {
namespace {

using Method = Resize::Method;

constexpr std::string_view kLayout = "data_layout";
constexpr double kLargestScale = 0x1p20;

// The first version of these operators takes its ratio from the sizes even when given a scale.
enum class Version : uint8_t { kFirst, kSecond };

struct Interpolation {
  const char* name;  // In 'interp_method'.
  const char* first_type;
  const char* second_type;
  Method method;
  int axes;  // 0 for any number.
};

constexpr Interpolation kInterpolations[] = {
    {"nearest", "nearest_interp", "nearest_interp_v2", Method::kNearest, 0},
    {"linear", "linear_interp", "linear_interp_v2", Method::kLinear, 1},
    {"bilinear", "bilinear_interp", "bilinear_interp_v2", Method::kLinear, 2},
    {"trilinear", "trilinear_interp", "trilinear_interp_v2", Method::kLinear, 3},
    {"bicubic", "bicubic_interp", "bicubic_interp_v2", Method::kCubic, 2},
};

// For each spatial axis, its new size and its Resize::scale.
struct Target {
  Shape sizes;
  Shape scales;
};

Target scaled_by_data(const Lowering& op, const Shape& sides) {
  const auto axes = static_cast<int64_t>(sides.size());
  const int64_t count = op.pinned(product(op.in("Scale").shape()), "the length of 'Scale'");
  const Value given = reshape(cast(op.in("Scale"), DType::kFloat32), {count});
  const Value factors =
      clamp(broadcast_to(count > axes ? slice_axis(given, 0, 0, axes) : given, {axes}), 0, kLargestScale);
  const Value sizes = cast(op.graph().add_sizes(DType::kInt64, {axes}, sides), DType::kFloat32) * factors;
  const Shape found = measure(cast(concat({sizes, factors * Resize::kScaleUnit}, 0), DType::kInt64));
  for (int64_t axis = 0; axis < axes; ++axis)
    op.graph().require(Relation::kAtLeast, found[axes + axis], 1, "'Scale' must be positive");
  return {{found.begin(), found.begin() + axes}, {found.begin() + axes, found.end()}};
}

// Leaves `target` alone if the operator has no scale.
void apply_scale(const Lowering& op, const Shape& sides, Target& target) {
  if (!op.knows("scale")) {
    for (Dim& size : target.sizes) size = op.graph().add_symbol(-1);
    return;
  }
  if (op.has("Scale") && op.in("Scale").as<Constant>() == nullptr) {
    target = scaled_by_data(op, sides);
    return;
  }
  std::vector<double> factors = op.reals("scale");
  if (factors.empty() || !std::ranges::all_of(factors, [](double factor) { return factor > 0; })) return;
  if (factors.size() == 1) factors.resize(sides.size(), double{factors[0]});
  if (factors.size() < sides.size())
    invalid("'scale' must have {} values, but it has {}", sides.size(), factors.size());
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    if (factors[axis] > kLargestScale)
      invalid("'scale' must be at most {}, but it is {}", kLargestScale, factors[axis]);
    const auto factor = static_cast<float>(factors[axis]);
    target.sizes[axis] = factor == 1 ? sides[axis] : scale_size(sides[axis], factor);
    target.scales[axis] =
        factor == 1 && !op.has("OutSize") ? 0 : static_cast<int64_t>(factor * Resize::kScaleUnit);
  }
}

// Paddle copies an input whose sides all stay as they are, whatever the scale.
void drop_idle_scales(const Shape& sides, bool sized_by_scale, Target& target) {
  const auto changes_any_side = [](const Dim& scale) {
    const auto factor = static_cast<double>(scale.constant().value_or(0)) / Resize::kScaleUnit;
    return factor >= 2 || (factor > 0 && factor < 1);
  };
  if (sized_by_scale && std::ranges::any_of(target.scales, changes_any_side)) return;
  Dim change = 0;
  for (size_t axis = 0; axis < sides.size(); ++axis)
    change = change + max(target.sizes[axis] - sides[axis], sides[axis] - target.sizes[axis]);
  for (Dim& scale : target.scales) scale = scale * min(change, 1);
}

Target target_of(const Lowering& op, const Shape& sides, Version version) {
  const Shape attributes{op.integer("out_d"), op.integer("out_h"), op.integer("out_w")};
  Target target{{attributes.end() - std::ssize(sides), attributes.end()}, Shape(sides.size(), 0)};
  if (!op.has("SizeTensor")) apply_scale(op, sides, target);
  if (op.has("SizeTensor") || op.has("OutSize")) {
    const std::string_view slot = op.has("SizeTensor") ? "SizeTensor" : "OutSize";
    std::ranges::replace(target.sizes, Dim(0), Dim(-1));
    target.sizes = exactly(sides.size(), op.sizes_in(slot, target.sizes), slot);
  }
  if (version == Version::kFirst) std::ranges::fill(target.scales, 0);
  if (target.scales != Shape(sides.size(), 0)) drop_idle_scales(sides, !op.has("OutSize"), target);
  return target;
}

Value resized(Value input, Method method, Resize::Grid grid, const Target& target) {
  const auto& [sizes, scales] = target;
  if (input.rank() == 3) {
    const Value row = reshape(input, {input.size(0), 1, input.size(1), input.size(2)});
    return reshape(emit(Resize{method, grid, {1, sizes[0]}, {0, scales[0]}}, {row}),
                   {input.size(0), sizes[0], input.size(2)});
  }
  if (input.rank() == 4)
    return emit(Resize{method, grid, {sizes[0], sizes[1]}, {scales[0], scales[1]}}, {input});

  const Value frames =
      emit(Resize{method, grid, {sizes[1], sizes[2]}, {scales[1], scales[2]}}, {frames_of(input)});
  const Value volume = volume_of_frames(frames, input.size(0), input.size(1));
  if (sizes[0] == input.size(1) && scales[0] == 0) return volume;
  return volume_of_column(emit(Resize{method, grid, {sizes[0], 1}, {scales[0], 0}}, {column_of(volume)}),
                          volume);
}

void lower_resize(const Lowering& op, const Interpolation& kind, Version version) {
  const Value input =
      image_in(op, "X", kLayout, kind.axes > 0 ? kind.axes : std::clamp(op.in("X").rank() - 2, 1, 3));
  op.choice("interp_method", {kind.name});
  Resize::Grid grid = Resize::Grid::kOrigin;
  if (op.flag("align_corners")) {
    grid = Resize::Grid::kCorners;
  } else if (kind.method == Method::kCubic ||
             (kind.method == Method::kLinear && op.integer("align_mode") == 0)) {
    grid = Resize::Grid::kCentres;
  }
  const Target target = target_of(op, Shape(input.shape().begin() + 1, input.shape().end() - 1), version);
  const bool blends_bytes = input.dtype() == DType::kUInt8 && kind.method == Method::kLinear;
  const Value source = blends_bytes ? cast(input, DType::kFloat32) : input;
  image_out(op, "Out", kLayout, cast(resized(source, kind.method, grid, target), input.dtype()));
}

OpSchema& resize_operator(OpRegistry& ops, const Interpolation& kind, Version version) {
  OpSchema& schema = version == Version::kFirst
                         ? ops.define(kind.first_type).attr("scale", 0.0F)
                         : ops.define(kind.second_type).attr("scale", std::vector<double>());
  return schema.or_tensor("Scale")
      .in("X")
      .in("OutSize", Arity::kOptional)
      .usually(DType::kInt32)
      .in("SizeTensor", Arity::kList)
      .usually(DType::kInt32)
      .out("Out")
      .attr("out_d", 0)
      .attr("out_h", 0)
      .attr("out_w", 0)
      .attr("interp_method", kind.name)
      .attr("align_corners", true)
      .attr("align_mode", 1)
      .attr("data_layout", "NCHW")
      .lower([&kind, version](Lowering& op) { lower_resize(op, kind, version); });
}

}  // namespace

void define_interpolation(OpRegistry& ops) {
  for (const Interpolation& kind : kInterpolations) {
    resize_operator(ops, kind, Version::kFirst);
    resize_operator(ops, kind, Version::kSecond)
        .pir(kind.first_type, {"X", "OutSize", "SizeTensor", "scale"})
        .pir_attr("data_format", "data_layout")
        .pir_type("scale", AttrType::kFloats);
  }
}

}  // namespace sampan
