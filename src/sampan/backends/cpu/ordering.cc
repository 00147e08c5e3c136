// Positions of extremes, and sorting. Each line along the axis is done whole, by one tile.
#include "sampan/primitives/ordering.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

// An axis inside the rows, such as an image's channels, lets the kernel stream. Otherwise the rows of the
// work are what lies outside the axis. Either way its columns are the lines of one row.
template <class T, bool kLargest>
class ArgReduceKernel final : public Kernel {
 public:
  ArgReduceKernel(const Loops& loops, int axis) : loops_(loops), axis_(axis) {}

  bool streams_output() const override { return axis_ >= 2; }
  bool streams_input(int /*input*/) const override { return streams_output(); }

  Work work(const Args& args) const override {
    const View& output = args.output();
    return {.rows = output.count() / lines_per_row(output),
            .columns = lines_per_row(output),
            .cycles = static_cast<double>(args.inputs[0].count() + output.count())};
  }

  void run(const Args& args, const Tile& tile) const override {
    if (args.output().dtype == DType::kInt32) return run_as<int32_t>(args, tile);
    run_as<int64_t>(args, tile);
  }

 private:
  static constexpr int64_t kStrip = 256;

  struct Best {
    T value = worst_value<T>(kLargest);
    int64_t position = 0;

    // Without a branch, which real data would mispredict.
    void meet(T other, int64_t at) {
      const bool wins = beats(other, value);
      position ^= (position ^ at) & -int64_t{wins};
      value = kLargest ? std::max(value, other) : std::min(value, other);
    }
  };

  static bool beats(T a, T b) { return kLargest ? a > b : a < b; }

  int64_t lines_per_row(const View& output) const {
    return streams_output() ? output.row_size : element_count(output.shape.subspan(axis_));
  }

  template <class Position>
  void run_as(const Args& args, const Tile& tile) const {
    const View& x = args.inputs[0];
    const int64_t size = x.size(axis_);
    const int64_t inner = element_count(x.shape.subspan(axis_ + 1));
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const T* const input = streams_output() ? x.row<T>(row) : x.as<T>() + row * size * inner;
      Position* const output =
          streams_output() ? args.output().row<Position>(row) : args.output().as<Position>() + row * inner;
      for (int64_t line = tile.columns.begin; line < tile.columns.end;) {
        if (inner == 1) {
          output[line] = static_cast<Position>(search_run(input + line * size, size));
          ++line;
          continue;
        }
        const int64_t count = std::min({kStrip, tile.columns.end - line, inner - line % inner});
        search_strip(input + line / inner * size * inner + line % inner, size, inner, count, output + line);
        line += count;
      }
    }
  }

  // Of a long run of floats, a vector loop skips each strip that holds nothing better.
  int64_t search_run(const T* input, int64_t size) const {
    Best best;
    for (int64_t first = 0; first < size; first += kStrip) {
      const int64_t end = std::min(first + kStrip, size);
      if constexpr (std::is_same_v<T, float>) {
        if (end - first >= 4 * loops_.lanes) {
          const float extreme =
              loops_.reduce_run(kLargest ? Reduction::kMax : Reduction::kMin, input + first, end - first);
          if (beats(extreme, best.value))
            best = {extreme, std::find(input + first, input + end, extreme) - input};
          if (!std::isnan(extreme)) continue;
        }
      }
      for (int64_t i = first; i < end; ++i) best.meet(input[i], i);
    }
    return best.position;
  }

  // `count` adjacent lines, whose elements lie `stride` apart.
  template <class Position>
  static void search_strip(const T* input, int64_t size, int64_t stride, int64_t count, Position* output) {
    std::array<Best, kStrip> best;
    for (int64_t i = 0; i < size; ++i) {
      for (int64_t line = 0; line < count; ++line) best[line].meet(input[i * stride + line], i);
    }
    for (int64_t line = 0; line < count; ++line) output[line] = static_cast<Position>(best[line].position);
  }

  const Loops& loops_;
  int axis_;
};

// The rows of the work are the lines.
template <class T>
class ArgSortKernel final : public Kernel {
 public:
  explicit ArgSortKernel(ArgSort sort) : sort_(std::move(sort)) {}

  Work work(const Args& args) const override {
    constexpr double kCyclesPerComparison = 6;
    const View& x = args.inputs[0];
    const auto kept = static_cast<double>(args.output().count());
    const int64_t size = x.size(sort_.axis);
    return {.rows = x.count() / size,
            .cycles = kCyclesPerComparison * (static_cast<double>(x.count()) + kept * std::log2(size)),
            .scratch = size * int64_t{sizeof(SortItem)}};
  }

  void run(const Args& args, const Tile& tile) const override {
    using Number = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    const View& x = args.inputs[0];
    const int64_t size = x.size(sort_.axis);
    const int64_t count = args.output().size(sort_.axis);
    const int64_t inner = element_count(x.shape.subspan(sort_.axis + 1));
    const bool descending = sort_.descending;
    const std::span items(reinterpret_cast<SortItem*>(args.scratch), size);
    for (int64_t line = tile.rows.begin; line < tile.rows.end; ++line) {
      const T* const input = x.as<T>() + line / inner * size * inner + line % inner;
      int64_t* const output = args.output().as<int64_t>() + line / inner * count * inner + line % inner;
      for (int64_t i = 0; i < size; ++i) items[i] = {sort_key(Number{input[i * inner]}, descending), i};
      arrange(items, count, sort_.method);
      for (int64_t i = 0; i < count; ++i) output[i * inner] = items[i].index;
    }
  }

 private:
  ArgSort sort_;
};

// Calls `make` with a zero of the type of `node`'s operand, if that is one that models rank.
template <class Make>
std::unique_ptr<Kernel> for_ranked_type(Value node, Make make) {
  switch (node.operand(0).dtype()) {
    case DType::kFloat32: return make(float{});
    case DType::kInt32: return make(int32_t{});
    case DType::kInt64: return make(int64_t{});
    default: return nullptr;
  }
}

}  // namespace

void add_ordering(KernelRegistry& registry, const Loops& loops) {
  registry.add<ArgReduce>(kLibrary, [&loops](const ArgReduce& reduce, Value node) {
    return for_ranked_type(node, [&]<class T>(T) -> std::unique_ptr<Kernel> {
      if (reduce.largest) return std::make_unique<ArgReduceKernel<T, true>>(loops, reduce.axis);
      return std::make_unique<ArgReduceKernel<T, false>>(loops, reduce.axis);
    });
  });
  registry.add<ArgSort>(kLibrary, [](const ArgSort& sort, Value node) {
    return for_ranked_type(node, [&]<class T>(T) { return std::make_unique<ArgSortKernel<T>>(sort); });
  });
}

}  // namespace sampan::cpu
