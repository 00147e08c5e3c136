// Unfolding and folding. The rows and columns of the work are those of the output image.
#include "sampan/primitives/patches.h"

#include <algorithm>

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

// Each tap copies one input row into its place in a whole row of patches.
class UnfoldKernel final : public Kernel {
 public:
  UnfoldKernel(const Loops& loops, const Unfold& unfold, Value /*node*/)
      : loops_(loops), window_(unfold.window) {}

  Shape sizes() const override { return paddings_of(window_); }
  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }

  Range input_rows(const Args& args, int /*input*/, Range rows) const override {
    return image_rows(args.inputs[0], args.output(), rows, [&](int64_t y) {
      const int64_t top = y * window_[0].stride - args.sizes[0];
      return Range{top, top + window_[0].extent()};
    });
  }

  Work work(const Args& args) const override {
    return {.rows = args.output().rows, .columns = args.output().size(2), .cycles = 2 * traffic_cycles(args)};
  }

  void run(const Args& args, const Tile& tile) const override {
    // The patches that all the taps write in turn then stay in L1.
    constexpr int64_t kFloatsAtOnce = 4096;
    const int64_t step = ceil_div(kFloatsAtOnce, args.output().size(3));
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      for (int64_t first = tile.columns.begin; first < tile.columns.end; first += step) {
        for (int64_t tap = 0; tap < taps_of(window_); ++tap)
          copy_tap(args, row, {first, std::min(first + step, tile.columns.end)}, tap);
      }
    }
  }

 private:
  void copy_tap(const Args& args, int64_t row, Range positions, int64_t tap) const {
    const View& image = args.inputs[0];
    const View& patches = args.output();
    const auto& [rows, columns] = window_;
    const int64_t channels = image.size(3);
    const int64_t y =
        row % patches.size(1) * rows.stride - args.sizes[0] + tap / columns.size * rows.dilation;
    const int64_t left = tap % columns.size * columns.dilation - args.sizes[1];
    const auto first_at = [&](int64_t x) { return -floor_div(left - x, columns.stride); };
    const Range inside =
        Range{first_at(0), first_at(y >= 0 && y < image.size(1) ? image.size(2) : 0)}.clipped(positions.begin,
                                                                                              positions.end);

    const auto target = [&](int64_t position) {
      return patches.row(row) + position * patches.size(3) + tap * channels;
    };
    for (const Range padding : {Range{positions.begin, inside.begin}, Range{inside.end, positions.end}}) {
      for (int64_t position = padding.begin; position < padding.end; ++position)
        std::fill_n(target(position), channels, 0.0F);
    }
    if (inside.empty()) return;
    const float* const line = image.row(row / patches.size(1) * image.size(1) + y);
    loops_.copy_runs(line + (inside.begin * columns.stride + left) * channels, columns.stride * channels,
                     target(inside.begin), patches.size(3), channels, inside.size());
  }

  const Loops& loops_;
  Window window_;
};

// Each pixel gathers the taps that lie on it, so that no two tiles write the same sum.
class FoldKernel final : public Kernel {
 public:
  FoldKernel(const Loops& loops, const Fold& fold, Value /*node*/) : loops_(loops), window_(fold.window) {}

  Shape sizes() const override { return paddings_of(window_); }

  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }

  Range input_rows(const Args& args, int /*input*/, Range rows) const override {
    return image_rows(args.inputs[0], args.output(), rows, [&](int64_t y) {
      const int64_t last = y + args.sizes[0];
      return Range{floor_div(last - window_[0].extent(), window_[0].stride) + 1,
                   floor_div(last, window_[0].stride) + 1};
    });
  }

  Work work(const Args& args) const override {
    const View& image = args.output();
    const auto columns = std::make_shared<Columns>();
    for (int64_t x = 0; x < image.size(2); ++x) {
      for_each_tap(args, 1, x, [&](int64_t position, int64_t tap) {
        columns->offsets.push_back(position * args.inputs[0].size(3) + tap * image.size(3));
      });
      columns->starts.push_back(std::ssize(columns->offsets));
    }
    return {.rows = image.rows,
            .columns = image.size(2),
            .cycles = 2 * traffic_cycles(args),
            .scratch = (taps_of(window_) + window_[0].size) * int64_t{sizeof(Term)},
            .setup = columns};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& patches = args.inputs[0];
    const View& image = args.output();
    const auto& [starts, offsets] = args.setup_as<Columns>();
    const int64_t channels = image.size(3);
    auto* const lines = reinterpret_cast<Term*>(args.scratch);
    Term* const terms = lines + window_[0].size;
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      size_t line_count = 0;
      for_each_tap(args, 0, row % image.size(1), [&](int64_t position, int64_t tap) {
        const float* const line = patches.row(row / image.size(1) * patches.size(1) + position);
        lines[line_count++] = {line + tap * window_[1].size * channels, 1};
      });
      float* const output = image.row(row);
      for (int64_t x = tile.columns.begin; x < tile.columns.end; ++x) {
        size_t count = 0;
        for (const Term& line : std::span(lines, line_count)) {
          for (int64_t i = starts[x]; i < starts[x + 1]; ++i) terms[count++] = {line.values + offsets[i], 1};
        }
        loops_.weighted_sum({terms, count}, output + x * channels, channels);
      }
    }
  }

 private:
  // The taps on column x of the image lie at offsets[starts[x]] and onwards in a row of patches.
  struct Columns {
    Ints starts{0};
    Ints offsets;
  };

  // Calls `action(position, tap)` for each tap that lies on `coordinate` of the image.
  template <class Action>
  void for_each_tap(const Args& args, int axis, int64_t coordinate, Action action) const {
    const WindowAxis& window = window_[axis];
    for (int64_t tap = 0; tap < window.size; ++tap) {
      const int64_t distance = coordinate + args.sizes[axis] - tap * window.dilation;
      const int64_t position = distance / window.stride;
      if (distance >= 0 && distance % window.stride == 0 && position < args.inputs[0].size(1 + axis))
        action(position, tap);
    }
  }

  const Loops& loops_;
  Window window_;
};

}  // namespace

void add_patches(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<Unfold, UnfoldKernel>(registry, loops);
  add_float_kernel<Fold, FoldKernel>(registry, loops);
}

}  // namespace sampan::cpu
