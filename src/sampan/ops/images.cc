// Convolution, pooling and resizing.
#include <algorithm>

#include "sampan/base/error.h"
#include "sampan/ops/layout.h"
#include "sampan/primitives/image.h"
#include "sampan/primitives/reduction.h"

namespace sampan {
namespace {

// Far past any real window, stride, padding or group count, and small enough to multiply three of.
constexpr int64_t kLargestSetting = int64_t{1} << 20;

Value image_in(const Lowering& op, std::string_view slot, std::string_view layout) {
  require_rank(op.in(slot), 4, "the input");
  return channels_last(op, layout) ? op.in(slot) : move_axis(op.in(slot), 1, -1);
}

void image_out(const Lowering& op, std::string_view slot, std::string_view layout, Value image) {
  op.out(slot, channels_last(op, layout) ? image : move_axis(image, -1, 1));
}

int64_t checked_setting(std::string_view name, int64_t value, int64_t lowest) {
  if (value < lowest || value > kLargestSetting)
    invalid("{} must be from {} to {}, but it is {}", name, lowest, kLargestSetting, value);
  return value;
}

template <class Items>
Items pair_of(Items items, std::string_view name) {
  if (items.size() != 2) invalid("'{}' must have 2 values, but it has {}", name, items.size());
  return items;
}

// A window with its size, stride and dilation, and the padding that the attributes give it on `image`.
struct PaddedWindow {
  PaddedWindow(const Lowering& op, Value image, const Ints& sizes, const Ints& dilations) {
    const Ints strides = pair_of(op.integers("strides"), "strides");
    enum : uint8_t { kExplicit, kSame, kValid };
    const int algorithm = op.choice("padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
    const Ints paddings = op.integers("paddings");
    if (paddings.size() != 2 && paddings.size() != 4)
      invalid("'paddings' must have 2 or 4 values, but it has {}", paddings.size());

    for (size_t i = 0; i < 2; ++i) {
      WindowAxis& axis = window[i];
      axis.size = checked_setting("a side of the window", sizes[i], 1);
      axis.stride = checked_setting("'strides'", strides[i], 1);
      axis.dilation = algorithm == kSame ? 1 : checked_setting("'dilations'", dilations[i], 1);
      if (algorithm == kExplicit) {
        axis.before = checked_setting("'paddings'", paddings[paddings.size() == 2 ? i : 2 * i], 0);
        after[i] = checked_setting("'paddings'", paddings[paddings.size() == 2 ? i : 2 * i + 1], 0);
      } else if (algorithm == kSame) {
        const Dim& input = image.shape()[1 + i];
        const Dim total = max((ceil_div(input, axis.stride) - 1) * axis.stride + axis.size - input, 0);
        axis.before = floor_div(total, 2);
        after[i] = total - axis.before;
        axis.positions = ceil_div(input, axis.stride);
      }
    }
    settled = algorithm == kSame;
  }

  // Counts the positions over `image`. With `round_up`, one that overhangs the end counts too.
  Window sliding_over(Value image, bool round_up) const {
    Window result = window;
    for (int i = 0; i < 2 && (round_up || !settled); ++i) {
      WindowAxis& axis = result[i];
      const Dim margin = axis.before + after[i] - axis.extent() + (round_up ? axis.stride - 1 : 0);
      Dim travel = image.size(1 + i) + margin;
      // Paddle's division truncates, so a window that is too large by less than a stride still fits once.
      if (axis.stride > 1 && !(margin + 1).never_negative()) {
        image.graph().require(Relation::kAtLeast, image.size(1 + i), 1 - axis.stride - margin,
                              "the input is too small: a side is {}, but the window needs {}");
        travel = max(travel, 0);
      }
      axis.positions = floor_div(travel, axis.stride) + 1;
    }
    return result;
  }

  Window window;
  std::array<Dim, 2> after;
  bool settled;  // Whether `window` has its positions already.
};

PaddedWindow filter_window(const Lowering& op, Value image) {
  const Value filter = op.in("Filter");
  require_rank(filter, 4, "the filter");
  const Ints sizes{op.pinned(filter.size(2), "the filter's height"),
                   op.pinned(filter.size(3), "the filter's width")};
  return {op, image, sizes, pair_of(op.integers("dilations"), "dilations")};
}

int64_t groups_of(const Lowering& op) { return checked_setting("'groups'", op.integer("groups"), 1); }

void lower_conv(Lowering& op) {
  const Value image = image_in(op, "Input", "data_format");
  const Conv conv{filter_window(op, image).sliding_over(image, false), groups_of(op)};
  image_out(op, "Output", "data_format", emit(conv, {image, op.in("Filter")}));
}

void lower_conv_transpose(Lowering& op) {
  const Value image = image_in(op, "Input", "data_format");
  const PaddedWindow padded = filter_window(op, image);
  const Shape wanted = op.sizes("output_size");
  const Ints extra = op.integers("output_padding");
  ConvTranspose transposed{{padded.window, groups_of(op)}};
  for (int i = 0; i < 2; ++i) {
    WindowAxis& axis = transposed.conv.window[i];
    axis.positions = image.size(1 + i);
    const Dim least = (axis.positions - 1) * axis.stride + axis.extent() - axis.before - padded.after[i];
    const Dim size = !wanted.empty() ? pair_of(wanted, "output_size")[i]
                                     : least + (extra.empty() ? 0 : pair_of(extra, "output_padding")[i]);
    op.graph().require(Relation::kAtLeast, size, least,
                       "a side of the output is to be {}, but the least is {}");
    op.graph().require(Relation::kAtLeast, least + std::max(axis.stride, axis.dilation) - 1, size,
                       "a side of the output is to be {1}, but the most is {0}");
    transposed.image_size[i] = size;
  }
  image_out(op, "Output", "data_format", emit(transposed, {image, op.in("Filter")}));
}

Value pooled(const Lowering& op, Value image) {
  Pool pool{.average = op.choice("pooling_type", {"max", "avg"}) == 1, .adaptive = op.flag("adaptive")};
  if (op.flag("global_pooling") || (pool.adaptive && op.sizes("ksize") == Shape{1, 1})) {
    require_floating(image);
    return reduce(pool.average ? Reduction::kMean : Reduction::kMax, image, {1, 2});
  }
  if (pool.adaptive) {
    for (int i = 0; i < 2; ++i) pool.window[i].positions = pair_of(op.sizes("ksize"), "ksize")[i];
  } else {
    const PaddedWindow padded(op, image, pair_of(op.integers("ksize"), "ksize"), {1, 1});
    pool.window = padded.sliding_over(image, op.flag("ceil_mode"));

    pool.counts_padding = !op.flag("exclusive");
  }
  return emit(pool, {image});
}

// The first version of these operators takes its ratio from the sizes even when given a scale.
enum class Version : uint8_t { kFirst, kSecond };

void lower_resize(const Lowering& op, bool linear, Version version) {
  const Value image = image_in(op, "X", "data_layout");
  op.choice("interp_method", {linear ? "bilinear" : "nearest"});
  Resize resize{.linear = linear};
  if (op.flag("align_corners")) {
    resize.grid = Resize::Grid::kCorners;
  } else if (linear && op.integer("align_mode") == 0) {
    resize.grid = Resize::Grid::kCentres;
  }

  Shape size{op.integer("out_h"), op.integer("out_w")};
  const std::vector<double> scale =
      op.has("SizeTensor") || !op.knows("scale") ? std::vector<double>() : op.reals("scale");
  if (!op.knows("scale") && !op.has("SizeTensor"))
    size = {op.graph().add_symbol(-1), op.graph().add_symbol(-1)};
  if (!scale.empty() && scale.front() > 0 && scale.back() > 0) {
    const std::array factors{static_cast<float>(scale.front()), static_cast<float>(scale.back())};
    size = {scale_size(image.size(1), factors[0]), scale_size(image.size(2), factors[1])};
    if (version == Version::kSecond) resize.scale = factors;
  }
  if (op.has("SizeTensor") || op.has("OutSize")) {
    const std::string_view slot = op.has("SizeTensor") ? "SizeTensor" : "OutSize";
    std::ranges::replace(size, Dim(0), Dim(-1));
    size = pair_of(op.sizes_in(slot, size), slot);
  }
  resize.size = {size[0], size[1]};
  image_out(op, "Out", "data_layout", emit(resize, {image}));
}

OpSchema& resize_operator(OpRegistry& ops, std::string_view type, bool linear, Version version) {
  OpSchema& schema = ops.define(type);
  return (version == Version::kFirst ? schema.attr("scale", 0.0F)
                                     : schema.attr("scale", std::vector<double>()))
      .or_tensor("Scale")
      .in("X")
      .in("OutSize", Arity::kOptional)
      .usually(DType::kInt32)
      .in("SizeTensor", Arity::kList)
      .usually(DType::kInt32)
      .out("Out")
      .attr("out_d", 0)
      .attr("out_h", 0)
      .attr("out_w", 0)
      .attr("interp_method", linear ? "bilinear" : "nearest")
      .attr("align_corners", true)
      .attr("align_mode", 1)
      .attr("data_layout", "NCHW")
      .lower([=](Lowering& op) { lower_resize(op, linear, version); });
}

OpSchema& windowed(OpSchema& op) {
  return op.attr("strides", Ints{1, 1})
      .attr("paddings", Ints{0, 0})
      .attr("padding_algorithm", "EXPLICIT")
      .attr("data_format", "NCHW");
}

OpSchema& convolution(OpRegistry& ops, std::string_view type) {
  return windowed(ops.define(type))
      .in("Input")
      .in("Filter")
      .out("Output")
      .attr("dilations", Ints{1, 1})
      .attr("groups", 1)
      .attr("fuse_activation", "")
      .fixed()
      .attr("fuse_relu", false)
      .fixed()
      .attr("fuse_relu_before_depthwise_conv", false)
      .fixed();
}

}  // namespace

void define_images(OpRegistry& ops) {
  for (const char* type : {"conv2d", "depthwise_conv2d"}) convolution(ops, type).pir(type).lower(lower_conv);

  for (const char* type : {"conv2d_transpose", "depthwise_conv2d_transpose"}) {
    convolution(ops, type)
        .attr("output_padding", Ints{})
        .attr("output_size", Ints{})
        .or_operand("OutputSize")
        .or_operand("OutputSizeList", Arity::kList)
        .pir(type, {"Input", "Filter", "output_size"})
        .lower(lower_conv_transpose);
  }

  windowed(ops.define("pool2d"))
      .in("X")
      .out("Out")
      .required("pooling_type", AttrType::kString)
      .required("ksize", AttrType::kInts)
      .or_operand("KernelSize")
      .or_operand("KernelSizeList", Arity::kList)
      .attr("global_pooling", false)
      .attr("adaptive", false)
      .attr("ceil_mode", false)
      .attr("exclusive", true)
      .pir("pool2d", {"X", "ksize"})
      .pir_type("strides", AttrType::kLongs)
      .pir_type("paddings", AttrType::kLongs)
      .lower([](Lowering& op) {
        image_out(op, "Out", "data_format", pooled(op, image_in(op, "X", "data_format")));
      });

  for (const bool linear : {false, true}) {
    const char* const name = linear ? "bilinear_interp" : "nearest_interp";
    resize_operator(ops, name, linear, Version::kFirst);
    resize_operator(ops, linear ? "bilinear_interp_v2" : "nearest_interp_v2", linear, Version::kSecond)
        .pir(name, {"X", "OutSize", "SizeTensor", "scale"})
        .pir_attr("data_format", "data_layout")
        .pir_type("scale", AttrType::kFloats);
  }
}

}  // namespace sampan
