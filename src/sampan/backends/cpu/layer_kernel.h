// What the kernels of a Layer share, and the choice among them.
#pragma once

#include "sampan/backends/cpu/panels.h"
#include "sampan/base/memory.h"

namespace sampan::cpu {

// Floats that a kernel prepares once.
class Floats {
 public:
  explicit Floats(int64_t count) : buffer_(count * kFloatBytes) {}

  float* data() const { return reinterpret_cast<float*>(buffer_.data()); }
  int64_t bytes() const { return buffer_.size(); }

 private:
  Buffer buffer_;
};

// The rows of its work are those of its output. It keeps none of the layer's own weights.
class LayerKernel : public Kernel {
 public:
  // The filter's outputs are cut into `sections` equal parts, and each part's bias padded to whole vectors.
  LayerKernel(const Loops& loops, const Layer& layer, int64_t sections = 1);

  Shape sizes() const override { return paddings_of(window_); }
  bool streams_output() const override { return true; }
  bool streams_input(int input) const override { return input > 0 || !planar_input_; }
  Range input_rows(const Args& args, int input, Range rows) const override;

 protected:
  // Of the first element of an output row.
  Destination destination(const Args& args, int64_t row, int64_t section = 0) const;
  double cycles(const Args& args, double multiply_adds_per_output) const;
  // "depthwise 5x5/2x1"
  std::string name_with_window(std::string_view kind) const;

  // The first input row under the window at row `position`, and likewise the first column.
  int64_t top(const Args& args, int64_t position) const {
    return position * window_[0].stride - args.sizes[0];
  }
  int64_t left(const Args& args, int64_t position) const {
    return position * window_[1].stride - args.sizes[1];
  }

  const Loops& loops_;
  const Window window_;
  const bool windowed_;
  const bool planar_input_;
  const int64_t block_rows_;

 private:
  Epilogue epilogue_;
  int64_t section_width_;
  std::vector<float> bias_;
  std::vector<float> slopes_;
};

std::unique_ptr<Kernel> make_pointwise(const Loops& loops, const Layer& layer);
// Null unless each group has as many outputs as inputs, and a vector holds whole groups.
std::unique_ptr<Kernel> make_depthwise(const Loops& loops, const Layer& layer);
std::unique_ptr<Kernel> make_convolution(const Loops& loops, const Layer& layer);
// Null where it would not pay. It holds a plain convolution too, for the shapes where that is faster.
std::unique_ptr<Kernel> make_winograd(const Loops& loops, const Layer& layer);

}  // namespace sampan::cpu
