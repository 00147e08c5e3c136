// Transposes, slices, broadcasts, pads and concatenation, of any dtype.
#include <algorithm>
#include <cstring>

#include "sampan/backends/cpu/copying.h"
#include "sampan/backends/cpu/kernels.h"
#include "sampan/backends/cpu/strides.h"

namespace sampan::cpu {
namespace {

// The cache lines that a square of this side touches, on both sides, fit in L1.
constexpr int64_t kBlock = 64;

// Fills a part of a matrix whose rows are `width` elements long.
template <int64_t kBytes>
void gather_plane(const std::byte* input, Strides::Axis rows, Strides::Axis columns, std::byte* output,
                  int64_t width) {
  for (int64_t top = 0; top < rows.size; top += kBlock) {
    for (int64_t left = 0; left < columns.size; left += kBlock) {
      const int64_t right = std::min(left + kBlock, columns.size);
      for (int64_t y = top; y < std::min(top + kBlock, rows.size); ++y) {
        for (int64_t x = left; x < right; ++x) {
          std::memcpy(output + (y * width + x) * kBytes,
                      input + (y * rows.stride + x * columns.stride) * kBytes, kBytes);
        }
      }
    }
  }
}

// Each output element is the input's at some strides. A row of the work is a run along the inner axis.
class StridedCopy final : public Kernel {
 public:
  StridedCopy(const Loops& loops, DType dtype, Axes permutation, Shape starts)
      : copy_(loops, dtype), permutation_(std::move(permutation)), starts_(std::move(starts)) {}

  Shape sizes() const override { return starts_; }

  Work work(const Args& args) const override {
    Ints strides = Strides::of_dense(args.inputs[0].shape);
    int64_t first = 0;
    for (size_t axis = 0; axis < args.sizes.size(); ++axis) first += args.sizes[axis] * strides[axis];
    if (!permutation_.empty()) strides = permuted(strides, permutation_);

    const auto source = std::make_shared<Source>(Source{{args.output().shape, strides}, first});
    const Strides::Axis& inner = source->strides.inner();
    const int64_t count = args.output().count();
    return {.rows = count / inner.size,
            .columns = inner.size,
            .cycles = static_cast<double>(count) / (inner.stride == 1 ? 4 : 1),
            .column_grain = kBlock,
            .setup = source};
  }

  void run(const Args& args, const Tile& tile) const override {
    const auto& [strides, first] = args.setup_as<Source>();
    const auto [width, step] = strides.inner();
    const auto [height, line] = strides.middle();
    const int64_t bytes = copy_.element_bytes();
    const auto gather = for_width(bytes, [](auto size) { return &gather_plane<size()>; });
    for (int64_t row = tile.rows.begin; row < tile.rows.end;) {
      const int64_t rows = std::min(tile.rows.end - row, height - row % height);
      const int64_t position = row * width + tile.columns.begin;
      const std::byte* const input = args.inputs[0].data + (first + strides.offset_of(position)) * bytes;
      std::byte* const output = args.output().data + position * bytes;
      if (step == 1) {
        copy_(input, line, output, width, tile.columns.size(), rows);
      } else {
        gather(input, {rows, line}, {tile.columns.size(), step}, output, width);
      }
      row += rows;
    }
  }

 private:
  struct Source {
    Strides strides;
    int64_t first;
  };

  RunCopier copy_;
  Axes permutation_;  // Empty for none.
  Shape starts_;
};

// A row of the work is all that lies inwards from the last padded axis: zeros around one run of the input,
// or zeros alone.
class PadKernel final : public Kernel {
 public:
  explicit PadKernel(Shape starts) : starts_(std::move(starts)) {}

  Shape sizes() const override { return starts_; }
  Work work(const Args& args) const override {
    return {.rows = element_count(args.output().shape.first(last_padded(args))),
            .cycles = traffic_cycles(args)};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    const int axis = last_padded(args);
    const int64_t bytes = size_of(output.dtype);
    const int64_t width = element_count(output.shape.subspan(axis)) * bytes;
    const int64_t length = element_count(input.shape.subspan(axis)) * bytes;
    const int64_t before = width == length ? 0 : width / output.size(axis) * args.sizes[axis];
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      std::byte* const target = output.data + row * width;
      const std::optional<int64_t> source = source_row(args, axis, row);
      if (!source || length == 0) {
        std::memset(target, 0, width);
        continue;
      }
      std::memset(target, 0, before);
      std::memcpy(target + before, input.data + *source * length, length);
      std::memset(target + before + length, 0, width - before - length);
    }
  }

 private:
  static int last_padded(const Args& args) {
    int axis = std::max(args.output().rank() - 1, 0);
    while (axis > 0 && args.output().size(axis) == args.inputs[0].size(axis)) --axis;
    return axis;
  }

  static std::optional<int64_t> source_row(const Args& args, int outer_axes, int64_t row) {
    int64_t source = 0;
    int64_t stride = 1;
    for (int axis = outer_axes - 1; axis >= 0; --axis) {
      const int64_t index = row % args.output().size(axis) - args.sizes[axis];
      if (index < 0 || index >= args.inputs[0].size(axis)) return std::nullopt;
      source += index * stride;
      stride *= args.inputs[0].size(axis);
      row /= args.output().size(axis);
    }
    return source;
  }

  Shape starts_;
};

// Along an axis inside the rows, such as an image's channels.
class RowConcat final : public Kernel {
 public:
  RowConcat(const Loops& loops, int axis) : loops_(loops), axis_(axis) {}

  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }
  Work work(const Args& args) const override {
    return {.rows = args.output().rows, .cycles = traffic_cycles(args)};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& output = args.output();
    const int64_t stride = element_count(output.shape.subspan(axis_));
    const int64_t runs = output.row_size / stride;
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      float* target = output.row(row);
      for (const View& part : args.inputs) {
        const int64_t length = part.row_size / runs;
        loops_.copy_runs(part.row(row), length, target, stride, length, runs);
        target += length;
      }
    }
  }

 private:
  const Loops& loops_;
  int axis_;
};

// Along any axis. A row of the work is all that lies from that axis inwards.
class OuterConcat final : public Kernel {
 public:
  OuterConcat(const Loops& loops, DType dtype, int axis)
      : copy_(loops, dtype), lanes_(loops.lanes), axis_(axis) {}

  Work work(const Args& args) const override {
    return {.rows = element_count(args.output().shape.first(axis_)),
            .columns = width_of(args.output()),
            .cycles = traffic_cycles(args),
            .column_grain = lanes_};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t stride = width_of(args.output());
    const int64_t bytes = copy_.element_bytes();
    int64_t start = 0;
    for (const View& part : args.inputs) {
      const int64_t length = width_of(part);
      const Range columns = tile.columns.clipped(start, start + length);
      if (!columns.empty()) {
        copy_(part.data + (tile.rows.begin * length + columns.begin - start) * bytes, length,
              args.output().data + (tile.rows.begin * stride + columns.begin) * bytes, stride, columns.size(),
              tile.rows.size());
      }
      start += length;
    }
  }

 private:
  int64_t width_of(const View& view) const { return element_count(view.shape.subspan(axis_)); }

  RunCopier copy_;
  int64_t lanes_;
  int axis_;
};

}  // namespace

void add_movement(KernelRegistry& registry, const Loops& loops) {
  const auto copy = [&loops](Value node, const Axes& permutation, const Shape& starts) {
    return std::make_unique<StridedCopy>(loops, node.dtype(), permutation, starts);
  };
  registry.add<Transpose>(kLibrary,
                          [copy](const Transpose& p, Value node) { return copy(node, p.permutation, {}); });
  registry.add<Slice>(kLibrary, [copy](const Slice& p, Value node) { return copy(node, {}, p.starts); });
  registry.add<Broadcast>(kLibrary, [copy](const Broadcast&, Value node) { return copy(node, {}, {}); });
  registry.add<Pad>(kLibrary, [](const Pad& p, Value) { return std::make_unique<PadKernel>(p.starts); });
  registry.add<Concat>(kLibrary, [&loops](const Concat& p, Value node) -> std::unique_ptr<Kernel> {
    if (size_of(node.dtype()) == kFloatBytes && p.axis >= 2 && node.rank() > 3)
      return std::make_unique<RowConcat>(loops, p.axis);
    return std::make_unique<OuterConcat>(loops, node.dtype(), p.axis);
  });
}

}  // namespace sampan::cpu
