#include "sampan/primitives/image.h"

#include <algorithm>
#include <cmath>

#include "sampan/base/error.h"
#include "sampan/primitives/checks.h"

namespace sampan {
namespace {

void require_pixels(Graph& graph, Value image) {
  require_rank(image, 4, "the input");
  graph.require(Relation::kAtLeast, image.size(1), 1, "the input's height is {0}");
  graph.require(Relation::kAtLeast, image.size(2), 1, "the input's width is {0}");
}

void require_image(Graph& graph, Value image) {
  require_floating(image);
  require_pixels(graph, image);
}

Shape image_shape(Graph& graph, Value like, const Dim& height, const Dim& width, const Dim& channels) {
  graph.require(Relation::kAtLeast, height, 1, "the input is too small: the output's height would be {0}");
  graph.require(Relation::kAtLeast, width, 1, "the input is too small: the output's width would be {0}");
  return {like.size(0), height, width, channels};
}

void require_filter(Graph& graph, const Conv& conv, Value filter) {
  require_rank(filter, 4, "the filter");
  graph.require(Relation::kMultipleOf, filter.size(0), conv.groups,
                "{} filters do not divide into {} groups");
  for (int axis = 0; axis < 2; ++axis) {
    graph.require(Relation::kEqual, filter.size(2 + axis), conv.window[axis].size,
                  "a side of the filter is {}, not {}");
  }
}

// Checks that `value` is shaped as the result of `conv`.
void require_positions(Graph& graph, const Conv& conv, Value value) {
  require_image(graph, value);
  for (int axis = 0; axis < 2; ++axis) {
    graph.require(Relation::kEqual, value.size(1 + axis), conv.window[axis].positions,
                  "a side is {}, not {}");
  }
}

Dim conv_flops(Value outputs, Value filter) {
  return 2 * product(outputs.shape()) * product(std::span(filter.shape()).subspan(1));
}

Value image_gradient(const Conv& conv, Value image, Value outputs, Value filter) {
  return emit(ConvTranspose{conv, {image.size(1), image.size(2)}}, {outputs, filter});
}

float as_float(int64_t value) { return static_cast<float>(value); }

// The inputs to an output. In float, as Paddle computes it: a position that rounds the other way would pick
// another pixel.
float ratio_of(const Resize::Side& side, Resize::Grid grid) {
  if (side.output == 1) return 0;
  if (grid == Resize::Grid::kCorners) return as_float(side.input - 1) / as_float(side.output - 1);
  return side.scale > 0 ? static_cast<float>(Resize::kScaleUnit) / as_float(side.scale)
                        : as_float(side.input) / as_float(side.output);
}

}  // namespace

std::string to_string(const Window& window) {
  const auto& [rows, columns] = window;
  const std::string strides =
      rows.stride * columns.stride > 1 ? text("/{}x{}", rows.stride, columns.stride) : "";
  return text("{}x{}{}", rows.size, columns.size, strides);
}

Shape windowed_shape(Graph& graph, Value image, const Window& window, const Dim& channels) {
  require_image(graph, image);
  return image_shape(graph, image, window[0].positions, window[1].positions, channels);
}

Type Conv::type(Graph& graph, Operands operands) const {
  const Value image = operands[0];
  const Value filter = operands[1];
  require_filter(graph, *this, filter);
  graph.require(Relation::kEqual, filter.size(1) * groups, image.size(-1),
                "the filter needs {} input channels, but the input has {}");
  return {common_dtype(operands), windowed_shape(graph, image, window, filter.size(0))};
}

Value Conv::gradient(const Backward& backward, int operand) const {
  const Value image = backward.operand(0);
  return operand == 0 ? image_gradient(*this, image, backward.gradient, backward.operand(1))
                      : emit(ConvFilter{*this}, {image, backward.gradient});
}

Dim Conv::flops(Value result) const { return conv_flops(result, result.operand(1)); }

Type ConvTranspose::type(Graph& graph, Operands operands) const {
  const Value x = operands[0];
  const Value filter = operands[1];
  require_positions(graph, conv, x);
  require_filter(graph, conv, filter);
  graph.require(Relation::kEqual, filter.size(0), x.size(3),
                "the filter needs {} input channels, but the input has {}");
  return {common_dtype(operands),
          image_shape(graph, x, image_size[0], image_size[1], filter.size(1) * conv.groups)};
}

Value ConvTranspose::gradient(const Backward& backward, int operand) const {
  return operand == 0 ? emit(conv, {backward.gradient, backward.operand(1)})
                      : emit(ConvFilter{conv}, {backward.gradient, backward.operand(0)});
}

Dim ConvTranspose::flops(Value result) const { return conv_flops(result.operand(0), result.operand(1)); }

Type ConvFilter::type(Graph& graph, Operands operands) const {
  const Value image = operands[0];
  const Value outputs = operands[1];
  require_image(graph, image);
  require_positions(graph, conv, outputs);
  graph.require(Relation::kEqual, image.size(0), outputs.size(0), "the batch sizes {} and {} differ");
  return {common_dtype(operands),
          {outputs.size(3), floor_div(image.size(3), conv.groups), conv.window[0].size, conv.window[1].size}};
}

Value ConvFilter::gradient(const Backward& backward, int operand) const {
  const Value image = backward.operand(0);
  return operand == 0 ? image_gradient(conv, image, backward.operand(1), backward.gradient)
                      : emit(conv, {image, backward.gradient});
}

Pool::Cells Pool::cells(int axis, int64_t position, std::span<const int64_t> input_shape,
                        std::span<const int64_t> output_shape, std::span<const int64_t> padding) const {
  const int64_t input = input_shape[1 + axis];
  const int64_t positions = output_shape[1 + axis];
  if (adaptive) {
    const Range inputs{position * input / positions, ceil_div((position + 1) * input, positions)};
    return {inputs, divisor == Divisor::kOne ? 1 : inputs.size()};
  }
  const int64_t first = position * window[axis].stride - padding[axis];
  const Range padded{first, std::min(first + window[axis].size, input + padding[axis])};
  if (divisor == Divisor::kOne) return {padded.clipped(0, input), 1};
  // Past the end the count is zero or negative, so an average is NaN or 0 just where Paddle's is.
  const Range unpadded{std::max<int64_t>(first, 0), std::min(padded.end, input)};
  return {padded.clipped(0, input), divisor == Divisor::kPaddedCells ? padded.size() : unpadded.size()};
}

Type Pool::type(Graph& graph, Operands operands) const {
  return {operands[0].dtype(), windowed_shape(graph, operands[0], window, operands[0].size(-1))};
}

std::string Pool::describe() const {
  return text("{} {}", average ? "average" : "max", adaptive ? "adaptive" : to_string(window));
}

Type PoolIndex::type(Graph& graph, Operands operands) const {
  return {DType::kInt32, pool.type(graph, operands).shape};
}

Resize::Sample Resize::sample(const Side& side, int64_t position) const {
  if (side.input == side.output && side.scale == 0) return {position, position, 0};
  const float ratio = ratio_of(side, grid);
  double source = ratio * as_float(position);
  if (grid == Grid::kCentres) source = std::max(ratio * (static_cast<double>(position) + 0.5) - 0.5, 0.0);
  if (grid == Grid::kCorners && method == Method::kNearest) source += 0.5;
  const auto low = static_cast<int64_t>(std::min(source, static_cast<double>(side.input - 1)));
  if (method == Method::kNearest) return {low, low, 0};
  return {low, std::min(low + 1, side.input - 1), static_cast<float>(source) - as_float(low)};
}

// Keys' cubic convolution, with the slope of -0.75 at a distance of 1 that Paddle and OpenCV use.
Resize::CubicTaps Resize::cubic_taps(const Side& side, int64_t position) const {
  constexpr float kSlope = -0.75F;
  const auto near = [](float d) { return ((kSlope + 2) * d - (kSlope + 3)) * d * d + 1; };
  const auto far = [](float d) { return kSlope * (d - 1) * (d - 2) * (d - 2); };
  const float ratio = ratio_of(side, grid);
  const float source =
      grid == Grid::kCentres ? ratio * (as_float(position) + 0.5F) - 0.5F : ratio * as_float(position);
  const float past = source - std::floor(source);
  const auto input = [&](double step) {
    return static_cast<int64_t>(
        std::clamp(std::floor(source) + step, 0.0, static_cast<double>(side.input - 1)));
  };
  return {{{input(-1), far(1 + past)},
           {input(0), near(past)},
           {input(1), near(1 - past)},
           {input(2), far(2 - past)}}};
}

Type Resize::type(Graph& graph, Operands operands) const {
  const Value image = operands[0];
  if (method != Method::kNearest || !is_integer(image.dtype())) require_floating(image);
  require_pixels(graph, image);
  return {image.dtype(), image_shape(graph, image, size[0], size[1], image.size(3))};
}

std::string Resize::describe() const {
  return std::array{"nearest", "linear", "cubic"}.at(static_cast<size_t>(method));
}

}  // namespace sampan
