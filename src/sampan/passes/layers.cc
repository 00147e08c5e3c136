// Layers. Batch norm needs no rule of its own: by now it is a product and a sum with constants.
// All of these rules change rounding.
#include <algorithm>
#include <cmath>

#include "sampan/passes/activations.h"
#include "sampan/passes/rules.h"
#include "sampan/primitives/fused.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

using Kind = Activation::Kind;
using Residual = Epilogue::Residual;

Pattern weights() {
  const auto test = [](Value value) {
    return value.as<Constant>() != nullptr && value.dtype() == DType::kFloat32 &&
           value.as<Constant>()->tensor.count() > 0;
  };
  return Pattern(test).as(kA);
}

Layer plain_layer(Filter filter, int64_t groups = 1) {
  const int64_t outputs = filter.outputs;
  return {std::move(filter), std::vector<float>(outputs, 1), std::vector<float>(outputs, 0), groups};
}

bool is_linear(const Layer& layer) {
  return layer.epilogue.activation.kind == Kind::kNone && layer.epilogue.residual == Residual::kNone;
}

// `layer` in place of `old`, on its operands and `residual`, and ascribed to its operator.
Value amended(Value old, Layer layer, Value residual = {}) {
  std::vector<Value> operands = old.operands();
  if (residual) operands.push_back(residual);
  old.graph().set_origin(old.origin());
  return emit(std::move(layer), std::move(operands));
}

Outcome layer_from_matmul(const Match& m) {
  const Tensor& weights = m[kA].as<Constant>()->tensor;
  const int64_t inputs = m[kA].size(-2).offset();
  const int64_t outputs = m[kA].size(-1).offset();
  if (weights.count() != inputs * outputs) return Declined{"there is a batch of matrices"};
  return emit(plain_layer({weights, outputs, inputs, {1, outputs, 0}}), {m[kX]});
}

Outcome layer_from_conv(const Match& m) {
  const Conv& conv = *m.root.as<Conv>();
  const Tensor& weights = m[kA].as<Constant>()->tensor;
  const Ints& shape = weights.shape();
  const int64_t taps = shape[2] * shape[3];
  Layer layer = plain_layer({weights, shape[0], shape[1], {shape[1] * taps, taps, 1}}, conv.groups);
  const auto keeps_pixels = [&](int axis) {
    return conv.window[axis].stride == 1 && conv.window[axis].positions == m[kX].size(1 + axis);
  };
  if (taps > 1 || conv.groups > 1 || !keeps_pixels(0) || !keeps_pixels(1)) layer.window = conv.window;
  return emit(std::move(layer), {m[kX]});
}

// With stride s, output q·s + p of a transposed convolution takes only the taps at p, p + s, p + 2s, ... from
// the inputs q, q - 1, q - 2, ... So each of the phases p is an ordinary convolution. This gives their
// filter, whose outputs are ordered by group, row phase, column phase and channel.
Filter phase_filter(const Tensor& weights, const Conv& conv, const Window& phases) {
  const auto& [rows, columns] = conv.window;
  const int64_t inputs = weights.shape()[0] / conv.groups;
  const int64_t channels = weights.shape()[1];
  const int64_t taps = phases[0].size * phases[1].size;
  const int64_t outputs = conv.groups * rows.stride * columns.stride * channels;
  Filter filter{Tensor(DType::kFloat32, {outputs, inputs, taps}), outputs, inputs, {inputs * taps, taps, 1}};
  std::fill_n(filter.values.as<float>(), filter.values.count(), 0.0F);

  for (int64_t i = 0; i < weights.count(); ++i) {
    const int64_t x = i % columns.size * columns.dilation;
    const int64_t y = i / columns.size % rows.size * rows.dilation;
    const int64_t channel = i / (rows.size * columns.size) % channels;
    const int64_t input = i / (rows.size * columns.size * channels);
    const int64_t phase =
        (input / inputs * rows.stride + y % rows.stride) * columns.stride + x % columns.stride;
    const int64_t tap = taps - 1 - (y / rows.stride * phases[1].size + x / columns.stride);
    filter.values.as<float>()[((phase * channels + channel) * inputs + input % inputs) * taps + tap] =
        weights.as<float>()[i];
  }
  return filter;
}

Outcome layer_from_conv_transpose(const Match& m) {
  const auto& [conv, image_size] = *m.root.as<ConvTranspose>();
  const auto& [rows, columns] = conv.window;
  Window phases;
  for (int i = 0; i < 2; ++i) {
    const WindowAxis& axis = conv.window[i];
    const int64_t size = ceil_div(axis.extent(), axis.stride);
    if (size * axis.stride > 2 * axis.size) return Declined{"most taps of the phases would be zero"};
    phases[i] = {
        .size = size, .before = size - 1, .positions = ceil_div(image_size[i] + axis.before, axis.stride)};
  }
  Layer layer = plain_layer(phase_filter(m[kA].as<Constant>()->tensor, conv, phases), conv.groups);
  layer.window = phases;
  if (conv.groups == 1) layer.block = {rows.stride, columns.stride};
  Value image = emit(std::move(layer), {m[kX]});
  if (conv.groups > 1) {
    const Shape& shape = image.shape();
    const Value split = reshape(
        image, {shape[0], shape[1], shape[2], conv.groups, rows.stride, columns.stride, m[kA].size(1)});
    image = reshape(transpose(split, {0, 1, 4, 2, 5, 3, 6}),
                    {shape[0], shape[1] * rows.stride, shape[2] * columns.stride, m.root.size(3)});
  }
  return slice(image, {0, rows.before, columns.before, 0}, m.root.shape());
}

// The elements of `constant`, if they are finite and one for all channels or one for each; else none.
std::span<const float> channel_values(Value constant, const Layer& layer) {
  const Tensor& tensor = constant.as<Constant>()->tensor;
  const std::span<const float> values(tensor.as<float>(), tensor.count());
  const bool fits =
      tensor.count() == 1 || (tensor.count() == layer.channels() && tensor.shape().back() == tensor.count());
  return fits && std::ranges::all_of(values, [](float value) { return std::isfinite(value); })
             ? values
             : std::span<const float>();
}

Outcome fold_scale(const Match& m) {
  Layer layer = *m[kY].as<Layer>();
  const std::span<const float> factors = channel_values(m[kA], layer);
  if (factors.empty()) return Declined{"the constant is not per channel"};
  if (is_linear(layer)) {
    for (size_t i = 0; i < layer.scale.size(); ++i) {
      layer.scale[i] *= factors[i % factors.size()];
      layer.bias[i] *= factors[i % factors.size()];
    }
    return amended(m[kY], std::move(layer));
  }

  // s·clamp(v, low, high) = clamp(s·v, s·low, s·high), with the bounds swapped if s < 0
  Activation& activation = layer.epilogue.activation;
  if (activation.kind == Kind::kNone || layer.epilogue.residual == Residual::kAfterActivation)
    return Declined{"the residual would be scaled"};
  if (!activation.has_bounds()) return Declined{"the activation has no scale"};
  if (factors.size() > 1 || factors[0] == 0) return Declined{"an activation takes one factor, not zero"};
  for (float* term :
       {&activation.slope, &activation.offset, &activation.low, &activation.high, &activation.shift})
    *term *= factors[0];
  if (factors[0] < 0) std::swap(activation.low, activation.high);
  return amended(m[kY], std::move(layer));
}

Outcome fold_shift(const Match& m) {
  Layer layer = *m[kY].as<Layer>();
  const std::span<const float> terms = channel_values(m[kA], layer);
  Activation& activation = layer.epilogue.activation;
  if (terms.empty()) return Declined{"the constant is not per channel"};
  if (activation.kind == Kind::kNone) {
    for (size_t i = 0; i < layer.bias.size(); ++i) layer.bias[i] += terms[i % terms.size()];
  } else if (!activation.has_bounds()) {
    return Declined{"the activation has no shift"};
  } else if (terms.size() > 1) {
    return Declined{"an activation takes one term"};
  } else if (activation.kind == Kind::kGate) {
    activation.shift += terms[0];
  } else {
    for (float* term : {&activation.offset, &activation.low, &activation.high}) *term += terms[0];
  }
  return amended(m[kY], std::move(layer));
}

// The match has the bounds, and may have a slope in kA and an offset in kB.
Outcome fold_activation(const Match& m, Kind kind) {
  Layer layer = *m[kY].as<Layer>();
  if (layer.epilogue.activation.kind != Kind::kNone) return Declined{"the layer has an activation already"};
  if (!(number(m, kLow) <= number(m, kHigh))) return Declined{"the bounds are out of order"};
  const auto value = [&](Capture capture, float absent) {
    return m[capture] ? static_cast<float>(number(m, capture)) : absent;
  };
  layer.epilogue.activation = {kind, value(kA, 1), value(kB, 0), value(kLow, 0), value(kHigh, 0)};
  return amended(m[kY], std::move(layer));
}

// y · clamp(f(y), low, high), where nothing else reads y or the steps between.
Outcome fold_gate(const Match& m) {
  if (m[kY].use_count() != 2) return Declined{"the layer has other uses"};
  for (Value step = m.root.operand(m.root.operand(0) == m[kY] ? 1 : 0); step != m[kY];) {
    if (step.use_count() > 1) return Declined{"the gate has other uses"};
    step = step.operand(scalar_value(step.operand(0)) ? 1 : 0);
  }
  return fold_activation(m, Kind::kGate);
}

// select(0 < y, y, y · slopes), where nothing else reads y or the steps between.
Outcome fold_leaky(const Match& m) {
  Layer layer = *m[kY].as<Layer>();
  if (number(m, kB) != 0) return Declined{"the kink is not at zero"};
  if (m[kY].use_count() != 3 || m.root.operand(0).use_count() > 1 || m.root.operand(2).use_count() > 1)
    return Declined{"the layer has other uses"};
  if (layer.epilogue.activation.kind != Kind::kNone) return Declined{"the layer has an activation already"};
  const std::span<const float> slopes = channel_values(m[kA], layer);
  if (slopes.empty()) return Declined{"the slopes are not per channel"};
  layer.epilogue.activation = {Kind::kLeaky};
  for (int64_t i = 0; i < layer.filter.outputs; ++i) layer.slopes.push_back(slopes[i % slopes.size()]);
  return amended(m[kY], std::move(layer));
}

Outcome fold_smooth(const Match& m) {
  const std::optional<SmoothActivation> found = find_smooth_activation(m.root);
  if (!found) return Declined{"it is not swish or GELU of a value that nothing else reads"};
  const auto* old = found->input.as<Layer>();
  if (old == nullptr || old->epilogue.activation.kind != Kind::kNone)
    return Declined{"no free layer comes first"};
  Layer layer = *old;
  layer.epilogue.activation = {found->kind};
  return amended(found->input, std::move(layer));
}

Outcome fold_residual(const Match& m) {
  for (const int side : {0, 1}) {
    const Value sum = m.root.operand(side);
    const Value residual = m.root.operand(1 - side);
    const auto* old = sum.as<Layer>();
    if (old == nullptr || sum.use_count() > 1 || old->epilogue.residual != Residual::kNone ||
        old->has_block() || residual.shape() != sum.shape()) {
      continue;
    }
    Layer layer = *old;
    layer.epilogue.residual = is_linear(layer) ? Residual::kBeforeActivation : Residual::kAfterActivation;
    return amended(sum, std::move(layer), residual);
  }
  return Declined{"neither side is a free layer with the other's shape"};
}

// A first layer has so few channels that it reads the caller's planes as fast as it would read pixels.
Outcome read_planes(const Match& m) {
  constexpr int64_t kMostPlanes = 4;
  Layer layer = *m.root.as<Layer>();
  if (m[kY].as<Transpose>()->permutation != Axes{0, 2, 3, 1} || layer.planar_input)
    return Declined{"the input is not NCHW"};
  if (!layer.window || layer.groups > 1 || layer.filter.inputs > kMostPlanes)
    return Declined{"pixels are faster"};
  layer.planar_input = true;
  std::vector<Value> operands = m.root.operands();
  operands[0] = m[kX];
  return emit(std::move(layer), std::move(operands));
}

// A pixel shuffle takes each pixel's channels from all over those of its input. If the layer gives them side
// by side, the shuffle moves whole pixels.
Outcome order_outputs_for_shuffle(const Match& m) {
  const Layer& old = *m[kY].as<Layer>();
  const Shape& split = m[kX].shape();
  if (m.root.as<Transpose>()->permutation != Axes{0, 1, 4, 2, 5, 3} || m[kY].rank() != 4 ||
      product(std::span(split).subspan(3)) != old.channels() || !split[3].constant() ||
      m[kX].use_count() > 1) {
    return Declined{"it is not a pixel shuffle of the layer alone"};
  }
  if (old.groups > 1 || old.has_block() || old.epilogue.residual != Residual::kNone)
    return Declined{"the order of the outputs is fixed"};

  const int64_t outputs = old.filter.outputs;
  const int64_t channels = split[3].offset();
  const int64_t taps = old.taps();
  const int64_t weights = old.filter.inputs * taps;
  Layer layer = old;
  layer.filter.values = Tensor(DType::kFloat32, {outputs, weights});
  layer.filter.strides = {weights, taps, 1};
  for (int64_t output = 0; output < outputs; ++output) {
    const int64_t source = output % channels * (outputs / channels) + output / channels;
    layer.scale[output] = old.scale[source];
    layer.bias[output] = old.bias[source];
    if (!old.slopes.empty()) layer.slopes[output] = old.slopes[source];
    for (int64_t i = 0; i < weights; ++i)
      layer.filter.values.as<float>()[output * weights + i] = old.filter.at(source, i / taps, i % taps);
  }
  const std::shared_ptr<const Origin> shuffle = m.root.origin();
  const Value image = amended(m[kY], std::move(layer));
  image.graph().set_origin(shuffle);
  return transpose(reshape(image, permuted(split, {0, 1, 2, 4, 5, 3})), {0, 1, 3, 2, 4, 5});
}

// mean(x·W + b) = mean(x)·W + b. The squeeze of a squeeze-and-excite block then reads the narrower tensor,
// and the wider one has a single reader and can be streamed.
Outcome average_before_layer(const Match& m) {
  const Layer& layer = *m[kY].as<Layer>();
  const Reduce& mean = *m.root.as<Reduce>();
  if (mean.reduction != Reduction::kMean || mean.shape.back() != layer.channels())
    return Declined{"not a mean over positions"};
  if (layer.window || !is_linear(layer) || layer.filter.inputs > layer.channels())
    return Declined{"not a linear widening"};
  Shape shape = mean.shape;
  shape.back() = m[kX].size(-1);
  return emit(layer, {emit(Reduce{Reduction::kMean, shape}, {m[kX]})});
}

}  // namespace

Rules layers() {
  return {
      {"layer_from_matmul", is<MatMul>({kX, weights()}), layer_from_matmul},
      {"layer_from_conv", is<Conv>({kX, weights()}), layer_from_conv},
      {"layer_from_conv_transpose", is<ConvTranspose>({kX, weights()}), layer_from_conv_transpose},
  };
}

Rules epilogues() {
  const Pattern layer = is<Layer>({kX}).as(kY);
  const Pattern private_layer =
      Pattern([](Value value) { return value.as<Layer>() != nullptr && value.use_count() == 1; }).as(kY);
  const auto clamped = [](const Pattern& x) {
    return call(Function::kClamp, {x, scalar(kLow), scalar(kHigh)});
  };
  return {
      {"fold_scale", private_layer * weights(), fold_scale},
      {"fold_shift", private_layer + weights(), fold_shift},
      {"fold_clamp", clamped(private_layer), [](const Match& m) { return fold_activation(m, Kind::kClamp); }},
      {"fold_hard_swish", layer * clamped(kY + scalar(kB)), fold_gate},
      {"fold_hard_sigmoid_gate", layer * clamped(kY * scalar(kA) + scalar(kB)), fold_gate},
      {"fold_leaky",
       call(Function::kSelect, {call(Function::kLess, {scalar(kB), layer}), kY, kY * weights()}), fold_leaky},
      {"fold_smooth", is<Map>(), fold_smooth},
      {"fold_residual", kX + Pattern(kY), fold_residual},
      {"read_planes", is<Layer>({is<Transpose>({kX}).as(kY)}), read_planes},
      {"order_outputs_for_shuffle", is<Transpose>({is<Reshape>({private_layer}).as(kX)}),
       order_outputs_for_shuffle},
      {"average_before_layer", is<Reduce>({layer}), average_before_layer},
  };
}

}  // namespace sampan::rules
