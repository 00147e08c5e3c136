// What the operators on images and volumes share: their layout, and the windows that slide over them.
// A volume is [batch, depth, height, width, channels]. No primitive takes one whole: it is seen either as
// a batch of frames or as a column of them.
#pragma once

#include "sampan/base/error.h"
#include "sampan/ops/lowering.h"
#include "sampan/primitives/image.h"

namespace sampan {

// For an operator without a layout attribute, whose channels always come first.
constexpr std::string_view kChannelsFirst;

// The input in `slot`, with `axes` spatial axes, and with its channels last whatever the attribute `layout`.
Value image_in(const Lowering& op, std::string_view slot, std::string_view layout, int axes = 2);
void image_out(const Lowering& op, std::string_view slot, std::string_view layout, Value image);

// [batch · depth, height, width, channels]
Value frames_of(Value volume);
// The reverse, where `batch` and `depth` are the volume's.
Value volume_of_frames(Value frames, const Dim& batch, const Dim& depth);
// [batch, depth, 1, the elements of a frame]
Value column_of(Value volume);
// The reverse, with the frames of `like`.
Value volume_of_column(Value column, Value like);

// A window, stride, padding or count of groups, which must be at least `lowest` and not absurdly large.
int64_t checked_setting(std::string_view name, int64_t value, int64_t lowest);
// The attribute `name`, likewise.
int64_t count_of(const Lowering& op, std::string_view name);

template <class Items>
Items exactly(size_t count, Items items, std::string_view name) {
  if (items.size() != count) invalid("'{}' must have {} values, but it has {}", name, count, items.size());
  return items;
}

// One for each spatial axis, outermost first.
using WindowAxes = std::vector<WindowAxis>;

// The rows and the columns.
inline Window last_two(const WindowAxes& axes) { return {axes[axes.size() - 2], axes.back()}; }

enum class Padding : uint8_t { kExplicit, kSame, kValid };

Padding padding_algorithm(const Lowering& op);

struct WindowSettings {
  Ints sizes;
  Ints strides;
  Ints dilations;
  Ints paddings;  // One for each axis, or one before and one after it.
  Padding algorithm = Padding::kExplicit;
};

// A window with the padding that its settings give it on an input of these `sides`.
class PaddedWindow {
 public:
  PaddedWindow(Graph& graph, Shape sides, const WindowSettings& settings);
  // On an image or a volume.
  PaddedWindow(Value input, const WindowSettings& settings);

  // With the positions counted. With `round_up`, one that overhangs the end counts too.
  WindowAxes sliding(bool round_up = false) const;
  // With a position for each element of the input, as in a transposed convolution.
  WindowAxes spreading() const;
  // The side that `spreading` fills, without the padding.
  Dim spread_side(size_t axis) const;

 private:
  Graph& graph_;
  Shape sides_;
  WindowAxes axes_;
  Shape after_;
  bool settled_;  // Whether the axes have their positions already.
};

// Declares the strides, paddings, padding algorithm and data format.
OpSchema& windowed(OpSchema& op, int axes, const char* layout);

}  // namespace sampan
