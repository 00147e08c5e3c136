// The leaf loops of the CPU kernels: the only code that is compiled once for each instruction set.
// Kernels decide what to compute and in which order, and reach the loops through this table.
//
// No loop reads or writes past the elements that it is given. Counts and strides are in floats.
#pragma once

#include "sampan/primitives/fused.h"
#include "sampan/primitives/reduction.h"

namespace sampan::cpu {

// Where the results of a layer go. The residual is laid out as the output is.
struct Destination {
  float* output;
  const float* residual;
  const float* bias;  // Whole vectors, or null for zeros.
  const Epilogue* epilogue;
  const float* slopes = nullptr;  // Laid out as the bias is, for a leaky activation.

  Destination at(int64_t offset, int64_t channel = 0) const {
    const auto moved = [](const float* values, int64_t by) {
      return values != nullptr ? values + by : nullptr;
    };
    return {output + offset, moved(residual, offset), moved(bias, channel), epilogue, moved(slopes, channel)};
  }
};

// The left matrix of a product, read in place. A row is a pixel of an image, and its elements are a few
// runs around that pixel; a plain matrix is one line of pixels with one run each.
struct Patches {
  const float* data;
  int64_t pixel_stride;
  int64_t run_length;
  std::span<const int64_t> run_offsets = kOneRun;
  int64_t line_width = INT64_MAX;  // In pixels.
  int64_t line_stride = 0;

  static constexpr std::array<int64_t, 1> kOneRun{0};
};

// The rows `rows` of `patches`, times one panel of a PanelLayout.
struct PanelProduct {
  const Patches& patches;
  Range rows;
  const float* panel;
  int64_t columns;
  Destination destination;  // Of row 0.
  int64_t output_stride;
  // Weights that are needed next, and that it fetches into cache meanwhile.
  std::span<const float> upcoming;
};

// One row of a depthwise convolution, or of one whose groups are narrower than a vector.
struct DepthwiseRow {
  // A run of adjacent taps in one row of the filter.
  struct Taps {
    const float* input_row;
    int64_t first_column;  // Under the first tap, at output column 0.
    int64_t first_tap;
    int32_t member;  // The channel of each group that they read.
  };
  std::span<const Taps> taps;
  const float* weights;  // [channels / lanes][taps][lanes]
  int64_t tap_count;
  int64_t stride;
  int64_t input_width;
  int64_t output_width;
  int64_t depth;  // The channels of a pixel.
  Range channels;
  Destination destination;
  int32_t group_size;  // A power of two.
};
using DepthwiseLoop = void (*)(const DepthwiseRow&);

// Winograd's F(4x4, 3x3) reads 6x6 pixels for each 4x4 that it writes.
constexpr int kWinogradOutputs = 4;
constexpr int kWinogradInputs = 6;
constexpr int kWinogradPoints = kWinogradInputs * kWinogradInputs;

// A box of pixels, reduced to one.
struct Box {
  std::span<const float* const> rows;
  Range columns;
  int64_t pixel_stride;
};

// One row of a resized image: each of its pixels from the columns of a sample, in two rows.
struct ResizedRow {
  const float* upper;
  const float* lower;
  float lower_weight;
  std::span<const Resize::Sample> columns;
  int64_t depth;
  float* output;
};

// One of the runs in a weighted sum.
struct Term {
  const float* values;
  float weight;
};

using MapLoop = void (*)(const float* a, const float* b, const float* c, float* output, int64_t count);

struct Loops {
  std::string_view name;
  int64_t lanes;
  int64_t panel_width;  // The most columns in a panel.
  int64_t tile_rows;    // Products run best on multiples of this many rows.

  void (*multiply_panel)(const PanelProduct&);
  // For runs of `width` taps. Null if there is none; there always is one for a width of 1.
  DepthwiseLoop (*depthwise)(int64_t width, int64_t stride, bool grouped);

  // From 36 pixels to 36 points, `stride` apart. Writes whole vectors.
  void (*winograd_input)(const float* const* pixels, int64_t channels, float* points, int64_t stride);
  // From 36 points to the first `width` pixels of each of `rows`.
  void (*winograd_output)(const float* points, int64_t stride, int64_t channels,
                          std::span<const Destination> rows, int64_t width, int64_t pixel_stride);

  // Sums are multiplied by `factor`.
  void (*reduce_box)(Reduction, const Box&, Range channels, float factor, float* output);
  float (*reduce_run)(Reduction, const float* input, int64_t count);
  void (*softmax)(const float* input, float* output, int64_t rows, int64_t width, bool logarithm);
  void (*normalize)(const float* input, const float* scale, const float* shift, float epsilon, float* output,
                    int64_t width);

  void (*copy_runs)(const float* input, int64_t input_stride, float* output, int64_t output_stride,
                    int64_t length, int64_t runs);
  void (*resize_nearest)(const ResizedRow&);
  void (*resize_linear)(const ResizedRow&);
  void (*weighted_sum)(std::span<const Term> terms, float* output, int64_t count);
  // For each channel, the first pixel that holds the maximum of a box, as PoolIndex counts it.
  void (*find_maxima)(const float* image, int64_t width, int64_t channels, Range rows, Range columns,
                      int32_t* pixels);
  // output[column · output_stride + row] = input[row · input_stride + column]
  void (*transpose)(const float* input, int64_t input_stride, float* output, int64_t output_stride,
                    int64_t rows, int64_t columns);
  // Between float32 and `half`, which is float16 or bfloat16.
  void (*widen)(DType half, const uint16_t* input, float* output, int64_t count);
  void (*narrow)(DType half, const float* input, uint16_t* output, int64_t count);
  // Null for a function that has no vector form.
  MapLoop (*map)(Function);

  double flops_per_cycle() const { return 4.0 * static_cast<double>(lanes); }  // Two multiply-add pipes.
};

// The instruction sets that this processor has, best first. The last needs nothing beyond the baseline.
std::vector<const Loops*> supported_loops();

}  // namespace sampan::cpu
