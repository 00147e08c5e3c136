// Sampling between pixels, an output row at a time. The corners of a point are found once for all the
// channels of its group, which are then blended as vectors.
#include "sampan/primitives/sampling.h"

#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

class SampleKernel final : public Kernel {
 public:
  SampleKernel(const Loops& loops, const Sample& sample, Value /*node*/) : loops_(loops), sample_(sample) {}

  bool streams_output() const override { return true; }
  bool streams_input(int input) const override { return input > 0; }

  Work work(const Args& args) const override {
    constexpr double kCyclesPerCoordinate = 15;
    const View& output = args.output();
    return {.rows = output.rows,
            .columns = output.size(2),
            .cycles = 2 * traffic_cycles(args) +
                      kCyclesPerCoordinate * static_cast<double>(args.inputs[1].count())};
  }

  void run(const Args& args, const Tile& tile) const override {
    const View& source = args.inputs[0];
    const View& output = args.output();
    const std::span<const int64_t> sides = source.shape.subspan(1, source.rank() - 2);
    const int64_t channels = source.size(-1);
    const int64_t group_size = channels / sample_.groups;
    const int64_t first_point = tile.columns.begin * sample_.groups * sample_.taps;
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const float* const image = source.row(row / output.size(1) * source.size(1));
      const float* point = args.inputs[1].row(row) + first_point * std::ssize(sides);
      const float* factors = args.inputs.size() > 2 ? args.inputs[2].row(row) + first_point : nullptr;
      for (int64_t column = tile.columns.begin; column < tile.columns.end; ++column) {
        float* const pixel = output.row(row) + column * output.size(3);
        for (int64_t channel = 0; channel < channels; channel += group_size) {
          for (int64_t tap = 0; tap < sample_.taps; ++tap, point += sides.size()) {
            const float factor = factors != nullptr ? *factors++ : 1;
            std::array<Term, 8> terms;
            size_t count = 0;
            sample_.for_each_corner(point, sides, [&](int64_t corner, float weight) {
              terms[count++] = {image + corner * channels + channel, weight * factor};
            });
            loops_.weighted_sum({terms.data(), count}, pixel + tap * channels + channel, group_size);
          }
        }
      }
    }
  }

 private:
  const Loops& loops_;
  Sample sample_;
};

}  // namespace

void add_sampling(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<Sample, SampleKernel>(registry, loops);
}

}  // namespace sampan::cpu
