// Reductions along one axis, softmax and layer norm. No sum is split between tiles, so the results do not
// depend on the number of threads.
#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

// The rows of the work are what lies outside the axis, and the columns what lies inside.
class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(const Loops& loops, Reduction reduction, int axis)
      : loops_(loops), reduction_(reduction), axis_(axis) {}

  Work work(const Args& args) const override {
    const std::span<const int64_t> shape = args.output().shape;
    return {.rows = element_count(shape.first(axis_)),
            .columns = element_count(shape.subspan(axis_)),
            .cycles = traffic_cycles(args),
            .column_grain = loops_.lanes};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t count = args.inputs[0].size(axis_);
    const int64_t inner = element_count(args.output().shape.subspan(axis_));
    const float factor = reduction_ == Reduction::kMean ? 1 / static_cast<float>(count) : 1;
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const float* const input = args.inputs[0].as<float>() + row * count * inner;
      float* const output = args.output().as<float>() + row * inner;
      if (inner == 1) {
        *output = loops_.reduce_run(reduction_, input, count) * factor;
      } else {
        loops_.reduce_box(reduction_, {{&input, 1}, {0, count}, inner}, tile.columns, factor, output);
      }
    }
  }

 private:
  const Loops& loops_;
  Reduction reduction_;
  int axis_;
};

// A kernel that maps each run along the last axis by itself.
class LastAxisKernel : public Kernel {
 public:
  explicit LastAxisKernel(double cycles_per_element) : cycles_per_element_(cycles_per_element) {}

  bool streams_output() const override { return true; }
  bool streams_input(int input) const override { return input == 0; }

  Work work(const Args& args) const override {
    const View& output = args.output();
    return {.rows = output.rows,
            .columns = output.row_size / output.size(-1),
            .cycles = cycles_per_element_ * static_cast<double>(output.count())};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t width = args.output().size(-1);
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const int64_t first = tile.columns.begin * width;
      map_runs(args, args.inputs[0].row(row) + first, args.output().row(row) + first, tile.columns.size(),
               width);
    }
  }

 private:
  virtual void map_runs(const Args& args, const float* input, float* output, int64_t runs,
                        int64_t width) const = 0;

  double cycles_per_element_;
};

class SoftmaxKernel final : public LastAxisKernel {
 public:
  SoftmaxKernel(const Loops& loops, const Softmax& softmax, Value /*node*/)
      : LastAxisKernel(1.5), loops_(loops), logarithm_(softmax.logarithm) {}

 private:
  void map_runs(const Args& /*args*/, const float* input, float* output, int64_t runs,
                int64_t width) const override {
    loops_.softmax(input, output, runs, width, logarithm_);
  }

  const Loops& loops_;
  bool logarithm_;
};

class NormalizeKernel final : public LastAxisKernel {
 public:
  NormalizeKernel(const Loops& loops, const Normalize& normalize, Value /*node*/)
      : LastAxisKernel(0.75), loops_(loops), epsilon_(static_cast<float>(normalize.epsilon)) {}

 private:
  void map_runs(const Args& args, const float* input, float* output, int64_t runs,
                int64_t width) const override {
    for (int64_t run = 0; run < runs; ++run) {
      loops_.normalize(input + run * width, args.inputs[1].as<float>(), args.inputs[2].as<float>(), epsilon_,
                       output + run * width, width);
    }
  }

  const Loops& loops_;
  float epsilon_;
};

}  // namespace

void add_reductions(KernelRegistry& registry, const Loops& loops) {
  registry.add<Reduce>(kLibrary, [&loops](const Reduce& reduce, Value node) {
    Axes changed;
    for (int axis = 0; axis < node.rank(); ++axis) {
      if (node.size(axis) != node.operand(0).size(axis)) changed.push_back(axis);
    }
    const bool covered = node.dtype() == DType::kFloat32 && reduce.reduction != Reduction::kProduct &&
                         changed.size() == 1 && node.size(changed[0]) == 1;
    return covered ? std::make_unique<ReduceKernel>(loops, reduce.reduction, changed[0]) : nullptr;
  });
  add_float_kernel<Softmax, SoftmaxKernel>(registry, loops);
  add_float_kernel<Normalize, NormalizeKernel>(registry, loops);
}

}  // namespace sampan::cpu
