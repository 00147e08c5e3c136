// Products of two computed tensors. Each right matrix is packed as it is needed.
#include "sampan/primitives/matmul.h"

#include "sampan/backends/cpu/panels.h"

namespace sampan::cpu {
namespace {

// The matrix of `operand` that meets matrix `index` of `output`.
const float* matrix_for(const View& operand, const View& output, int64_t index) {
  int64_t offset = 0;
  int64_t stride = operand.size(-1) * operand.size(-2);
  for (int axis = output.rank() - 3; axis >= 0; --axis) {
    if (operand.size(axis) > 1) offset += index % output.size(axis) * stride;
    index /= output.size(axis);
    stride *= operand.size(axis);
  }
  return operand.as<float>() + offset;
}

class MatMulKernel final : public Kernel {
 public:
  MatMulKernel(const Loops& loops, const MatMul& /*matmul*/, Value /*node*/) : loops_(loops) {}

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto panels = std::make_shared<PanelLayout>(loops_, args.inputs[0].size(-1), output.size(-1));
    const int64_t rows = output.count() / output.size(-1);
    return {.rows = rows,
            .columns = output.size(-1),
            .cycles = traffic_cycles(args) + 2 * static_cast<double>(rows) *
                                                 static_cast<double>(panels->size()) /
                                                 loops_.flops_per_cycle(),
            .row_grain = loops_.tile_rows,
            .column_grain = panels->grain(),
            .scratch = panels->size() * kFloatBytes,
            .setup = panels};
  }

  void run(const Args& args, const Tile& tile) const override {
    const auto& panels = args.setup_as<PanelLayout>();
    const View& output = args.output();
    const int64_t height = output.size(-2);
    auto* const packed = reinterpret_cast<float*>(args.scratch);
    const float* packed_from = nullptr;
    for (int64_t index = tile.rows.begin / height; index * height < tile.rows.end; ++index) {
      const float* right = matrix_for(args.inputs[1], output, index);
      if (std::exchange(packed_from, right) != right)
        panels.pack_rows(packed, right, panels.columns(), tile.columns);
      const Range rows =
          Range{tile.rows.begin - index * height, tile.rows.end - index * height}.clipped(0, height);
      panels.multiply(
          {matrix_for(args.inputs[0], output, index), panels.depth(), panels.depth()}, packed,
          {rows, tile.columns},
          {output.as<float>() + index * height * panels.columns(), nullptr, nullptr, &kNoEpilogue},
          panels.columns());
    }
  }

 private:
  const Loops& loops_;
};

}  // namespace

void add_matmul(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<MatMul, MatMulKernel>(registry, loops);
}

}  // namespace sampan::cpu
