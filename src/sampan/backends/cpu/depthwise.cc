// Depthwise convolution, and that in groups narrower than a vector, an output row at a time. Rows of the
// filter that fall on padding are left out.
#include "sampan/backends/cpu/layer_kernel.h"

namespace sampan::cpu {
namespace {

class Depthwise final : public LayerKernel {
 public:
  Depthwise(const Loops& loops, const Layer& layer)
      : LayerKernel(loops, layer),
        group_size_(static_cast<int32_t>(layer.filter.inputs)),
        taps_(layer.taps() * group_size_),
        weights_(round_up(layer.filter.outputs, loops.lanes) * taps_) {
    const WindowAxis& columns = window_[1];
    if (columns.dilation == 1 && loops.depthwise(columns.size, columns.stride, group_size_ > 1) != nullptr)
      run_width_ = columns.size;
    loop_ = loops.depthwise(run_width_, columns.stride, group_size_ > 1);

    const Filter& filter = layer.filter;
    float* weight = weights_.data();
    for (int64_t first = 0; first < filter.outputs; first += loops.lanes) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        for (int64_t c = first; c < first + loops.lanes; ++c)
          *weight++ =
              c < filter.outputs ? filter.at(c, tap / layer.taps(), tap % layer.taps()) * layer.scale[c] : 0;
      }
    }
  }

  std::string name() const override {
    return name_with_window(group_size_ > 1 ? "narrow groups" : "depthwise");
  }

  Work work(const Args& args) const override {
    return {.rows = args.output().rows,
            .columns = args.output().size(3),
            .cycles = cycles(args, static_cast<double>(taps_)),
            .column_grain = loops_.lanes,
            .scratch = taps_ * int64_t{sizeof(DepthwiseRow::Taps)},
            .weight_bytes = weights_.bytes()};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& input = args.inputs[0];
    const View& output = args.output();
    auto* const taps = reinterpret_cast<DepthwiseRow::Taps*>(args.scratch);
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const int64_t image_top = row / output.size(1) * input.size(1);
      size_t count = 0;
      for (int64_t i = 0, y = top(args, row % output.size(1)); i < window_[0].size;
           ++i, y += window_[0].dilation) {
        if (y < 0 || y >= input.size(1)) continue;
        for (int64_t j = 0; j < window_[1].size; j += run_width_) {
          for (int32_t member = 0; member < group_size_; ++member) {
            taps[count++] = {input.row(image_top + y), left(args, 0) + j * window_[1].dilation,
                             (member * window_[0].size + i) * window_[1].size + j, member};
          }
        }
      }
      loop_({{taps, count},
             weights_.data(),
             taps_,
             window_[1].stride,
             input.size(2),
             output.size(2),
             output.size(3),
             tile.columns,
             destination(args, row),
             group_size_});
    }
  }

 private:
  int32_t group_size_;
  int64_t taps_;  // Of all of a group's input channels.
  Floats weights_;
  int64_t run_width_ = 1;
  DepthwiseLoop loop_;
};

}  // namespace

std::unique_ptr<Kernel> make_depthwise(const Loops& loops, const Layer& layer) {
  const int64_t size = layer.filter.inputs;
  const bool narrow = size == 1 || (size < loops.lanes && loops.lanes % size == 0);
  const bool covered = layer.groups > 1 && narrow && layer.filter.outputs == layer.groups * size;
  return covered ? std::make_unique<Depthwise>(loops, layer) : nullptr;
}

}  // namespace sampan::cpu
