// Casts between float32 and float16 or bfloat16. They stream, as a model in half precision has a pair of them
// between any two operators.
#include "sampan/backends/cpu/kernels.h"

namespace sampan::cpu {
namespace {

class HalfCast final : public Kernel {
 public:
  explicit HalfCast(const Loops& loops) : loops_(loops) {}

  bool streams_output() const override { return true; }
  bool streams_input(int /*input*/) const override { return true; }

  Work work(const Args& args) const override {
    return {.rows = args.output().rows,
            .columns = args.output().row_size,
            .cycles = 2 * traffic_cycles(args),
            .column_grain = loops_.lanes};
  }

  void run(const Args& args, const Tile& tile) const override {
    const int64_t row_size = args.output().row_size;
    if (tile.columns.size() == row_size) {
      for_each_unbroken(args, tile.rows,
                        [&](Range rows) { convert(args, rows.begin, {0, rows.size() * row_size}); });
    } else {
      for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) convert(args, row, tile.columns);
    }
  }

 private:
  // The elements `span`, counted from the start of `row`.
  void convert(const Args& args, int64_t row, Range span) const {
    const View& input = args.inputs[0];
    const View& output = args.output();
    if (output.dtype == DType::kFloat32) {
      loops_.widen(input.dtype, input.row<uint16_t>(row) + span.begin, output.row(row) + span.begin,
                   span.size());
    } else {
      loops_.narrow(output.dtype, input.row(row) + span.begin, output.row<uint16_t>(row) + span.begin,
                    span.size());
    }
  }

  const Loops& loops_;
};

}  // namespace

void add_halves(KernelRegistry& registry, const Loops& loops) {
  registry.add<Cast>(kLibrary, [&loops](const Cast& cast, Value node) {
    const DType from = node.operand(0).dtype();
    const bool covered =
        from == DType::kFloat32 ? is_half(cast.to) : is_half(from) && cast.to == DType::kFloat32;
    return covered ? std::make_unique<HalfCast>(loops) : nullptr;
  });
}

}  // namespace sampan::cpu
