// Dense, grouped and transposed convolution as a matrix product, without unfolding the image.
//
// A few input rows at a time are staged in scratch memory with their padding. Every window then has the
// same runs of elements around its corner, and the product reads them where they lie.
#include <algorithm>

#include "sampan/backends/cpu/layer_kernel.h"

namespace sampan::cpu {
namespace {

class Convolution final : public LayerKernel {
 public:
  Convolution(const Loops& loops, const Layer& layer)
      : LayerKernel(loops, layer, layer.groups * layer.block[0]),
        groups_(layer.groups),
        inputs_(layer.filter.inputs),
        block_columns_(layer.block[1]),
        transposed_(layer.has_block()),
        panels_(loops, inputs_ * layer.taps(), layer.filter.outputs / (groups_ * block_rows_)),
        weights_(panels_.size() * groups_ * block_rows_) {
    const int64_t taps = layer.taps();
    std::vector<std::pair<int64_t, int64_t>> order(panels_.depth());  // The input and tap at each depth.
    for (int64_t k = 0; k < panels_.depth(); ++k)
      order[k] = planar_input_ ? std::pair(k / taps, k % taps) : std::pair(k % inputs_, k / inputs_);
    for (int64_t section = 0; section < groups_ * block_rows_; ++section) {
      panels_.pack(weights_.data() + section * panels_.size(), [&](int64_t k, int64_t n) {
        const int64_t output = section * panels_.columns() + n;
        return layer.filter.at(output, order[k].first, order[k].second) * layer.scale[output];
      });
    }
  }

  std::string name() const override {
    return name_with_window(transposed_ ? "transposed" : groups_ > 1 ? "grouped" : "convolution");
  }

  Work work(const Args& args) const override {
    const auto staging = std::make_shared<Staging>(plan_staging(args));
    const double padding =
        static_cast<double>(panels_.padded_columns()) / static_cast<double>(panels_.columns());
    return {.rows = args.output().rows,
            .columns = groups_ > 1 ? groups_ : panels_.columns(),
            .cycles = cycles(args, static_cast<double>(panels_.depth()) * padding),
            .row_grain = block_rows_,
            .column_grain = groups_ > 1 ? 1 : panels_.grain(),
            .scratch = staging->planes * staging->plane_size * kFloatBytes,
            .weight_bytes = weights_.bytes(),
            .setup = staging};
  }

  void run(const Args& args, const Tile& tile) const override {
    const auto& staging = args.setup_as<Staging>();
    const int64_t height = args.output().size(1);
    for (int64_t row = tile.rows.begin; row < tile.rows.end;) {
      const int64_t image = row / height;
      const int64_t first = row % height / block_rows_;
      const Range rows{row, std::min({tile.rows.end, (image + 1) * height,
                                      image * height + (first + staging.positions) * block_rows_})};
      stage(args, image, {first, (rows.end - 1) % height / block_rows_ + 1});
      multiply_staged(args, {rows, tile.columns});
      row = rows.end;
    }
  }

 private:
  // The staged rows: one plane of pixels, or one for each channel.
  struct Staging {
    int64_t positions;  // How many rows of windows they serve.
    int64_t width;      // In pixels, with the padding.
    int64_t depth;      // The floats of a pixel.
    int64_t planes;
    int64_t plane_size;
    int64_t run_length;
    Ints run_offsets;
  };

  int64_t windows_across(const Args& args) const { return args.output().size(2) / block_columns_; }

  Staging plan_staging(const Args& args) const {
    // Enough pixels to pay for a pass over the weights.
    constexpr int64_t kPixelsAtOnce = 256;
    const auto& [rows, columns] = window_;
    Staging staging{.positions = std::min(ceil_div(kPixelsAtOnce, windows_across(args)),
                                          args.output().size(1) / block_rows_),
                    .width = (windows_across(args) - 1) * columns.stride + columns.extent(),
                    .depth = planar_input_ ? 1 : inputs_ * groups_,
                    .planes = planar_input_ ? inputs_ : 1};
    staging.plane_size = element_count(
        Ints{(staging.positions - 1) * rows.stride + rows.extent(), staging.width, staging.depth});

    const int64_t adjacent = groups_ == 1 && columns.dilation == 1 ? columns.size : 1;  // Taps in one run.
    staging.run_length = adjacent * staging.depth / groups_;
    for (int64_t plane = 0; plane < staging.planes; ++plane) {
      for (int64_t i = 0; i < rows.size; ++i) {
        for (int64_t j = 0; j < columns.size; j += adjacent) {
          staging.run_offsets.push_back(plane * staging.plane_size +
                                        (i * rows.dilation * staging.width + j * columns.dilation) *
                                            staging.depth);
        }
      }
    }
    return staging;
  }

  void stage(const Args& args, int64_t image, Range positions) const {
    const auto& staging = args.setup_as<Staging>();
    const View& input = args.inputs[0];
    const int64_t height = input.size(planar_input_ ? 2 : 1);
    const int64_t width = input.size(planar_input_ ? 3 : 2);
    const int64_t line = staging.width * staging.depth;
    const Range inside = Range{-left(args, 0), width - left(args, 0)}.clipped(0, staging.width);
    const Range rows{top(args, positions.begin), top(args, positions.end - 1) + window_[0].extent()};

    for (int64_t plane = 0; plane < staging.planes; ++plane) {
      float* staged = reinterpret_cast<float*>(args.scratch) + plane * staging.plane_size;
      for (int64_t y = rows.begin; y < rows.end; ++y, staged += line) {
        if ((y - rows.begin) % window_[0].stride >= window_[0].extent()) continue;  // No window covers it.
        if (y < 0 || y >= height || inside.empty()) {
          std::fill_n(staged, line, 0.0F);
          continue;
        }
        const float* source =
            planar_input_ ? input.row(image * inputs_ + plane) + y * width : input.row(image * height + y);
        std::fill_n(staged, inside.begin * staging.depth, 0.0F);
        std::copy_n(source + (inside.begin + left(args, 0)) * staging.depth, inside.size() * staging.depth,
                    staged + inside.begin * staging.depth);
        std::fill(staged + inside.end * staging.depth, staged + line, 0.0F);
      }
    }
  }

  // The first staged row is that of the tile's first.
  void multiply_staged(const Args& args, const Tile& tile) const {
    const auto& staging = args.setup_as<Staging>();
    const int64_t across = windows_across(args);
    const int64_t line_stride = window_[0].stride * staging.width * staging.depth;
    const auto multiply_rows = [&](Range rows) {
      const float* staged = reinterpret_cast<float*>(args.scratch) +
                            (rows.begin / block_rows_ - tile.rows.begin / block_rows_) * line_stride;
      const Range groups = groups_ > 1 ? tile.columns : Range{0, 1};
      const Tile part{{0, rows.size() * across}, groups_ > 1 ? Range{0, panels_.columns()} : tile.columns};
      for (int64_t group = groups.begin; group < groups.end; ++group) {
        const int64_t section =
            group + rows.begin % block_rows_;  // A layer has groups or a block, never both.
        const Patches patches{staged + group * inputs_,
                              window_[1].stride * staging.depth,
                              staging.run_length,
                              staging.run_offsets,
                              across,
                              line_stride};
        panels_.multiply(patches, weights_.data() + section * panels_.size(), part,
                         destination(args, rows.begin, section).at(group * panels_.columns()),
                         groups_ * panels_.columns());
      }
    };
    if (block_rows_ == 1)
      return for_each_unbroken({.inputs = args.inputs.subspan(1), .outputs = args.outputs}, tile.rows,
                               multiply_rows);
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) multiply_rows({row, row + 1});
  }

  int64_t groups_;
  int64_t inputs_;  // Of one group.
  int64_t block_columns_;
  bool transposed_;
  PanelLayout panels_;  // Of one section: a group, or a row of the block.
  Floats weights_;
};

}  // namespace

std::unique_ptr<Kernel> make_convolution(const Loops& loops, const Layer& layer) {
  return std::make_unique<Convolution>(loops, layer);
}

}  // namespace sampan::cpu
