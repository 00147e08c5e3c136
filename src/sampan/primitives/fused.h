// The float32 primitives that only the fusion passes make. They come after differentiation and constant
// folding, and have tuned kernels alone: their reference is the graph that they replace.
#pragma once

#include "sampan/primitives/elementwise.h"
#include "sampan/primitives/image.h"

namespace sampan {

// With g = clamp(x·slope + offset, low, high), kClamp is g itself and kGate is x·g + shift. That covers ReLU,
// ReLU6, hard sigmoid and hard swish, each with any scalar scale and shift after it. kLeaky scales what is
// not positive by its layer's `slopes`. The smooth kinds have no parameters.
struct Activation {
  enum class Kind : uint8_t { kNone, kClamp, kGate, kLeaky, kSwish, kGelu, kGeluByTanh };

  Kind kind = Kind::kNone;
  float slope = 1;
  float offset = 0;
  float low = 0;
  float high = 0;
  float shift = 0;

  bool has_bounds() const { return kind == Kind::kClamp || kind == Kind::kGate; }
  bool is_smooth() const { return kind >= Kind::kSwish; }
};

// What follows a layer's sums and bias while they are still in registers.
struct Epilogue {
  enum class Residual : uint8_t { kNone, kBeforeActivation, kAfterActivation };

  Activation activation;
  Residual residual = Residual::kNone;
};

// Constant weights, wherever their elements lie.
struct Filter {
  Tensor values;
  int64_t outputs;
  int64_t inputs;                  // Of one group.
  std::array<int64_t, 3> strides;  // Between outputs, inputs and taps. Taps count row by row.

  float at(int64_t output, int64_t input, int64_t tap = 0) const {
    return values.as<float>()[output * strides[0] + input * strides[1] + tap * strides[2]];
  }
};

// A convolution or matrix product by constant weights, and its epilogue. Its operands are the input and
// then the residual, if it has one, which is shaped as the result.
struct Layer {
  static constexpr std::string_view kName = "layer";

  Filter filter;
  std::vector<float> scale;  // For each of the filter's outputs.
  std::vector<float> bias;
  int64_t groups = 1;
  // Without one, the layer maps the last axis of an input of any rank.
  std::optional<Window> window;
  // Each position gives a block of this many rows and columns of pixels, whose channels are the filter's
  // outputs in order. So a transposed convolution is an ordinary one.
  std::array<int64_t, 2> block{1, 1};
  bool planar_input = false;  // The input is [batch, channels, height, width].
  Epilogue epilogue;
  std::vector<float> slopes;  // For each of the filter's outputs, if the activation is leaky.

  int64_t channels() const { return filter.outputs / (block[0] * block[1]); }
  int64_t taps() const { return window ? (*window)[0].size * (*window)[1].size : 1; }
  bool has_block() const { return block[0] * block[1] > 1; }

  Type type(Graph& graph, Operands operands) const;
  Dim flops(Value result) const { return product(result.shape()) * (2 * filter.inputs * taps()); }
  std::string describe() const;
};

// Several maps as one. Registers hold first the operands, which broadcast as a Map's do, and then each
// instruction's result; the last is the formula's. A truth value is 0 or 1.
struct Formula {
  static constexpr std::string_view kName = "formula";
  // Strips of all the registers then fit the L1 cache.
  static constexpr int kMaxRegisters = 20;

  struct Instruction {
    Function function;
    std::array<int, 3> arguments{};
  };
  std::vector<Instruction> instructions;

  Type type(Graph& graph, Operands operands) const {
    return {DType::kFloat32, broadcast_shape(graph, operands)};
  }
  std::string describe() const;
};

}  // namespace sampan
