#include "sampan/backends/cpu/layer_kernel.h"

#include "sampan/base/error.h"

namespace sampan::cpu {

LayerKernel::LayerKernel(const Loops& loops, const Layer& layer, int64_t sections)
    : loops_(loops),
      window_(layer.window.value_or(Window())),
      windowed_(layer.window.has_value()),
      planar_input_(layer.planar_input),
      block_rows_(layer.block[0]),
      epilogue_(layer.epilogue),
      section_width_(round_up(layer.filter.outputs / sections, loops.lanes)),
      bias_(sections * section_width_),
      slopes_(layer.slopes.empty() ? 0 : bias_.size()) {
  const int64_t outputs = layer.filter.outputs / sections;
  for (int64_t i = 0; i < layer.filter.outputs; ++i) {
    const int64_t place = i / outputs * section_width_ + i % outputs;
    bias_[place] = layer.bias[i];
    if (!slopes_.empty()) slopes_[place] = layer.slopes[i];
  }
}

Range LayerKernel::input_rows(const Args& args, int input, Range rows) const {
  if (input > 0 || !windowed_) return rows;
  return image_rows(args.inputs[0], args.output(), rows, [&](int64_t y) {
    const int64_t first = top(args, y / block_rows_);
    return Range{first, first + window_[0].extent()};
  });
}

Destination LayerKernel::destination(const Args& args, int64_t row, int64_t section) const {
  return {args.output().row(row), args.inputs.size() > 1 ? args.inputs[1].row(row) : nullptr,
          bias_.data() + section * section_width_, &epilogue_,
          slopes_.empty() ? nullptr : slopes_.data() + section * section_width_};
}

double LayerKernel::cycles(const Args& args, double multiply_adds_per_output) const {
  return traffic_cycles(args) +
         2 * multiply_adds_per_output * static_cast<double>(args.output().count()) / loops_.flops_per_cycle();
}

std::string LayerKernel::name_with_window(std::string_view kind) const {
  return text("{} {}", kind, to_string(window_));
}

}  // namespace sampan::cpu
