// The transposes that change an image's layout or shuffle its channels. Each is a batch of matrix transposes,
// which go by blocks in registers; movement.cc copies the others element by element.
#include <algorithm>

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

// The operand's axes from `first` up to `middle` trade places with those after them. A row of the work is
// one matrix, and its columns run along the matrix's longer side.
class MatrixTranspose final : public Kernel {
 public:
  MatrixTranspose(const Loops& loops, int first, int middle)
      : loops_(loops), first_(first), middle_(middle) {}

  Work work(const Args& args) const override {
    const auto [height, width] = sides(args);
    return {.rows = args.output().count() / (height * width),
            .columns = std::max(height, width),
            .cycles = 2 * traffic_cycles(args),
            .column_grain = kBlock};
  }

  void run(const Args& args, const Tile& tile) const override {
    const auto [height, width] = sides(args);
    const Range rows = height >= width ? tile.columns : Range{0, height};
    const Range columns = height >= width ? Range{0, width} : tile.columns;
    for (int64_t matrix = tile.rows.begin; matrix < tile.rows.end; ++matrix) {
      const float* const input = args.inputs[0].as<float>() + matrix * height * width;
      float* const output = args.output().as<float>() + matrix * height * width;
      for (int64_t y = rows.begin; y < rows.end; y += kBlock) {
        for (int64_t x = columns.begin; x < columns.end; x += kBlock) {
          loops_.transpose(input + y * width + x, width, output + x * height + y, height,
                           std::min(kBlock, rows.end - y), std::min(kBlock, columns.end - x));
        }
      }
    }
  }

 private:
  // The cache lines that a square of this side touches, on both sides, fit in L1.
  static constexpr int64_t kBlock = 64;

  std::pair<int64_t, int64_t> sides(const Args& args) const {
    const std::span<const int64_t> shape = args.inputs[0].shape;
    return {element_count(shape.subspan(first_, middle_ - first_)), element_count(shape.subspan(middle_))};
  }

  const Loops& loops_;
  int first_;
  int middle_;
};

}  // namespace

void add_layouts(KernelRegistry& registry, const Loops& loops) {
  registry.add<Transpose>(kLibrary, [&loops](const Transpose& p, Value node) -> std::unique_ptr<Kernel> {
    Axes rotated = identity_permutation(node.rank());
    const auto moved = std::ranges::mismatch(p.permutation, rotated).in1;
    if (node.dtype() != DType::kFloat32 || moved == p.permutation.end()) return nullptr;
    const auto first = static_cast<int>(moved - p.permutation.begin());
    std::rotate(rotated.begin() + first, rotated.begin() + *moved, rotated.end());
    return rotated == p.permutation ? std::make_unique<MatrixTranspose>(loops, first, *moved) : nullptr;
  });
}

}  // namespace sampan::cpu
