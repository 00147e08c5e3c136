// Folds a batch norm into the convolution before it. With factor = scale / sqrt(variance + epsilon),
//   batch_norm(conv(x, filter) + bias) = conv(x, filter * factor) + (bias - mean) * factor + shift.
// Rounding changes.
#include <algorithm>
#include <array>
#include <cmath>

#include "sampan/ops/schema.h"
#include "sampan/passes/program/builtin.h"
#include "sampan/passes/program/operators.h"

namespace sampan::core {
namespace {

constexpr int64_t kRank = 4;

using PerChannel = std::vector<double>;

int64_t channel_axis(const Node& op, const char* layout) {
  return attribute_is(layout, "NHWC")(op) ? kRank - 1 : 1;
}

bool is_real(const Tensor* tensor) {
  return tensor != nullptr && (tensor->dtype() == DType::kFloat32 || tensor->dtype() == DType::kFloat64);
}

// One value for each channel, or one for all.
std::optional<PerChannel> per_channel(const Tensor* tensor, int64_t channels) {
  if (!is_real(tensor) || (tensor->count() != channels && tensor->count() != 1)) return std::nullopt;
  PerChannel values(channels);
  for (int64_t i = 0; i < channels; ++i)
    values[i] = load_element<double>(tensor->dtype(), tensor->data(), i % tensor->count());
  return values;
}

std::optional<PerChannel> bias_of(const Rewrite& match, int64_t axis, int64_t channels) {
  const Tensor* bias = match.value_of(match["bias"]);
  const auto rank = std::ssize(bias->shape());
  const auto stated = static_cast<int64_t>(number_attribute(desc_of(match["add"]), "axis").value_or(-1));
  const int64_t along = axis - (stated == -1 || rank == kRank ? kRank - rank : stated);
  const bool lines_up =
      bias->count() == 1 || (along >= 0 && along < rank && bias->shape()[along] == channels);
  return rank <= kRank && lines_up ? per_channel(bias, channels) : std::nullopt;
}

// A filter is [out, in / groups, h, w], and a transposed one [in, out / groups, h, w].
Tensor scaled_filter(const Tensor& filter, const PerChannel& factors, bool transposed, int64_t groups) {
  const Ints& shape = filter.shape();
  const int64_t window = shape[2] * shape[3];
  const Tensor scaled(filter.dtype(), shape);
  const auto scale = [&]<class Real>(const Real* source, Real* target) {
    for (int64_t i = 0; i < shape[0]; ++i) {
      for (int64_t j = 0; j < shape[1]; ++j) {
        const double factor = factors[transposed ? i / (shape[0] / groups) * shape[1] + j : i];
        for (int64_t k = 0; k < window; ++k) *target++ = static_cast<Real>(*source++ * factor);
      }
    }
  };
  if (filter.dtype() == DType::kFloat32) {
    scale(filter.as<float>(), scaled.as<float>());
  } else {
    scale(filter.as<double>(), scaled.as<double>());
  }
  return scaled;
}

Outcome fold(Rewrite& match, bool has_bias) {
  const Node& conv = match["conv"];
  const Node& norm = match.root();
  if (!uses_running_statistics(desc_of(norm)))
    return Declined{"it normalises by the statistics of each batch"};
  const int64_t axis = channel_axis(conv, "data_format");
  if (axis != channel_axis(norm, "data_layout")) return Declined{"the two have different layouts"};

  const Tensor& filter = *match.value_of(match["filter"]);
  const bool transposed = desc_of(conv).type.ends_with("transpose");
  const auto groups = static_cast<int64_t>(number_attribute(desc_of(conv), "groups").value_or(0));
  if (!is_real(&filter) || filter.shape().size() != kRank || filter.count() == 0 || groups < 1 ||
      filter.shape()[0] % groups != 0)
    return Declined{"the filter is not a float32 or float64 one that fits the convolution"};
  const int64_t channels = transposed ? filter.shape()[1] * groups : filter.shape()[0];

  const auto parameter = [&](std::string_view slot, double absent) {
    const Node* variable = input_of(norm, slot);
    return variable != nullptr ? per_channel(match.value_of(*variable), channels)
                               : PerChannel(channels, absent);
  };
  const auto scale = parameter("Scale", 1);
  const auto shift = parameter("Bias", 0);
  const auto mean = parameter("Mean", NAN);
  const auto variance = parameter("Variance", NAN);
  const auto bias = has_bias ? bias_of(match, axis, channels) : PerChannel(channels);
  if (!scale || !shift || !mean || !variance || !bias)
    return Declined{"a parameter is not a weight with one value for each channel"};

  const double epsilon = number_attribute(desc_of(norm), "epsilon").value_or(NAN);
  PerChannel factors(channels);
  PerChannel offsets(channels);
  for (int64_t i = 0; i < channels; ++i) {
    factors[i] = (*scale)[i] / std::sqrt((*variance)[i] + epsilon);
    offsets[i] = ((*bias)[i] - (*mean)[i]) * factors[i] + (*shift)[i];
    if (!std::isfinite(offsets[i])) return Declined{"its statistics do not give finite weights"};
  }

  const std::string name = variable_name(match["filter"]);
  const Tensor offset =
      Tensor::of(filter.dtype(), axis == 1 ? Ints{1, channels, 1, 1} : Ints{channels}, offsets);
  Arguments inputs = inputs_of(conv);
  std::ranges::find(inputs, "Filter", &Argument::slot)->variables = {
      &match.add_weight(name + ".folded", scaled_filter(filter, factors, transposed, groups))};
  Node* product = match.emit(desc_of(conv).type, inputs, desc_of(conv).attributes, "Output");
  return match.emit("elementwise_add",
                    {{"X", {product}}, {"Y", {&match.add_weight(name + ".folded_bias", offset)}}},
                    {{"axis", AttrType::kInt, int64_t{-1}}});
}

// Whether one of Paddle's passes has put more than its own work into a convolution or a batch norm.
bool is_fused(const OpDesc& op) {
  const auto is_set = [&](const char* name) { return number_attribute(op, name) == 1; };
  const Attribute* activation = op.find_attribute("fuse_activation");
  return (op.type != "batch_norm" && sampan::is_filled(op.input("Bias"))) ||
         (activation != nullptr && activation->value != AttrValue("")) ||
         std::ranges::any_of(
             std::array{"fuse_relu", "fuse_brelu", "fuse_residual_connection", "fuse_with_relu"}, is_set);
}

bool is_plain(const Node& op) { return is_pure_node(op) && !is_fused(desc_of(op)); }

void define(PassRegistry& passes, const std::string& prefix, const std::vector<std::string>& types) {
  const Pattern conv =
      op(types).in("Filter", weight("filter")).with_other_inputs().where(is_plain).named("conv");
  const Pattern sum = op("elementwise_add").in("X", conv).in("Y", weight("bias")).commutes().named("add");
  for (const bool has_bias : {false, true}) {
    const Pattern norm = op("batch_norm").in("X", has_bias ? sum : conv).with_other_inputs().where(is_plain);
    PassDefinition pass = rewrite_pass(
        prefix + (has_bias ? "_eltwiseadd_bn_fuse_pass" : "_bn_fuse_pass"),
        "Folds batch norm into a " + types[0] + (has_bias ? " and its bias" : ""),
        {{"fold_batch_norm", norm, [has_bias](Rewrite& match) { return fold(match, has_bias); }}});
    pass.needs_weights = true;
    passes.add(std::move(pass));
  }
}

}  // namespace

void define_batch_norm_folding(PassRegistry& passes) {
  define(passes, "conv", {"conv2d"});
  define(passes, "depthwise_conv", {"depthwise_conv2d"});
  define(passes, "conv_transpose", {"conv2d_transpose", "depthwise_conv2d_transpose"});
}

}  // namespace sampan::core
