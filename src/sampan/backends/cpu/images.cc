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

class PoolIndexKernel final : public Kernel {
 public:
  PoolIndexKernel(const Loops& loops, const Pool& pool) : loops_(loops), pool_(pool) {}

  Shape sizes() const override { return paddings_of(pool_.window); }
  Work work(const Args& args) const override {
    return {.rows = args.output().rows, .cycles = 2 * traffic_cycles(args)};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    const auto cells = [&](int axis, int64_t position) {
      return pool_.cells(axis, position, input.shape, output.shape, args.sizes).inputs;
    };
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const float* const image = input.row(row / output.size(1) * input.size(1));
      const Range rows = cells(0, row % output.size(1));
      for (int64_t x = 0; x < output.size(2); ++x) {
        loops_.find_maxima(image, input.size(2), input.size(3), rows, cells(1, x),
                           output.row<int32_t>(row) + x * output.size(3));
      }
    }
  }

 private:
  const Loops& loops_;
  Pool pool_;
};

// What the kernels of Resize share.
class ResizeKernel : public Kernel {
 public:
  ResizeKernel(const Loops& loops, const Resize& resize) : loops_(loops), resize_(resize) {}

  std::string name() const override { return "resize " + resize_.describe(); }
  Shape sizes() const override { return {resize_.scale[0], resize_.scale[1]}; }
  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }

 protected:
  static Resize::Side side(const Args& args, int axis) {
    return {args.inputs[0].size(1 + axis), args.output().size(1 + axis), args.sizes[axis]};
  }

  double cycles(const Args& args, double per_vector) const {
    const View& output = args.output();
    return traffic_cycles(args) + per_vector * static_cast<double>(output.rows * output.size(2) *
                                                                   ceil_div(output.size(3), loops_.lanes));
  }

  const Loops& loops_;
  const Resize resize_;
};

// Nearest or linear.
class SampledResize final : public ResizeKernel {
 public:
  using ResizeKernel::ResizeKernel;

  Range input_rows(const Args& args, int /*input*/, Range rows) const override {
    return image_rows(args.inputs[0], args.output(), rows, [&](int64_t y) {
      const Resize::Sample lines = resize_.sample(side(args, 0), y);
      return Range{lines.low, lines.high + 1};
    });
  }

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto columns = std::make_shared<std::vector<Resize::Sample>>(output.size(2));
    for (int64_t x = 0; x < output.size(2); ++x) (*columns)[x] = resize_.sample(side(args, 1), x);
    return {.rows = output.rows, .cycles = cycles(args, is_linear() ? 6 : 1), .setup = columns};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const Resize::Sample lines = resize_.sample(side(args, 0), row % output.size(1));
      const int64_t top = row / output.size(1) * input.size(1);
      (is_linear() ? loops_.resize_linear : loops_.resize_nearest)(
          {input.row(top + lines.low), input.row(top + lines.high), lines.weight,
           args.setup_as<std::vector<Resize::Sample>>(), output.size(3), output.row(row)});
    }
  }

 private:
  bool is_linear() const { return resize_.method == Resize::Method::kLinear; }
};

// Four input rows are blended into one in scratch memory, and four of its pixels into each output.
class CubicResize final : public ResizeKernel {
 public:
  using ResizeKernel::ResizeKernel;

  Range input_rows(const Args& args, int /*input*/, Range rows) const override {
    return image_rows(args.inputs[0], args.output(), rows, [&](int64_t y) {
      const Resize::CubicTaps lines = resize_.cubic_taps(side(args, 0), y);
      return Range{lines.front().input, lines.back().input + 1};
    });
  }

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto columns = std::make_shared<std::vector<Resize::CubicTaps>>(output.size(2));
    for (int64_t x = 0; x < output.size(2); ++x) (*columns)[x] = resize_.cubic_taps(side(args, 1), x);
    return {.rows = output.rows,
            .cycles = cycles(args, 12),
            .scratch = args.inputs[0].row_size * kFloatBytes,
            .setup = columns};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    const int64_t channels = output.size(3);
    auto* const line = reinterpret_cast<float*>(args.scratch);
    std::array<Term, 4> terms;
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const int64_t top = row / output.size(1) * input.size(1);
      std::ranges::transform(
          resize_.cubic_taps(side(args, 0), row % output.size(1)), terms.begin(),
          [&](const Resize::Tap& tap) { return Term{input.row(top + tap.input), tap.weight}; });
      loops_.weighted_sum(terms, line, input.row_size);
      float* pixel = output.row(row);
      for (const Resize::CubicTaps& taps : args.setup_as<std::vector<Resize::CubicTaps>>()) {
        std::ranges::transform(taps, terms.begin(), [&](const Resize::Tap& tap) {
          return Term{line + tap.input * channels, tap.weight};
        });
        loops_.weighted_sum(terms, std::exchange(pixel, pixel + channels), channels);
      }
    }
  }
};

}  // namespace

void add_images(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<Pool, PoolKernel>(registry, loops);
  registry.add<PoolIndex>(kLibrary, [&loops](const PoolIndex& index, Value node) {
    return node.operand(0).dtype() == DType::kFloat32 ? std::make_unique<PoolIndexKernel>(loops, index.pool)
                                                      : nullptr;
  });
  registry.add<Resize>(kLibrary, [&loops](const Resize& resize, Value node) -> std::unique_ptr<Kernel> {
    if (size_of(node.dtype()) != kFloatBytes) return nullptr;  // Integers are only copied.
    if (resize.method == Resize::Method::kCubic) return std::make_unique<CubicResize>(loops, resize);
    return std::make_unique<SampledResize>(loops, resize);
  });
}

}  // namespace sampan::cpu
