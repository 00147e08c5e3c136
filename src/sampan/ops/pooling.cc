// Pooling and unpooling. A volume is pooled frame by frame, and then along its depth.
#include <algorithm>
#include <cmath>
#include <limits>

#include "sampan/ops/layout.h"
#include "sampan/ops/windows.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

constexpr std::string_view kLayout = "data_format";

// A Pool along two or three axes.
struct Pooling {
  Pooling(const Lowering& op, Value input, Padding algorithm) : axes(input.rank() - 2) {
    const size_t count = axes.size();
    pool.adaptive = op.flag("global_pooling") || op.flag("adaptive");
    if (pool.adaptive) {
      const Shape sides =
          op.flag("global_pooling") ? Shape(count, 1) : exactly(count, op.sizes("ksize"), "ksize");
      for (size_t i = 0; i < count; ++i) axes[i].positions = sides[i];
      return;
    }
    const WindowSettings settings{exactly(count, op.integers("ksize"), "ksize"), op.integers("strides"),
                                  Ints(count, 1), op.integers("paddings"), algorithm};
    axes = PaddedWindow(input, settings).sliding(op.flag("ceil_mode"));
  }

  Pool over(const Window& window) const { return {pool.average, window, pool.adaptive, pool.divisor}; }
  Pool over_frames() const { return over(last_two(axes)); }
  Pool over_column() const { return over({axes[0], {.positions = 1}}); }

  Pool pool;  // Without its window.
  WindowAxes axes;
};

bool leaves_alone(const Pooling& pooling, int axis, Value volume) {
  return pooling.axes[axis] == WindowAxis{.positions = volume.size(1 + axis)};
}

Value pooled_frames(const Pooling& pooling, Value volume) {
  require_floating(volume);
  if (leaves_alone(pooling, 1, volume) && leaves_alone(pooling, 2, volume)) return volume;
  return volume_of_frames(emit(pooling.over_frames(), {frames_of(volume)}), volume.size(0), volume.size(1));
}

Value pooled(const Pooling& pooling, Value input) {
  const Pool& pool = pooling.pool;
  if (pool.adaptive &&
      std::ranges::all_of(pooling.axes, [](const WindowAxis& axis) { return axis.positions == 1; })) {
    require_floating(input);
    const Reduction average = pool.divisor == Pool::Divisor::kOne ? Reduction::kSum : Reduction::kMean;
    return reduce(pool.average ? average : Reduction::kMax, input,
                  input.rank() == 4 ? Axes{1, 2} : Axes{1, 2, 3});
  }
  if (input.rank() == 4) return emit(pooling.over_frames(), {input});
  const Value volume = pooled_frames(pooling, input);
  if (leaves_alone(pooling, 0, input)) return volume;
  return volume_of_column(emit(pooling.over_column(), {column_of(volume)}), volume);
}

// Where each maximum lies, counted through all the spatial axes.
Value places_of_maxima(const Pooling& pooling, Value input) {
  if (input.rank() == 4) return emit(PoolIndex{pooling.over_frames()}, {input});
  const Value volume = pooled_frames(pooling, input);
  const Value column = column_of(volume);
  const Value pixels = reshape(emit(PoolIndex{pooling.over_frames()}, {frames_of(input)}), column.shape());
  const Value frame = emit(PoolIndex{pooling.over_column()}, {column});
  const Value frame_size = value_of(input.graph(), input.size(2) * input.size(3), DType::kInt32);
  const Value places = frame * frame_size + gather(pixels, maximum(frame, 0), 1);
  return volume_of_column(select(less(frame, 0), -1, places), volume);
}

void lower_pool(const Lowering& op, int axes) {
  const Value input = image_in(op, "X", kLayout, axes);
  const bool average = op.choice("pooling_type", {"max", "avg"}) == 1;
  Pooling pooling(op, input, padding_algorithm(op));
  pooling.pool.average = average;
  if (!op.flag("exclusive")) pooling.pool.divisor = Pool::Divisor::kPaddedCells;
  image_out(op, "Out", kLayout, pooled(pooling, input));
}

void lower_lp_pool(Lowering& op) {
  const Value image = image_in(op, "X", kLayout);
  require_floating(image);
  const double power = op.real("norm_type");
  if (power == 0 || !std::isfinite(power))
    invalid("'norm_type' must be finite and not 0, but it is {}", power);
  Pooling pooling(op, image, padding_algorithm(op));
  pooling.pool.average = true;
  pooling.pool.divisor = Pool::Divisor::kOne;
  const Value sums = pooled(pooling, map(Function::kPower, {image, power}));
  image_out(op, "Out", kLayout, power == 2 ? sqrt(sums) : map(Function::kPower, {sums, 1 / power}));
}

void lower_pool_with_index(const Lowering& op, int axes) {
  const Value input = image_in(op, "X", kChannelsFirst, axes);
  const Pooling pooling(op, input, Padding::kExplicit);
  image_out(op, "Out", kChannelsFirst, pooled(pooling, input));
  image_out(op, "Mask", kChannelsFirst, places_of_maxima(pooling, input));
}

// The window of each level follows the input's size, so the padded image is cut into bins by a reshape.
void lower_pyramid(Lowering& op) {
  const Value x = op.in("X");
  require_rank(x, 4, "the input");
  require_floating(x);
  const bool average = op.choice("pooling_type", {"max", "avg"}) == 1;
  constexpr int64_t kMostLevels = 16;
  const int64_t height = op.integer("pyramid_height");
  if (height < 1 || height > kMostLevels)
    invalid("'pyramid_height' must be from 1 to {}, but it is {}", kMostLevels, height);

  const Value ones = broadcast_to(scalar_like(x, 1), {1, 1, x.size(2), x.size(3)});
  std::vector<Value> levels;
  for (int64_t bins = 1; std::ssize(levels) < height; bins *= 2) {
    const Dim rows = ceil_div(x.size(2), bins);
    const Dim columns = ceil_div(x.size(3), bins);
    const Shape starts{0, 0, floor_div(rows * bins - x.size(2) + 1, 2),
                       floor_div(columns * bins - x.size(3) + 1, 2)};
    const auto binned = [&](Value image) {
      const Value padded =
          emit(Pad{starts, {image.size(0), image.size(1), rows * bins, columns * bins}}, {image});
      return reshape(padded, {image.size(0), image.size(1), bins, rows, bins, columns});
    };
    const Value level =
        average
            ? reduce(Reduction::kSum, binned(x), {3, 5}) / reduce(Reduction::kSum, binned(ones), {3, 5})
            : reduce(Reduction::kMax,
                     select(less(0, binned(ones)), binned(x), std::numeric_limits<float>::lowest()), {3, 5});
    levels.push_back(reshape(level, {x.size(0), x.size(1) * bins * bins}));
  }
  op.out("Out", concat(std::move(levels), 1));
}

void lower_unpool(const Lowering& op, int axes) {
  op.choice("unpooling_type", {"max"});
  op.choice(kLayout, {"NCHW", "NCDHW"});
  const Value input = image_in(op, "X", kChannelsFirst, axes);
  const Value places = image_in(op, "Indices", kChannelsFirst, axes);
  Shape sides = op.sizes("output_size");
  if (std::ranges::all_of(sides, [](const Dim& side) { return side == 0; })) {
    const PaddedWindow window(input, {exactly(axes, op.integers("ksize"), "ksize"), op.integers("strides"),
                                      Ints(axes, 1), op.integers("paddings")});
    sides.resize(axes);
    for (int axis = 0; axis < axes; ++axis) sides[axis] = window.spread_side(axis);
  }
  Shape shape = input.shape();
  for (int axis = 0; axis < input.rank(); ++axis)
    op.graph().require(Relation::kEqual, places.size(axis), shape[axis],
                       "the indices have a size of {}, not {}");
  const Shape flat{shape[0], product(std::span(shape).subspan(1, axes)), shape.back()};
  std::ranges::copy(exactly(axes, sides, "output_size"), shape.begin() + 1);
  const Value zeros = broadcast_to(scalar_like(reshape(input, flat), 0), {flat[0], product(sides), flat[2]});
  const Value filled =
      scatter(zeros, reshape(places, flat), reshape(input, flat), 1, Scatter::Combine::kReplace);
  image_out(op, "Out", kChannelsFirst, reshape(filled, shape));
}

// Leaves 'ksize' as the attribute declared last.
OpSchema& pooling(OpSchema& op) {
  return op.in("X")
      .out("Out")
      .attr("global_pooling", false)
      .attr("adaptive", false)
      .attr("ceil_mode", false)
      .required("ksize", AttrType::kInts);
}

OpSchema& with_long_settings(OpSchema& op) {
  return op.pir_type("strides", AttrType::kLongs).pir_type("paddings", AttrType::kLongs);
}

OpSchema& unpooling(OpRegistry& ops, std::string_view type, int axes, const char* layout) {
  return ops.define(type)
      .in("X")
      .in("Indices")
      .usually(DType::kInt32)
      .out("Out")
      .required("ksize", AttrType::kInts)
      .attr("strides", Ints(axes, 1))
      .attr("paddings", Ints(axes, 0))
      .attr("unpooling_type", "max")
      .attr("data_format", layout)
      .attr("output_size", Ints(axes, 0))
      .lower([axes](Lowering& op) { lower_unpool(op, axes); });
}

}  // namespace

void define_pooling(OpRegistry& ops) {
  with_long_settings(pooling(windowed(ops.define("pool2d"), 2, "NCHW")).pir("pool2d", {"X", "ksize"}))
      .or_operand("KernelSize")
      .or_operand("KernelSizeList", Arity::kList)
      .required("pooling_type", AttrType::kString)
      .attr("exclusive", true)
      .lower([](Lowering& op) { lower_pool(op, 2); });

  with_long_settings(pooling(windowed(ops.define("lp_pool2d"), 2, "NCHW")).pir("lp_pool2d"))
      .attr("pooling_type", "lp")
      .attr("exclusive", true)
      .attr("norm_type", 0.0F)
      .pir_attr("kernel_size", "ksize")
      .pir_type("ksize", AttrType::kLongs, PirForm::kIntArray)
      .lower(lower_lp_pool);

  with_long_settings(pooling(windowed(ops.define("pool3d"), 3, "NCDHW")).pir("pool3d"))
      .required("pooling_type", AttrType::kString)
      .attr("exclusive", true)
      .pir_attr("kernel_size", "ksize")
      .pir_type("ksize", AttrType::kLongs)
      .lower([](Lowering& op) { lower_pool(op, 3); });

  for (const int axes : {2, 3}) {
    const char* const type = axes == 2 ? "max_pool2d_with_index" : "max_pool3d_with_index";
    pooling(ops.define(type))
        .out("Mask", Arity::kOptional)
        .attr("strides", Ints(axes, 1))
        .attr("paddings", Ints(axes, 0))
        .pir(type)
        .pir_attr("kernel_size", "ksize")
        .lower([axes](Lowering& op) { lower_pool_with_index(op, axes); });
  }

  ops.define("spp")
      .in("X")
      .out("Out")
      .required("pyramid_height", AttrType::kInt)
      .required("pooling_type", AttrType::kString)
      .lower(lower_pyramid);

  unpooling(ops, "unpool", 2, "NCHW")
      .or_operand("OutputSize")
      .or_operand("OutputSizeList", Arity::kList)
      .pir("unpool", {"X", "Indices", "output_size"})
      .pir_attr("padding", "paddings")
      .pir_lacks({"unpooling_type"});
  unpooling(ops, "unpool3d", 3, "NCDHW").pir("unpool3d").pir_lacks({"unpooling_type"});
}

}  // namespace sampan
