// Pooling and resizing, an output row at a time.
#include <algorithm>
#include <limits>

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

class PoolKernel final : public Kernel {
 public:
  PoolKernel(const Loops& loops, const Pool& pool, Value /*node*/) : loops_(loops), pool_(pool) {}

  std::string name() const override { return "pool " + pool_.describe(); }
  Shape sizes() const override { return paddings_of(pool_.window); }
  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }

  Range input_rows(const Args& args, int /*input*/, Range rows) const override {
    return image_rows(args.inputs[0], args.output(), rows,
                      [&](int64_t y) { return cells(args, 0, y).inputs; });
  }

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto columns = std::make_shared<std::vector<Pool::Cells>>(output.size(2));
    for (int64_t x = 0; x < output.size(2); ++x) (*columns)[x] = cells(args, 1, x);
    const auto vectors = static_cast<double>(ceil_div(output.count(), loops_.lanes) * pool_.window[0].size *
                                             pool_.window[1].size);
    return {.rows = output.rows,
            .columns = output.size(3),
            .cycles = traffic_cycles(args) + vectors,
            .column_grain = loops_.lanes,
            .scratch = args.inputs[0].size(1) * int64_t{sizeof(float*)},
            .setup = columns};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    auto* const lines = reinterpret_cast<const float**>(args.scratch);
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const Pool::Cells rows = cells(args, 0, row % output.size(1));
      for (int64_t i = 0; i < rows.inputs.size(); ++i)
        lines[i] = input.row(row / output.size(1) * input.size(1) + rows.inputs.begin + i);
      float* pixel = output.row(row);
      for (const Pool::Cells& columns : args.setup_as<std::vector<Pool::Cells>>()) {
        loops_.reduce_box(pool_.average ? Reduction::kSum : Reduction::kMax,
                          {std::span(lines, rows.inputs.size()), columns.inputs, input.size(3)}, tile.columns,
                          1 / static_cast<float>(rows.count * columns.count), pixel);
        if (!pool_.average && (rows.inputs.empty() || columns.inputs.empty())) {
          std::fill(pixel + tile.columns.begin, pixel + tile.columns.end,
                    std::numeric_limits<float>::lowest());
        }
        pixel += output.size(3);
      }
    }
  }

 private:
  Pool::Cells cells(const Args& args, int axis, int64_t position) const {
    return pool_.cells(axis, position, args.inputs[0].shape, args.output().shape, args.sizes);
  }

  const Loops& loops_;
  Pool pool_;
};

class ResizeKernel final : public Kernel {
 public:
  ResizeKernel(const Loops& loops, const Resize& resize, Value /*node*/) : loops_(loops), resize_(resize) {}

  std::string name() const override { return "resize " + resize_.describe(); }
  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }

  Range input_rows(const Args& args, int /*input*/, Range rows) const override {
    return image_rows(args.inputs[0], args.output(), rows, [&](int64_t y) {
      const Resize::Sample lines = sample(args, 0, y);
      return Range{lines.low, lines.high + 1};
    });
  }

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto columns = std::make_shared<std::vector<Resize::Sample>>(output.size(2));
    for (int64_t x = 0; x < output.size(2); ++x) (*columns)[x] = sample(args, 1, x);
    const auto vectors =
        static_cast<double>(output.rows * output.size(2) * ceil_div(output.size(3), loops_.lanes));
    return {.rows = output.rows,
            .cycles = traffic_cycles(args) + vectors * (resize_.linear ? 6 : 1),
            .setup = columns};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const Resize::Sample lines = sample(args, 0, row % output.size(1));
      const int64_t top = row / output.size(1) * input.size(1);
      (resize_.linear ? loops_.resize_linear : loops_.resize_nearest)(
          {input.row(top + lines.low), input.row(top + lines.high), lines.weight,
           args.setup_as<std::vector<Resize::Sample>>(), output.size(3), output.row(row)});
    }
  }

 private:
  Resize::Sample sample(const Args& args, int axis, int64_t position) const {
    return resize_.sample(axis, position, args.inputs[0].shape, args.output().shape);
  }

  const Loops& loops_;
  Resize resize_;
};

}  // namespace

void add_images(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<Pool, PoolKernel>(registry, loops);
  add_float_kernel<Resize, ResizeKernel>(registry, loops);
}

}  // namespace sampan::cpu
