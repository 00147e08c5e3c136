// Transposes, slices, broadcasts and concatenation, of any dtype whose elements are whole 32-bit words.
#include <algorithm>
#include <cstring>

#include "sampan/backends/cpu/kernels.h"
#include "sampan/backends/cpu/strides.h"

namespace sampan::cpu {
namespace {

int64_t words_in(DType dtype) { return size_of(dtype) % kFloatBytes == 0 ? size_of(dtype) / kFloatBytes : 0; }

// Each output element is the input's at some strides. A row of the work is a run along the inner axis.
class StridedCopy final : public Kernel {
 public:
  StridedCopy(const Loops& loops, Axes permutation, Shape starts)
      : loops_(loops), permutation_(std::move(permutation)), starts_(std::move(starts)) {}

  Shape sizes() const override { return starts_; }

  Work work(const Args& args) const override {
    // The words of an element are one more axis.
    const int64_t words = words_in(args.output().dtype);
    Ints strides = Strides::of_dense(args.inputs[0].shape);
    int64_t first = 0;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      strides[axis] *= words;
      if (axis < args.sizes.size()) first += args.sizes[axis] * strides[axis];
    }
    if (!permutation_.empty()) strides = permuted(strides, permutation_);
    Ints shape(args.output().shape.begin(), args.output().shape.end());
    shape.push_back(words);
    strides.push_back(1);

    const auto source = std::make_shared<Source>(Source{{shape, strides}, first});
    const Strides::Axis& inner = source->strides.inner();
    const int64_t count = args.output().count() * words;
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
    for (int64_t row = tile.rows.begin; row < tile.rows.end;) {
      const int64_t rows = std::min(tile.rows.end - row, height - row % height);
      const float* const input =
          args.inputs[0].as<float>() + first + strides.offset_of(row * width + tile.columns.begin);
      float* const output = args.output().as<float>() + row * width + tile.columns.begin;
      if (step == 1) {
        loops_.copy_runs(input, line, output, width, tile.columns.size(), rows);
      } else {
        gather_plane(input, {rows, line}, {tile.columns.size(), step}, output, width);
      }
      row += rows;
    }
  }

 private:
  // The cache lines that a square of this side touches, on both sides, fit in L1.
  static constexpr int64_t kBlock = 64;

  struct Source {
    Strides strides;
    int64_t first;
  };

  static void gather_plane(const float* input, Strides::Axis rows, Strides::Axis columns, float* output,
                           int64_t width) {
    for (int64_t top = 0; top < rows.size; top += kBlock) {
      for (int64_t left = 0; left < columns.size; left += kBlock) {
        const int64_t right = std::min(left + kBlock, columns.size);
        for (int64_t y = top; y < std::min(top + kBlock, rows.size); ++y) {
          for (int64_t x = left; x < right; ++x)
            std::memcpy(output + y * width + x, input + y * rows.stride + x * columns.stride, kFloatBytes);
        }
      }
    }
  }

  const Loops& loops_;
  Axes permutation_;  // Empty for none.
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
  OuterConcat(const Loops& loops, int axis) : loops_(loops), axis_(axis) {}

  Work work(const Args& args) const override {
    return {.rows = element_count(args.output().shape.first(axis_)),
            .columns = words_of(args.output()),
            .cycles = traffic_cycles(args),
            .column_grain = loops_.lanes};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t stride = words_of(args.output());
    int64_t start = 0;
    for (const View& part : args.inputs) {
      const int64_t length = words_of(part);
      const Range columns = tile.columns.clipped(start, start + length);
      loops_.copy_runs(part.as<float>() + tile.rows.begin * length + columns.begin - start, length,
                       args.output().as<float>() + tile.rows.begin * stride + columns.begin, stride,
                       columns.size(), tile.rows.size());
      start += length;
    }
  }

 private:
  int64_t words_of(const View& view) const {
    return element_count(view.shape.subspan(axis_)) * words_in(view.dtype);
  }

  const Loops& loops_;
  int axis_;
};

}  // namespace

void add_movement(KernelRegistry& registry, const Loops& loops) {
  const auto copy = [&loops](Value node, const Axes& permutation, const Shape& starts) {
    return words_in(node.dtype()) > 0 ? std::make_unique<StridedCopy>(loops, permutation, starts) : nullptr;
  };
  registry.add<Transpose>(kLibrary,
                          [copy](const Transpose& p, Value node) { return copy(node, p.permutation, {}); });
  registry.add<Slice>(kLibrary, [copy](const Slice& p, Value node) { return copy(node, {}, p.starts); });
  registry.add<Broadcast>(kLibrary, [copy](const Broadcast&, Value node) { return copy(node, {}, {}); });
  registry.add<Concat>(kLibrary, [&loops](const Concat& p, Value node) -> std::unique_ptr<Kernel> {
    if (words_in(node.dtype()) == 1 && p.axis >= 2 && node.rank() > 3)
      return std::make_unique<RowConcat>(loops, p.axis);
    return words_in(node.dtype()) > 0 ? std::make_unique<OuterConcat>(loops, p.axis) : nullptr;
  });
}

}  // namespace sampan::cpu
