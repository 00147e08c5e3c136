// Convolutions of sequences, images and volumes: plain, transposed, deformable, and fused with what followed
// them.
#include <algorithm>
#include <utility>

#include "sampan/ops/fused_activation.h"
#include "sampan/ops/layout.h"
#include "sampan/ops/windows.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/patches.h"
#include "sampan/primitives/sampling.h"

namespace sampan {
namespace {

constexpr std::string_view kLayout = "data_format";

PaddedWindow filter_window(const Lowering& op, Value input, Padding algorithm) {
  const Value filter = op.in("Filter");
  require_rank(filter, input.rank(), "the filter");
  Ints sizes;
  for (int axis = 2; axis < filter.rank(); ++axis)
    sizes.push_back(op.pinned(filter.size(axis), "a side of the filter"));
  return {input,
          {sizes, op.integers("strides"), op.integers("dilations"), op.integers("paddings"), algorithm}};
}

// Sequences

// The kernels work along rows, so an image of one column is convolved as one of a row.
bool is_column(Value image, const Window& window) {
  return image.size(2) == 1 && window[1] == WindowAxis{.positions = 1};
}

// Swaps the axes `first` and `first + 1`, of which one has size 1.
Value turned(Value x, int first = 1) {
  Shape shape = x.shape();
  std::swap(shape[first], shape[first + 1]);
  return reshape(x, std::move(shape));
}

Conv turned(const Conv& conv) { return {{conv.window[1], conv.window[0]}, conv.groups}; }

Value convolve_image(Value image, Value filter, const Conv& conv) {
  if (!is_column(image, conv.window)) return emit(conv, {image, filter});
  return turned(emit(turned(conv), {turned(image), turned(filter, 2)}));
}

Value spread_image(Value image, Value filter, const ConvTranspose& spread) {
  const auto& [height, width] = spread.image_size;
  if (!is_column(image, spread.conv.window) || width != 1) return emit(spread, {image, filter});
  return turned(emit(ConvTranspose{turned(spread.conv), {1, height}}, {turned(image), turned(filter, 2)}));
}

// Volumes

// The frames under the taps of `depth`, side by side in the channels.
Value stacked_frames(Value volume, const WindowAxis& depth) {
  const Dim pixels = volume.size(2) * volume.size(3);
  const Value column = reshape(volume, {volume.size(0), volume.size(1), pixels, volume.size(4)});
  const Value stacked = unfold(column, {depth, {.positions = pixels}});
  return reshape(stacked,
                 {volume.size(0) * depth.positions, volume.size(2), volume.size(3), stacked.size(3)});
}

// The filter of a volume as that of an image, with the depth taps outermost in its second axis.
Value stacked_filter(Value filter) {
  return reshape(move_axis(filter, 2, 1),
                 {filter.size(0), filter.size(1) * filter.size(2), filter.size(3), filter.size(4)});
}

Value convolve_volume(Value volume, Value filter, const WindowAxes& axes, int64_t groups) {
  volume.graph().require(Relation::kEqual, filter.size(1) * groups, volume.size(4),
                         "the filter needs {} input channels, but the input has {}");
  const Conv conv{last_two(axes), groups};
  const WindowAxis& depth = axes[0];
  // Stacking would interleave the groups, so with those each tap is a convolution of its own.
  const int64_t at_once = groups == 1 ? depth.size : 1;
  constexpr int64_t kMostConvolutions = 1024;
  if (depth.size / at_once > kMostConvolutions)
    unimplemented("a grouped filter has a depth of {}", depth.size);
  Value sum;
  for (int64_t tap = 0; tap < depth.size; tap += at_once) {
    const WindowAxis taps{at_once, depth.stride, depth.dilation, depth.before - tap * depth.dilation,
                          depth.positions};
    const Value part =
        emit(conv, {stacked_frames(volume, taps), stacked_filter(slice_axis(filter, 2, tap, at_once))});
    sum = sum ? sum + part : part;
  }
  return volume_of_frames(sum, volume.size(0), depth.positions);
}

// Each frame gives one for each depth tap, and those that meet are summed.
Value spread_volume(Value volume, Value filter, const ConvTranspose& spread, const WindowAxis& depth,
                    const Dim& result_depth) {
  const int64_t groups = spread.conv.groups;
  const Value frames =
      swap_channel_blocks(emit(spread, {frames_of(volume), stacked_filter(filter)}), groups, depth.size);
  const Dim pixels = frames.size(1) * frames.size(2);
  const Value column = reshape(frames, {volume.size(0), volume.size(1), pixels, frames.size(3)});
  return reshape(fold(column, {depth, {.positions = pixels}}, {result_depth, pixels}),
                 {volume.size(0), result_depth, frames.size(1), frames.size(2), filter.size(1) * groups});
}

// The sums

Value convolved(const Lowering& op, Value input) {
  const WindowAxes axes = filter_window(op, input, padding_algorithm(op)).sliding();
  const int64_t groups = count_of(op, "groups");
  return axes.size() == 2 ? convolve_image(input, op.in("Filter"), {last_two(axes), groups})
                          : convolve_volume(input, op.in("Filter"), axes, groups);
}

Value transpose_convolved(const Lowering& op, Value input) {
  const PaddedWindow padded = filter_window(op, input, padding_algorithm(op));
  const WindowAxes axes = padded.spreading();
  const size_t count = axes.size();
  const Shape wanted = op.sizes("output_size");
  const Ints extra = op.integers("output_padding");
  Shape sides;
  for (size_t i = 0; i < count; ++i) {
    const Dim least = padded.spread_side(i);
    const Dim side = !wanted.empty()
                         ? exactly(count, wanted, "output_size")[i]
                         : least + (extra.empty() ? 0 : exactly(count, extra, "output_padding")[i]);
    op.graph().require(Relation::kAtLeast, side, least,
                       "a side of the output is to be {}, but the least is {}");
    op.graph().require(Relation::kAtLeast, least + std::max(axes[i].stride, axes[i].dilation) - 1, side,
                       "a side of the output is to be {1}, but the most is {0}");
    sides.push_back(side);
  }
  const ConvTranspose spread{{last_two(axes), count_of(op, "groups")}, {sides[count - 2], sides.back()}};
  return count == 2 ? spread_image(input, op.in("Filter"), spread)
                    : spread_volume(input, op.in("Filter"), spread, axes[0], sides[0]);
}

// Where the taps of `window` lie before their offsets are added: a (y, x) for each, `repeats` times over.
Value tap_places(Graph& graph, const Window& window, int64_t repeats, DType dtype) {
  const Shape per_pixel{repeats, window[0].size, window[1].size, 2};
  const auto along = [&](int axis) {
    const WindowAxis& side = window[axis];
    Shape tap_shape(4, 1);
    tap_shape[1 + axis] = side.size;
    const Value starts = iota(graph, side.positions, dtype) * static_cast<double>(side.stride) -
                         value_of(graph, side.before, dtype);
    const Value taps = reshape(iota(graph, side.size, dtype) * static_cast<double>(side.dilation), tap_shape);
    const Value own = equal(iota(graph, 2, dtype), axis);
    const Value places = select(own, reshape(starts, {side.positions, 1, 1, 1, 1}) + taps, 0);
    Shape shape{1, 1, 1, product(per_pixel)};
    shape[1 + axis] = side.positions;
    return reshape(broadcast_to(places, {side.positions, repeats, per_pixel[1], per_pixel[2], 2}), shape);
  };
  return along(0) + along(1);
}

// Sampling gives each position its patch, which leaves a 1x1 convolution.
void lower_deformable(Lowering& op) {
  const Value image = image_in(op, "Input", kChannelsFirst);
  const Value filter = op.in("Filter");
  const Value offsets = image_in(op, "Offset", kChannelsFirst);
  const Window window = last_two(filter_window(op, image, Padding::kExplicit).sliding());
  const int64_t groups = count_of(op, "groups");
  const Sample sample{count_of(op, "deformable_groups"), taps_of(window)};
  Graph& graph = op.graph();
  graph.require(Relation::kEqual, filter.size(1) * groups, image.size(3),
                "the filter needs {} input channels, but the input has {}");
  graph.require(Relation::kEqual, offsets.size(3), Dim(sample.groups) * sample.taps * 2,
                "the offsets have {} channels, but the filter and 'deformable_groups' need {}");
  Window pointwise;
  for (int axis = 0; axis < 2; ++axis) {
    pointwise[axis].positions = graph.unify(window[axis].positions, offsets.size(1 + axis),
                                            "a side of the output is {}, but that of the offsets is {}");
  }

  const Shape points{offsets.size(0), pointwise[0].positions, pointwise[1].positions, offsets.size(3)};
  std::vector operands{image,
                       reshape(offsets + tap_places(graph, window, sample.groups, offsets.dtype()), points)};
  if (op.has("Mask")) operands.push_back(image_in(op, "Mask", kChannelsFirst));
  const Value patches = swap_channel_blocks(emit(sample, std::move(operands)), sample.taps, groups);
  const Value weights =
      reshape(move_axis(filter, 1, -1), {filter.size(0), filter.size(1) * sample.taps, 1, 1});
  image_out(op, "Output", kChannelsFirst, emit(Conv{pointwise, groups}, {patches, weights}));
}

// What Paddle's passes fuse in

Value with_bias(const Lowering& op, Value sums) {
  return op.has("Bias") ? sums + per_channel(op.in("Bias"), sums, sums.rank() - 1) : sums;
}

Value with_residual(const Lowering& op, Value sums) {
  const Value residual = image_in(op, "ResidualData", kLayout, sums.rank() - 2);
  for (int axis = 0; axis < sums.rank(); ++axis)
    op.graph().require(Relation::kEqual, residual.size(axis), sums.size(axis),
                       "the residual has a size of {}, not {}");
  return sums + reshape(residual, sums.shape());
}

// As oneDNN has it. Paddle 1.5 and older have a flag for each of two activations.
Value with_onednn_fusions(const Lowering& op, Value sums) {
  sums = with_bias(op, sums);
  if (op.flag("fuse_residual_connection")) sums = with_residual(op, sums);
  const std::string name = op.string("fuse_activation");
  if (name.empty() && op.flag("fuse_relu")) return fused_activation(sums, "relu");
  if (name.empty() && op.flag("fuse_brelu"))
    return fused_activation(sums, "relu6", op.real("fuse_brelu_threshold"));
  return fused_activation(sums, name, op.real("fuse_alpha"), op.real("fuse_beta"));
}

// As cuDNN has it. The outputs of several convolutions of one input may have been joined, and come apart
// here.
void lower_cudnn_fusion(Lowering& op) {
  Value sums = with_bias(op, convolved(op, image_in(op, "Input", kLayout)));
  if (op.has("ResidualData")) sums = with_residual(op, sums);
  const std::string name = op.string("activation");
  sums = fused_activation(sums, name, name == "leaky_relu" ? op.real("fuse_alpha") : 0);
  image_out(op, "Output", kLayout, sums);

  const Shape widths = op.sizes("split_channels");
  if (widths.empty()) return;
  std::vector<Value> parts;
  Dim start = 0;
  for (const Dim& width : widths) {
    const Value part = slice_axis(sums, 3, std::exchange(start, start + width), width);
    parts.push_back(channels_last(op, kLayout) ? part : move_axis(part, -1, 1));
  }
  op.graph().require(Relation::kEqual, start, sums.size(3),
                     "'split_channels' add up to {}, but there are {}");
  op.outs("Outputs", parts);
}

// Schemas

OpSchema& convolution(OpRegistry& ops, std::string_view type, int axes, const char* layout) {
  return windowed(ops.define(type), axes, layout)
      .in("Input")
      .in("Filter")
      .in("Bias", Arity::kOptional)
      .in("ResidualData", Arity::kOptional)
      .out("Output")
      .attr("dilations", Ints(axes, 1))
      .attr("groups", 1);
}

using Sums = Value (*)(const Lowering& op, Value input);

OpSchema& fusable(OpRegistry& ops, std::string_view type, int axes, const char* layout, Sums sums) {
  return convolution(ops, type, axes, layout)
      .attr("fuse_activation", "")
      .attr("fuse_alpha", 0.0F)
      .attr("fuse_beta", 0.0F)
      .attr("fuse_relu", false)
      .attr("fuse_brelu", false)
      .attr("fuse_brelu_threshold", 6.0F)
      .attr("fuse_residual_connection", false)
      .attr("fuse_relu_before_depthwise_conv", false)
      .lower([=](Lowering& op) {
        Value input = image_in(op, "Input", kLayout, axes);
        if (op.flag("fuse_relu_before_depthwise_conv")) input = fused_activation(input, "relu");
        image_out(op, "Output", kLayout, with_onednn_fusions(op, sums(op, input)));
      });
}

OpSchema& transposed(OpRegistry& ops, std::string_view type, int axes) {
  return fusable(ops, type, axes, "NCHW", transpose_convolved)
      .attr("output_padding", Ints{})
      .attr("output_size", Ints{});
}

void unfused_in_pir(OpSchema& schema, std::vector<std::string_view> operands) {
  schema.pir(schema.type, std::move(operands))
      .pir_lacks({"fuse_activation", "fuse_alpha", "fuse_beta", "fuse_relu", "fuse_brelu",
                  "fuse_brelu_threshold", "fuse_residual_connection", "fuse_relu_before_depthwise_conv"});
}

OpSchema& cudnn_fusion(OpRegistry& ops, std::string_view type) {
  return convolution(ops, type, 2, "NCHW")
      .out("Outputs", Arity::kList)
      .attr("activation", "relu")
      .attr("fuse_alpha", 0.0F)
      .attr("split_channels", Ints{})
      .attr("exhaustive_search", false)
      .attr("workspace_size_MB", 32)
      .lower(lower_cudnn_fusion);
}

OpSchema& deformable(OpRegistry& ops, std::string_view type) {
  return ops.define(type)
      .in("Input")
      .in("Offset")
      .in("Filter")
      .out("Output")
      .attr("strides", Ints{1, 1})
      .attr("paddings", Ints{0, 0})
      .attr("dilations", Ints{1, 1})
      .attr("groups", 1)
      .attr("deformable_groups", 1)
      .attr("im2col_step", 64)
      .lower(lower_deformable);
}

}  // namespace

void define_convolution(OpRegistry& ops) {
  for (const char* type : {"conv2d", "depthwise_conv2d"})
    unfused_in_pir(fusable(ops, type, 2, "NCHW", convolved), {"Input", "Filter"});
  unfused_in_pir(fusable(ops, "conv3d", 3, "NCDHW", convolved), {"Input", "Filter"});
  fusable(ops, "fused_conv2d", 2, "NCHW", convolved);
  fusable(ops, "fused_conv3d", 3, "NCDHW", convolved);
  cudnn_fusion(ops, "conv2d_fusion");
  cudnn_fusion(ops, "fused_conv2d_add_act").pir("fused_conv2d_add_act");

  const auto transposed_image = [&](std::string_view type) -> OpSchema& {
    return transposed(ops, type, 2).or_operand("OutputSize").or_operand("OutputSizeList", Arity::kList);
  };
  for (const char* type : {"conv2d_transpose", "depthwise_conv2d_transpose"})
    unfused_in_pir(transposed_image(type), {"Input", "Filter", "output_size"});
  unfused_in_pir(transposed_image("conv2d_transpose_bias"), {"Input", "Filter", "Bias", "output_size"});
  unfused_in_pir(transposed(ops, "conv3d_transpose", 3), {"Input", "Filter"});

  deformable(ops, "deformable_conv").in("Mask", Arity::kOptional).pir("deformable_conv");
  deformable(ops, "deformable_conv_v1");
}

}  // namespace sampan
