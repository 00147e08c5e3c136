#include "sampan/ops/windows.h"

#include "sampan/ops/layout.h"

namespace sampan {
namespace {

// Far past any real window, stride, padding or group count, and small enough to multiply three of.
constexpr int64_t kLargestSetting = int64_t{1} << 20;

bool has_channels_last(const Lowering& op, std::string_view layout) {
  return layout != kChannelsFirst && channels_last(op, layout);
}

}  // namespace

Value image_in(const Lowering& op, std::string_view slot, std::string_view layout, int axes) {
  require_rank(op.in(slot), axes + 2, "the input");
  return has_channels_last(op, layout) ? op.in(slot) : move_axis(op.in(slot), 1, -1);
}

void image_out(const Lowering& op, std::string_view slot, std::string_view layout, Value image) {
  op.out(slot, has_channels_last(op, layout) ? image : move_axis(image, -1, 1));
}

Value frames_of(Value volume) {
  return reshape(volume, {volume.size(0) * volume.size(1), volume.size(2), volume.size(3), volume.size(4)});
}

Value volume_of_frames(Value frames, const Dim& batch, const Dim& depth) {
  return reshape(frames, {batch, depth, frames.size(1), frames.size(2), frames.size(3)});
}

Value column_of(Value volume) {
  return reshape(volume, {volume.size(0), volume.size(1), 1, product(std::span(volume.shape()).subspan(2))});
}

Value volume_of_column(Value column, Value like) {
  Shape shape = like.shape();
  shape[1] = column.size(1);
  return reshape(column, std::move(shape));
}

int64_t checked_setting(std::string_view name, int64_t value, int64_t lowest) {
  if (value < lowest || value > kLargestSetting)
    invalid("{} must be from {} to {}, but it is {}", name, lowest, kLargestSetting, value);
  return value;
}

int64_t count_of(const Lowering& op, std::string_view name) {
  return checked_setting(text("'{}'", name), op.integer(name), 1);
}

Padding padding_algorithm(const Lowering& op) {
  return static_cast<Padding>(op.choice("padding_algorithm", {"EXPLICIT", "SAME", "VALID"}));
}

PaddedWindow::PaddedWindow(Value input, const WindowSettings& settings)
    : PaddedWindow(input.graph(), Shape(input.shape().begin() + 1, input.shape().end() - 1), settings) {}

PaddedWindow::PaddedWindow(Graph& graph, Shape sides, const WindowSettings& settings)
    : graph_(graph),
      sides_(std::move(sides)),
      axes_(sides_.size()),
      after_(sides_.size()),
      settled_(settings.algorithm == Padding::kSame) {
  const size_t count = sides_.size();
  const Ints strides = exactly(count, settings.strides, "strides");
  const Ints dilations = exactly(count, settings.dilations, "dilations");
  const Ints& paddings = settings.paddings;
  if (paddings.size() != count && paddings.size() != 2 * count)
    invalid("'paddings' must have {} or {} values, but it has {}", count, 2 * count, paddings.size());

  for (size_t i = 0; i < count; ++i) {
    WindowAxis& axis = axes_[i];
    axis.size = checked_setting("a side of the window", settings.sizes.at(i), 1);
    axis.stride = checked_setting("'strides'", strides[i], 1);
    axis.dilation = settled_ ? 1 : checked_setting("'dilations'", dilations[i], 1);
    if (settings.algorithm == Padding::kExplicit) {
      axis.before = checked_setting("'paddings'", paddings[paddings.size() == count ? i : 2 * i], 0);
      after_[i] = checked_setting("'paddings'", paddings[paddings.size() == count ? i : 2 * i + 1], 0);
    } else if (settled_) {
      axis.positions = ceil_div(sides_[i], axis.stride);
      const Dim total = max((axis.positions - 1) * axis.stride + axis.size - sides_[i], 0);
      axis.before = floor_div(total, 2);
      after_[i] = total - axis.before;
    }
  }
}

WindowAxes PaddedWindow::sliding(bool round_up) const {
  WindowAxes result = axes_;
  for (size_t i = 0; i < result.size() && (round_up || !settled_); ++i) {
    WindowAxis& axis = result[i];
    const Dim margin = axis.before + after_[i] - axis.extent() + (round_up ? axis.stride - 1 : 0);
    Dim travel = sides_[i] + margin;
    // Paddle's division truncates, so a window that is too large by less than a stride still fits once.
    if (axis.stride > 1 && !(margin + 1).never_negative()) {
      graph_.require(Relation::kAtLeast, sides_[i], 1 - axis.stride - margin,
                     "the input is too small: a side is {}, but the window needs {}");
      travel = max(travel, 0);
    }
    axis.positions = floor_div(travel, axis.stride) + 1;
  }
  return result;
}

WindowAxes PaddedWindow::spreading() const {
  WindowAxes result = axes_;
  for (size_t i = 0; i < result.size(); ++i) result[i].positions = sides_[i];
  return result;
}

Dim PaddedWindow::spread_side(size_t axis) const {
  return (sides_[axis] - 1) * axes_[axis].stride + axes_[axis].extent() - axes_[axis].before - after_[axis];
}

OpSchema& windowed(OpSchema& op, int axes, const char* layout) {
  return op.attr("strides", Ints(axes, 1))
      .attr("paddings", Ints(axes, 0))
      .attr("padding_algorithm", "EXPLICIT")
      .attr("data_format", layout);
}

}  // namespace sampan
