// Interprets a formula over strips that stay in L1: one vector loop for each instruction of each strip.
#include <algorithm>

#include "sampan/backends/cpu/kernels.h"
#include "sampan/backends/cpu/strides.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kStrip = 512;

// Presents strips of a broadcast operand as plain arrays.
class Expander {
 public:
  Expander() = default;
  Expander(const Loops& loops, const float* source, const Strides& strides, float* strip)
      : loops_(&loops), source_(source), strides_(&strides), strip_(strip) {}

  const float* expand(int64_t position, int64_t count) {
    const auto [run, step] = strides_->inner();
    const auto [runs, run_stride] = strides_->middle();
    const float* const first = source_ + strides_->offset_of(position);
    if (step == 1 && position % run + count <= run) return first;

    // Where one element or one run repeats throughout, strips that start alike are alike.
    const int64_t span = step == 0 ? run : run_stride == 0 ? run * runs : 0;
    const bool repeats = span > 0 && position % span + count <= span;
    if (repeats && first == repeated_ && count <= repeated_count_) return strip_;
    repeated_ = repeats ? first : nullptr;
    repeated_count_ = count;

    for (int64_t done = 0; done < count;) {
      const float* const from = source_ + strides_->offset_of(position + done);
      const int64_t length = std::min(run - (position + done) % run, count - done);
      const int64_t copies =
          length == run ? std::min((count - done) / run, runs - (position + done) / run % runs) : 1;
      if (step == 0) {
        for (int64_t i = 0; i < copies; ++i)
          std::fill_n(strip_ + done + i * run, length, from[i * run_stride]);
      } else {
        loops_->copy_runs(from, run_stride, strip_ + done, length, length, copies);
      }
      done += length * copies;
    }
    return strip_;
  }

 private:
  const Loops* loops_ = nullptr;
  const float* source_ = nullptr;
  const Strides* strides_ = nullptr;
  float* strip_ = nullptr;
  const float* repeated_ = nullptr;  // What the strip starts with, if it may be used again.
  int64_t repeated_count_ = 0;
};

class FormulaKernel final : public Kernel {
 public:
  FormulaKernel(const Loops& loops, const Formula& formula, Value node) : loops_(loops), formula_(formula) {
    for (const Formula::Instruction& instruction : formula.instructions)
      vector_loops_.push_back(loops.map(instruction.function));
    for (const Value operand : node.operands()) {
      const auto spans = [](const Dim& size, const Dim& whole) { return size != 1 || whole == 1; };
      streamed_.push_back(std::ranges::equal(operand.shape(), node.shape(), spans));
    }
  }

  std::string name() const override { return "map " + formula_.describe(); }
  bool streams_output() const override { return true; }
  bool streams_input(int input) const override { return streamed_[input]; }

  // An operand that turns out to be broadcast is needed whole, and its ring then never wraps.
  Range input_rows(const Args& args, int input, Range rows) const override {
    return is_broadcast(args, input) ? Range{0, args.inputs[input].rows} : rows;
  }

  Work work(const Args& args) const override {
    const View& output = args.output();
    const auto strides = std::make_shared<std::vector<Strides>>();
    for (const View& input : args.inputs) strides->emplace_back(output.shape, Strides::of_dense(input.shape));
    const auto vectors =
        static_cast<double>(ceil_div(output.count(), loops_.lanes) * std::ssize(vector_loops_));
    return {.rows = output.rows,
            .columns = output.row_size,
            .cycles = traffic_cycles(args) + 2 * vectors,
            .column_grain = strip_length(output),
            .scratch = Formula::kMaxRegisters * kStrip * kFloatBytes,
            .setup = strides};
  }

  void run(const Args& args, const Tile& tile) const override {
    Expanders expanders;
    for (size_t i = 0; i < args.inputs.size(); ++i) {
      expanders[i] = {loops_, args.inputs[i].as<float>(), args.setup_as<std::vector<Strides>>()[i],
                      strip_of(args, i)};
    }
    const int64_t row_size = args.output().row_size;
    if (tile.columns.size() == row_size) {
      for_each_unbroken(args, tile.rows, [&](Range rows) {
        run_span(args, rows.begin, {0, rows.size() * row_size}, expanders);
      });
    } else {
      for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row)
        run_span(args, row, tile.columns, expanders);
    }
  }

 private:
  using Expanders = std::array<Expander, Formula::kMaxRegisters>;

  static bool is_broadcast(const Args& args, size_t input) {
    return args.inputs[input].count() != args.output().count();
  }
  static float* strip_of(const Args& args, size_t index) {
    return reinterpret_cast<float*>(args.scratch) + index * kStrip;
  }

  // Whole pixels, so that an operand with a value for each channel is expanded only once.
  static int64_t strip_length(const View& output) {
    const int64_t channels = output.rank() > 0 ? output.size(-1) : 1;
    return channels <= kStrip ? kStrip / channels * channels : kStrip;
  }

  // The elements `span`, counted from the start of `row`.
  void run_span(const Args& args, int64_t row, Range span, Expanders& expanders) const {
    const size_t operands = args.inputs.size();
    const int64_t length = strip_length(args.output());
    std::array<const float*, Formula::kMaxRegisters> starts;
    std::array<const float*, Formula::kMaxRegisters> registers;
    for (size_t i = 0; i < operands; ++i)
      starts[i] = is_broadcast(args, i) ? nullptr : args.inputs[i].row(row);
    float* const output = args.output().row(row);

    for (int64_t first = span.begin; first < span.end; first += length) {
      const int64_t count = std::min(length, span.end - first);
      for (size_t i = 0; i < operands; ++i) {
        registers[i] = starts[i] != nullptr
                           ? starts[i] + first
                           : expanders[i].expand(row * args.output().row_size + first, count);
      }
      for (size_t i = 0; i < vector_loops_.size(); ++i) {
        const auto& [function, arguments] = formula_.instructions[i];
        const float* const a = registers[arguments[0]];
        const float* const b = registers[arguments[1]];
        const float* const c = registers[arguments[2]];
        float* const result = i + 1 == vector_loops_.size() ? output + first : strip_of(args, operands + i);
        if (vector_loops_[i] != nullptr) {
          vector_loops_[i](a, b, c, result, count);
        } else {
          const auto scalar = definition_of(function).real;
          for (int64_t j = 0; j < count; ++j) result[j] = static_cast<float>(scalar(a[j], b[j], c[j]));
        }
        registers[operands + i] = result;
      }
    }
  }

  const Loops& loops_;
  Formula formula_;
  std::vector<MapLoop> vector_loops_;
  std::vector<bool> streamed_;
};

}  // namespace

void add_formulas(KernelRegistry& registry, const Loops& loops) {
  add_float_kernel<Formula, FormulaKernel>(registry, loops);
}

}  // namespace sampan::cpu
