// Operators that move the elements of images between pixels, channels, frames and patches.
#include "sampan/ops/layout.h"
#include "sampan/ops/windows.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/patches.h"

namespace sampan {
namespace {

constexpr std::string_view kLayout = "data_format";

Dim divided(const Lowering& op, const Dim& size, const Dim& parts, std::string_view what) {
  op.graph().require(Relation::kMultipleOf, size, parts,
                     text("{} is {{}}, which is not a multiple of {{}}", what));
  return floor_div(size, parts);
}

// Shuffles

void lower_pixel_shuffle(Lowering& op) {
  const Value image = image_in(op, "X", kLayout);
  const int64_t factor = count_of(op, "upscale_factor");
  const Shape& shape = image.shape();
  const Dim channels = divided(op, shape[3], factor * factor, "the number of channels");
  const Value blocks = reshape(image, {shape[0], shape[1], shape[2], channels, factor, factor});
  image_out(op, "Out", kLayout,
            reshape(transpose(blocks, {0, 1, 4, 2, 5, 3}),
                    {shape[0], shape[1] * factor, shape[2] * factor, channels}));
}

void lower_pixel_unshuffle(Lowering& op) {
  const Value image = image_in(op, "X", kLayout);
  const int64_t factor = count_of(op, "downscale_factor");
  const Dim height = divided(op, image.size(1), factor, "the height");
  const Dim width = divided(op, image.size(2), factor, "the width");
  const Value blocks = reshape(image, {image.size(0), height, factor, width, factor, image.size(3)});
  image_out(op, "Out", kLayout,
            reshape(transpose(blocks, {0, 1, 3, 5, 2, 4}),
                    {image.size(0), height, width, image.size(3) * factor * factor}));
}

void lower_channel_shuffle(const Lowering& op, std::string_view groups_name, std::string_view layout) {
  const Value image = image_in(op, "X", layout);
  const int64_t groups = count_of(op, groups_name);
  const Dim members = divided(op, image.size(3), groups, "the number of channels");
  const Value grouped = reshape(image, {image.size(0), image.size(1), image.size(2), groups, members});
  image_out(op, "Out", layout, reshape(move_axis(grouped, 4, 3), image.shape()));
}

// Darknet's "reorg". Despite its name it spreads channels over space, and then calls the result deeper.
void lower_space_to_depth(Lowering& op) {
  const Value x = op.in("X");
  require_rank(x, 4, "the input");
  const int64_t side = count_of(op, "blocksize");
  const Dim channels = divided(op, x.size(1), side * side, "the number of channels");
  const Shape shape{x.size(0), x.size(1) * side * side, divided(op, x.size(2), side, "the height"),
                    divided(op, x.size(3), side, "the width")};
  const Value blocks = reshape(x, {x.size(0), side, side, channels, x.size(2), x.size(3)});
  op.out("Out", reshape(transpose(blocks, {0, 3, 4, 1, 5, 2}), shape));
}

// A first share of the channels comes from the frame before, and a second from the frame after.
void lower_temporal_shift(Lowering& op) {
  const Value frames = image_in(op, "X", kLayout);
  const int64_t length = count_of(op, "seg_num");
  const auto ratio = static_cast<float>(op.real("shift_ratio"));
  if (!(ratio > 0 && ratio <= 0.5F))
    invalid("'shift_ratio' must be above 0 and at most 0.5, but it is {}", ratio);
  const Dim pixels = frames.size(1) * frames.size(2);
  const Dim& channels = frames.size(3);
  const Value clips = reshape(
      frames, {divided(op, frames.size(0), length, "the number of frames"), length, pixels, channels});

  const auto delayed = [&](const Dim& first, const Dim& end, int64_t delay) {
    return unfold(slice_axis(clips, 3, first, end - first),
                  {{{.before = delay, .positions = length}, {.positions = pixels}}});
  };
  const Dim first = scale_size(channels, ratio);
  const Dim second = scale_size(channels, 2 * ratio);
  const Value shifted =
      concat({delayed(0, first, 1), delayed(first, second, -1), delayed(second, channels, 0)}, 3);
  image_out(op, "Out", kLayout, reshape(shifted, frames.shape()));
}

// Patches

// These operators list the paddings as top, left, bottom, right.
WindowSettings patch_settings(const Lowering& op, std::string_view sizes, Ints dilations) {
  Ints paddings = op.integers("paddings");
  if (paddings.size() == 4) std::swap(paddings[1], paddings[2]);
  return {exactly(2, op.integers(sizes), sizes), op.integers("strides"), std::move(dilations),
          std::move(paddings)};
}

// [batch, positions, channels, taps]
Value patches_of(Value image, const Window& window) {
  const Dim positions = window[0].positions * window[1].positions;
  return move_axis(reshape(unfold(image, window), {image.size(0), positions, taps_of(window), image.size(3)}),
                   3, 2);
}

void lower_unfold(Lowering& op) {
  const Value image = image_in(op, "X", kChannelsFirst);
  const WindowSettings settings = patch_settings(op, "kernel_sizes", op.integers("dilations"));
  const Value patches = patches_of(image, last_two(PaddedWindow(image, settings).sliding()));
  op.out("Y", reshape(move_axis(patches, 1, 3),
                      {image.size(0), patches.size(2) * patches.size(3), patches.size(1)}));
}

void lower_fold(Lowering& op) {
  const Value x = op.in("X");
  require_rank(x, 3, "the input");
  const Shape sides = exactly(2, op.sizes("output_sizes"), "output_sizes");
  const WindowSettings settings = patch_settings(op, "kernel_sizes", op.integers("dilations"));
  const Window window = last_two(PaddedWindow(op.graph(), sides, settings).sliding());
  const Dim& rows = window[0].positions;
  const Dim& columns = window[1].positions;
  op.graph().require(Relation::kEqual, x.size(2), rows * columns,
                     "there are {} patches, but the output has room for {}");
  const Dim channels = divided(op, x.size(1), taps_of(window), "the length of a patch");
  const Value patches =
      transpose(reshape(x, {x.size(0), channels, taps_of(window), x.size(2)}), {0, 3, 2, 1});
  const Value image = fold(reshape(patches, {x.size(0), rows, columns, channels * taps_of(window)}), window,
                           {sides[0], sides[1]});
  image_out(op, "Y", kChannelsFirst, image);
}

// From the rows and columns of patches that each image keeps, [batch, 2], and that each has, [2]: the indices
// of the kept patches among all, and where each image's begin.
std::vector<Tensor> kept_patches(const CallArgs& args) {
  const int64_t* const whole = args.inputs[1].as<int64_t>();
  Ints indices;
  Ints offsets{0};
  for (int64_t image = 0; image < args.inputs[0].shape()[0]; ++image) {
    const int64_t* const kept = args.inputs[0].as<int64_t>() + 2 * image;
    if (kept[0] < 1 || kept[0] > whole[0] || kept[1] < 1 || kept[1] > whole[1]) {
      invalid("the real size of image {} gives {}x{} patches, but there are {}x{}", image, kept[0], kept[1],
              whole[0], whole[1]);
    }
    for (int64_t i = 0; i < kept[0] * kept[1]; ++i)
      indices.push_back((image * whole[0] + i / kept[1]) * whole[1] + i % kept[1]);
    offsets.push_back(std::ssize(indices));
  }
  return {Tensor::of(DType::kInt64, {std::ssize(indices)}, indices),
          Tensor::of(DType::kInt64, {std::ssize(offsets)}, offsets)};
}

// The rows and columns of patches within each image's real size. Paddle ignores that of a lone image.
Value patches_within(const Lowering& op, const WindowSettings& settings, Value whole, const Dim& batch) {
  const auto pair = [&](const auto& of_axis) {
    return op.graph().add_sizes(DType::kInt64, {2}, {of_axis(0), of_axis(1)});
  };
  const Ints steps = exactly(2, op.integers("out_stride"), "out_stride");
  const Ints paddings = exactly(4, settings.paddings, "paddings");
  const Value step = pair([&](int axis) { return checked_setting("'out_stride'", steps[axis], 1); });
  const Value margin =
      pair([&](int axis) { return paddings[2 * axis] + paddings[2 * axis + 1] - settings.sizes[axis]; });
  const Value sides = (cast(reshape(op.in("Y"), {batch, 2}), DType::kInt64) + step - 1) / step;
  const Value kept = (sides + margin) / pair([&](int axis) { return settings.strides[axis]; }) + 1;
  return select(equal(value_of(op.graph(), batch, DType::kInt64), 1), whole, kept);
}

void lower_im2sequence(Lowering& op) {
  Graph& graph = op.graph();
  const Value image = image_in(op, "X", kChannelsFirst);
  const Dim& batch = image.size(0);
  const WindowSettings settings = patch_settings(op, "kernels", {1, 1});
  const Window window = last_two(PaddedWindow(image, settings).sliding());
  const Value patches = patches_of(image, window);
  const Value rows = reshape(patches, {batch * patches.size(1), patches.size(2) * patches.size(3)});
  if (!op.has("Y")) {
    op.out("Out", rows);
    op.out_lod("Out", {iota(graph, batch + 1) * value_of(graph, patches.size(1), DType::kInt64)});
    return;
  }
  const Value whole = graph.add_sizes(DType::kInt64, {2}, {window[0].positions, window[1].positions});
  const Dim count = graph.add_symbol();
  const std::vector<Value> kept =
      call({"kept patches", {{DType::kInt64, {count}}, {DType::kInt64, {batch + 1}}}, {count}, kept_patches},
           {patches_within(op, settings, whole, batch), whole});
  op.out("Out", take(rows, kept[0], 0));
  op.out_lod("Out", {kept[1]});
}

OpSchema& shuffle(OpRegistry& ops, std::string_view type) {
  return ops.define(type).in("X").out("Out").pir(type);
}

OpSchema& folding(OpRegistry& ops, std::string_view type) {
  OpSchema& schema = ops.define(type).in("X").out("Y").pir(type);
  for (const char* name : {"kernel_sizes", "strides", "paddings", "dilations"})
    schema.required(name, AttrType::kInts);
  return schema;
}

}  // namespace

void define_pixels(OpRegistry& ops) {
  shuffle(ops, "pixel_shuffle")
      .attr("upscale_factor", 1)
      .attr("data_format", "NCHW")
      .lower(lower_pixel_shuffle);
  shuffle(ops, "pixel_unshuffle")
      .attr("downscale_factor", 1)
      .attr("data_format", "NCHW")
      .lower(lower_pixel_unshuffle);
  shuffle(ops, "channel_shuffle")
      .required("groups", AttrType::kInt)
      .attr("data_format", "NCHW")
      .lower([](Lowering& op) { lower_channel_shuffle(op, "groups", kLayout); });
  shuffle(ops, "shuffle_channel").attr("group", 1).lower([](Lowering& op) {
    lower_channel_shuffle(op, "group", kChannelsFirst);
  });
  shuffle(ops, "temporal_shift")
      .required("seg_num", AttrType::kInt)
      .attr("shift_ratio", 0.25F)
      .attr("data_format", "NCHW")
      .lower(lower_temporal_shift);
  ops.define("space_to_depth")
      .in("X")
      .out("Out")
      .attr("blocksize", AttrType::kLong, int64_t{2})
      .lower(lower_space_to_depth);

  folding(ops, "unfold").lower(lower_unfold);
  folding(ops, "fold").required("output_sizes", AttrType::kInts).lower(lower_fold);
  ops.define("im2sequence")
      .in("X")
      .in("Y", Arity::kOptional)
      .out("Out")
      .required("kernels", AttrType::kInts)
      .attr("strides", Ints{1, 1})
      .attr("paddings", Ints{0, 0, 0, 0})
      .attr("out_stride", Ints{1, 1})
      .pir("im2sequence")
      .lower(lower_im2sequence);
}

}  // namespace sampan
