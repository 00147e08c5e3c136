// 3x3 convolution by Winograd's F(4x4, 3x3), which takes 36 multiplications for 16 outputs in place of 144.
//
// A batch of tiles is transformed into 36 points each, every point is multiplied by its own matrix of
// weights, and the results are transformed back. The batch is small enough to stay in L2 throughout.
// The rounding error is about ten times a plain convolution's, and a NaN or an infinity spreads over the
// tiles that read it.
#include <algorithm>

#include "sampan/backends/cpu/layer_kernel.h"
#include "sampan/base/cpu.h"

namespace sampan::cpu {
namespace {

// With fewer channels the transforms cost more than they save. With more, weights four times the size
// come from memory more slowly than the plain ones are multiplied.
constexpr int64_t kFewestChannels = 16;
constexpr int64_t kMostChannelPairs = int64_t{384} * 256;

// The filter's transform, from three taps to six points.
std::array<float, kWinogradInputs> filter_points(float a, float b, float c) {
  const float even1 = (a + c) * (-1.0F / 6);
  const float even2 = a * (1.0F / 24) + c * (1.0F / 6);
  return {a * 0.25F,
          even1 - b * (1.0F / 6),
          even1 + b * (1.0F / 6),
          even2 + b * (1.0F / 12),
          even2 - b * (1.0F / 12),
          c};
}

class Winograd final : public LayerKernel {
 public:
  Winograd(const Loops& loops, const Layer& layer)
      : LayerKernel(loops, layer),
        plain_(make_convolution(loops, layer)),
        panels_(loops, layer.filter.inputs, layer.filter.outputs),
        weights_(panels_.size() * kWinogradPoints),
        zeros_(layer.filter.inputs),
        point_size_(round_up(layer.filter.inputs, loops.lanes)),
        // More tiles at once pay for weights that do not stay in L2.
        batch_(loops.tile_rows * (weights_.bytes() > l2_cache_size() / 2 ? 4 : 1)) {
    panels_.for_each_panel({0, panels_.columns()}, [&](Range panel, int64_t offset, int64_t width) {
      for (int64_t k = 0; k < panels_.depth(); ++k)
        pack_row(layer, k, panel, weights_.data() + offset + k * width, width);
    });
  }

  std::string name() const override { return "winograd 3x3"; }

  Work work(const Args& args) const override {
    if (!pays(args.output())) return plain_->work(args);
    constexpr double kTransformCost = 16;  // For each channel of each pixel, in multiply-adds.
    const auto inputs = static_cast<double>(panels_.depth());
    const auto outputs = static_cast<double>(panels_.padded_columns());
    const double per_pixel = inputs * outputs * kWinogradPoints / 16 + kTransformCost * (inputs + outputs);
    return {.rows = args.output().rows,
            .columns = panels_.columns(),
            .cycles = cycles(args, per_pixel / static_cast<double>(panels_.columns())),
            .row_grain = kWinogradOutputs,
            .column_grain = panels_.grain(),
            .scratch = batch_ * (tile_stride(point_size_) + tile_stride(panels_.grain())) * kFloatBytes,
            .weight_bytes = weights_.bytes()};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& output = args.output();
    if (!pays(output)) return plain_->run(args, tile);
    std::array<Patch, kLargestBatch> patches;
    size_t count = 0;
    for (int64_t row = tile.rows.begin; row < tile.rows.end;) {
      const int64_t end =
          std::min({row + kWinogradOutputs, tile.rows.end, round_up(row + 1, output.size(1))});
      for (int64_t column = 0; column < output.size(2); column += kWinogradOutputs) {
        patches[count++] = {{row, end}, column};
        if (std::cmp_equal(count, batch_))
          convolve(args, std::span(patches).first(std::exchange(count, 0)), tile.columns);
      }
      row = end;
    }
    if (count > 0) convolve(args, std::span(patches).first(count), tile.columns);
  }

 private:
  static constexpr size_t kLargestBatch = 48;

  // Up to 4x4 output pixels of one image.
  struct Patch {
    Range rows;
    int64_t column;
  };

  // An odd number of cache lines, so that the tiles of a batch do not meet in one set of the L1 cache.
  static int64_t tile_stride(int64_t point_size) {
    constexpr int64_t kLine = kAlignment / kFloatBytes;
    return (ceil_div(point_size * kWinogradPoints, kLine) | 1) * kLine;
  }

  // Partial tiles at the edges cost as much as whole ones, and few tiles do not pay for reading the weights.
  static bool pays(const View& output) {
    constexpr int64_t kFewestTiles = 8;
    const int64_t tiles =
        ceil_div(output.size(1), kWinogradOutputs) * ceil_div(output.size(2), kWinogradOutputs);
    return tiles * output.size(0) >= kFewestTiles && output.size(1) * output.size(2) >= tiles * 7;
  }

  // Row `k` of one panel, in each point's matrix.
  void pack_row(const Layer& layer, int64_t k, Range panel, float* row, int64_t width) const {
    std::vector<float> points(kWinogradPoints * width);
    for (int64_t n = panel.begin; n < panel.end; ++n) {
      const auto tap = [&](int y, int x) { return layer.filter.at(n, k, y * 3 + x) * layer.scale[n]; };
      const std::array columns{filter_points(tap(0, 0), tap(1, 0), tap(2, 0)),
                               filter_points(tap(0, 1), tap(1, 1), tap(2, 1)),
                               filter_points(tap(0, 2), tap(1, 2), tap(2, 2))};
      float* point = &points[n - panel.begin];
      for (int y = 0; y < kWinogradInputs; ++y) {
        for (const float value : filter_points(columns[0][y], columns[1][y], columns[2][y]))
          *std::exchange(point, point + width) = value;
      }
    }
    loops_.copy_runs(points.data(), width, row, panels_.size(), width, kWinogradPoints);
  }

  void transform_input(const Args& args, const Patch& patch, float* points) const {
    const View& input = args.inputs[0];
    const int64_t height = args.output().size(1);
    const int64_t first_row = top(args, patch.rows.begin % height);
    const int64_t first_column = left(args, patch.column);
    // Rows that only the outputs past the patch would need may not be in the ring yet.
    const int64_t end_row = std::min(first_row + patch.rows.size() + 2, input.size(1));
    std::array<const float*, kWinogradPoints> pixels;
    const float** pixel = pixels.data();
    for (int64_t y = first_row; y < first_row + kWinogradInputs; ++y) {
      const float* row =
          y >= 0 && y < end_row ? input.row(patch.rows.begin / height * input.size(1) + y) : nullptr;
      for (int64_t x = first_column; x < first_column + kWinogradInputs; ++x) {
        *pixel++ = row != nullptr && x >= 0 && x < input.size(2) ? row + x * panels_.depth() : zeros_.data();
      }
    }
    loops_.winograd_input(pixels.data(), panels_.depth(), points, point_size_);
  }

  void convolve(const Args& args, std::span<const Patch> patches, Range columns) const {
    const int64_t input_stride = tile_stride(point_size_);
    const int64_t product_stride = tile_stride(panels_.grain());
    auto* const inputs = reinterpret_cast<float*>(args.scratch);
    float* const products = inputs + batch_ * input_stride;
    for (int64_t i = 0; i < std::ssize(patches); ++i)
      transform_input(args, patches[i], inputs + i * input_stride);

    panels_.for_each_panel(columns, [&](Range panel, int64_t offset, int64_t width) {
      for (int64_t point = 0; point < kWinogradPoints; ++point) {
        loops_.multiply_panel({{inputs + point * point_size_, input_stride, panels_.depth()},
                               {0, std::ssize(patches)},
                               weights_.data() + point * panels_.size() + offset,
                               width,
                               {products + point * width, nullptr, nullptr, &kNoEpilogue},
                               product_stride});
      }
      for (int64_t i = 0; i < std::ssize(patches); ++i) {
        const auto& [rows, column] = patches[i];
        std::array<Destination, kWinogradOutputs> targets;
        for (int64_t y = 0; y < rows.size(); ++y)
          targets[y] =
              destination(args, rows.begin + y).at(column * panels_.columns() + panel.begin, panel.begin);
        loops_.winograd_output(products + i * product_stride, width, panel.size(),
                               std::span(targets).first(rows.size()), args.output().size(2) - column,
                               panels_.columns());
      }
    });
  }

  std::unique_ptr<Kernel> plain_;
  PanelLayout panels_;  // Of one point.
  Floats weights_;
  std::vector<float> zeros_;  // A pixel of padding.
  int64_t point_size_;
  int64_t batch_;
};

}  // namespace

std::unique_ptr<Kernel> make_winograd(const Loops& loops, const Layer& layer) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const Filter& filter = layer.filter;
  if (!layer.window || !std::ranges::all_of(*layer.window, fits) || layer.groups > 1 || layer.has_block() ||
      filter.inputs < kFewestChannels || filter.inputs * filter.outputs > kMostChannelPairs) {
    return nullptr;
  }
  return std::make_unique<Winograd>(loops, layer);
}

}  // namespace sampan::cpu
