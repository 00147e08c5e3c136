// Primitives on images, which are always [batch, height, width, channels]. The lowering of an NCHW
// operator transposes in and out, and the layout pass cancels those transposes over the whole graph.
#pragma once

#include <array>

#include "sampan/base/integers.h"
#include "sampan/ir/graph.h"

namespace sampan {

// How a window slides along one axis. Position i covers the inputs i·stride - before + j·dilation for
// j < size; those outside the image are padding.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim before = 0;
  Dim positions;

  int64_t extent() const { return (size - 1) * dilation + 1; }
  bool operator==(const WindowAxis&) const = default;
};

// Rows, then columns.
using Window = std::array<WindowAxis, 2>;

// The padding before the first row and the first column.
inline Shape paddings_of(const Window& window) { return {window[0].before, window[1].before}; }

// "3x3", or "3x3/2x2" with strides.
std::string to_string(const Window& window);

// Of operands (image, filter). The filter is as Paddle stores it: [outputs, inputs / groups, height, width].
struct Conv {
  static constexpr std::string_view kName = "conv";
  Window window;
  int64_t groups = 1;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  Dim flops(Value result) const;
  std::string describe() const { return to_string(window); }
  bool operator==(const Conv&) const = default;
};

// The gradient of `conv` by its image, which is also the transposed convolution. Of operands (something
// shaped as the result of `conv`, filter).
struct ConvTranspose {
  static constexpr std::string_view kName = "conv_transpose";
  Conv conv;
  std::array<Dim, 2> image_size;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  Dim flops(Value result) const;
  std::string describe() const { return conv.describe(); }
  bool operator==(const ConvTranspose&) const = default;
};

// The gradient of `conv` by its filter. Of operands (image, something shaped as the result of `conv`).
struct ConvFilter {
  static constexpr std::string_view kName = "conv_filter";
  Conv conv;

  Type type(Graph& graph, Operands operands) const;
  Value gradient(const Backward& backward, int operand) const;
  bool operator==(const ConvFilter&) const = default;
};

// Max pooling ignores padding.
struct Pool {
  static constexpr std::string_view kName = "pool";
  // What an average divides by.
  enum class Divisor : uint8_t {
    kCells,        // Those that lie in the image.
    kPaddedCells,  // Also those in its padding, which Paddle takes to be as wide after the image as before
                   // it.
    kOne,
  };

  bool average = false;
  Window window;
  // Position i covers floor(i·input / positions) to ceil((i + 1)·input / positions).
  bool adaptive = false;
  Divisor divisor = Divisor::kCells;

  // The inputs under one position, and what they count for in an average.
  struct Cells {
    Range inputs;
    int64_t count;
  };
  // `padding` holds the values of paddings_of(window).
  Cells cells(int axis, int64_t position, std::span<const int64_t> input_shape,
              std::span<const int64_t> output_shape, std::span<const int64_t> padding) const;

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const;
  bool operator==(const Pool&) const = default;
};

// Where the first maximum of each window of `pool` lies, as an int32 that counts the image's pixels row by
// row; -1 if no element exceeds the lowest finite number.
struct PoolIndex {
  static constexpr std::string_view kName = "pool_index";
  Pool pool;

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const { return pool.describe(); }
  bool operator==(const PoolIndex&) const = default;
};

// Only the nearest method takes integers.
struct Resize {
  static constexpr std::string_view kName = "resize";
  enum class Method : uint8_t { kNearest, kLinear, kCubic };
  // Where output i samples the input, with `ratio` inputs to an output.
  enum class Grid : uint8_t {
    kOrigin,   // i·ratio
    kCentres,  // (i + 0.5)·ratio - 0.5
    kCorners,  // The first and last outputs lie on the first and last inputs.
  };
  // A scale may come from data, so it is held as a size: this many times the factor, which is a whole number
  // for every float from 2^-18 up.
  static constexpr double kScaleUnit = 0x1p42;

  Method method = Method::kNearest;
  Grid grid = Grid::kOrigin;
  std::array<Dim, 2> size;
  std::array<Dim, 2> scale;  // Where positive, the ratio is its reciprocal and not that of the sizes.

  // The rows or the columns, once their sizes and their scale are known.
  struct Side {
    int64_t input, output, scale;
  };

  // Nearest and linear: the output is input[low] + weight·(input[high] - input[low]).
  struct Sample {
    int64_t low, high;
    float weight;
  };
  Sample sample(const Side& side, int64_t position) const;

  // Cubic: the output is a weighted sum of four inputs, which never descend.
  struct Tap {
    int64_t input;
    float weight;
  };
  using CubicTaps = std::array<Tap, 4>;
  CubicTaps cubic_taps(const Side& side, int64_t position) const;

  Type type(Graph& graph, Operands operands) const;
  std::string describe() const;
  bool operator==(const Resize&) const = default;
};

// The shape of `channels` channels at each position of `window` over `image`.
Shape windowed_shape(Graph& graph, Value image, const Window& window, const Dim& channels);

}  // namespace sampan
