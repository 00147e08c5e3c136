// Fully connected layers and 1x1 convolutions: one matrix product, with the pixels as its rows.
#include "sampan/backends/cpu/layer_kernel.h"

namespace sampan::cpu {
namespace {

class Pointwise final : public LayerKernel {
 public:
  Pointwise(const Loops& loops, const Layer& layer)
      : LayerKernel(loops, layer),
        panels_(loops, layer.filter.inputs, layer.filter.outputs),
        weights_(panels_.size()) {
    panels_.pack(weights_.data(),
                 [&](int64_t k, int64_t n) { return layer.filter.at(n, k) * layer.scale[n]; });
  }

  std::string name() const override { return "pointwise"; }

  Work work(const Args& args) const override {
    const bool rows_are_pixels = args.output().row_size == panels_.columns();
    return {.rows = args.output().rows,
            .columns = panels_.columns(),
            .cycles =
                cycles(args, static_cast<double>(panels_.depth())) + static_cast<double>(panels_.size()) / 4,
            .row_grain = rows_are_pixels ? loops_.tile_rows : 1,
            .column_grain = panels_.grain(),
            .weight_bytes = weights_.bytes()};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t width = args.output().row_size / panels_.columns();
    for_each_unbroken(args, tile.rows, [&](Range rows) {
      panels_.multiply({args.inputs[0].row(rows.begin), panels_.depth(), panels_.depth()}, weights_.data(),
                       {{0, rows.size() * width}, tile.columns}, destination(args, rows.begin),
                       panels_.columns());
    });
  }

 private:
  PanelLayout panels_;
  Floats weights_;
};

}  // namespace

std::unique_ptr<Kernel> make_pointwise(const Loops& loops, const Layer& layer) {
  return std::make_unique<Pointwise>(loops, layer);
}

}  // namespace sampan::cpu
