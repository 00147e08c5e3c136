// Grids of points, and sampling at them. A grid's coordinates run from -1 to 1, and x comes first.
#include "sampan/primitives/sampling.h"

#include "sampan/ops/layout.h"
#include "sampan/ops/windows.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"

namespace sampan {
namespace {

// Mirrors `x` into [0, span], again and again. A span of 0 gives 0.
Value reflected(Value x, Value span) {
  const Value period = maximum(span * 2, 1);
  const Value distance = abs(x);
  const Value past = distance - floor(distance / period) * period;
  return minimum(minimum(past, period - past), span);
}

// The points of `grid` in pixels, where `last` holds the last index along each axis.
Value in_pixels(const Lowering& op, Value grid, Value last) {
  enum : uint8_t { kZeros, kBorder, kReflection };
  const int padding = op.choice("padding_mode", {"zeros", "border", "reflection"});
  const bool corners = op.flag("align_corners");
  Value points = corners ? (grid + 1) * (last * 0.5) : (grid + 1) * ((last + 1) * 0.5) - 0.5;
  if (padding == kReflection)
    points = corners ? reflected(points, last) : reflected(points + 0.5, last + 1) - 0.5;
  if (padding != kZeros) points = clamp(points, 0, last);
  return op.choice("mode", {"bilinear", "nearest"}) == 1 ? map(Function::kRoundEven, {points}) : points;
}

void lower_grid_sampler(Lowering& op) {
  const int axes = op.in("X").rank() == 5 ? 3 : 2;
  const Value source = image_in(op, "X", kChannelsFirst, axes);
  const Value grid = op.in("Grid");
  require_rank(grid, axes + 2, "the grid");
  require_floating(grid);
  op.graph().require(Relation::kEqual, grid.size(-1), axes,
                     "the grid's points have {} coordinates, but need {}");

  Shape last;
  for (int axis = axes; axis > 0; --axis) last.push_back(source.size(axis) - 1);
  const Dim rows = product(std::span(grid.shape()).subspan(1, axes - 1));
  const Value points = in_pixels(op, reshape(grid, {grid.size(0), rows, grid.size(-2), axes}),
                                 cast(op.graph().add_sizes(DType::kInt64, {axes}, last), grid.dtype()));
  const Value samples = emit(Sample{.innermost_first = true}, {source, points});
  Shape shape = grid.shape();
  shape.front() = samples.size(0);
  shape.back() = samples.size(3);
  image_out(op, "Output", kChannelsFirst, reshape(samples, std::move(shape)));
}

// The centres of `count` pixels: from -1 to 1 with `corners`, and else of an image that itself spans those.
Value pixel_centres(Graph& graph, const Dim& count, DType dtype, bool corners) {
  const Value doubled = iota(graph, count, dtype) * 2;
  return (corners ? doubled / value_of(graph, max(count - 1, 1), dtype)
                  : (doubled + 1) / value_of(graph, count, dtype)) -
         1;
}

void lower_affine_grid(Lowering& op) {
  const Value theta = op.in("Theta");
  require_rank(theta, 3, "the matrices");
  require_floating(theta);
  const Shape wanted = op.sizes("output_shape");
  if (wanted.size() != 4 && wanted.size() != 5)
    invalid("'output_shape' must have 4 or 5 values, but it has {}", wanted.size());
  const int axes = static_cast<int>(wanted.size()) - 2;
  op.graph().require(Relation::kEqual, theta.size(1), axes, "the matrices have {} rows, but need {}");
  op.graph().require(Relation::kEqual, theta.size(2), axes + 1, "the matrices have {} columns, but need {}");

  const auto column = [&](int index) {
    Shape shape(axes + 2, 1);
    shape.front() = theta.size(0);
    shape.back() = axes;
    return reshape(slice_axis(theta, 2, index, 1), std::move(shape));
  };
  Value grid = column(axes);
  for (int axis = 0; axis < axes; ++axis) {
    Shape shape(axes + 2, 1);
    shape[1 + axis] = wanted[2 + axis];
    const Value centres =
        pixel_centres(op.graph(), wanted[2 + axis], theta.dtype(), op.flag("align_corners"));
    grid = grid + reshape(centres, std::move(shape)) * column(axes - 1 - axis);
  }
  op.out("Output", grid);
}

}  // namespace

void define_sampling(OpRegistry& ops) {
  ops.define("grid_sampler")
      .in("X")
      .in("Grid")
      .out("Output")
      .attr("mode", "bilinear")
      .attr("padding_mode", "zeros")
      .attr("align_corners", true)
      .pir("grid_sample")
      .lower(lower_grid_sampler);

  ops.define("affine_grid")
      .in("Theta")
      .out("Output")
      .attr("output_shape", Ints{})
      .or_tensor("OutputShape")
      .attr("align_corners", true)
      .pir("affine_grid", {"Theta", "output_shape"})
      .lower(lower_affine_grid);
}

}  // namespace sampan
