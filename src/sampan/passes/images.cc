// Rules that bring the less usual convolutions to the tuned kernels.
#include <algorithm>
#include <numeric>

#include "sampan/passes/rules.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/patches.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

// Whether `x` is an image seen as a volume, or as the sequence of its pixels.
bool is_image_view(Value x) {
  if (x.as<Reshape>() == nullptr || x.operand(0).rank() != 4) return false;
  const Value image = x.operand(0);
  const bool is_line = image.size(1) == 1 || image.size(2) == 1;
  const bool is_tokens = x.rank() == 3 && x.size(0) == image.size(0);
  return (x.rank() == 5 || is_tokens || (x.rank() >= 3 && is_line)) && x.size(-1) == image.size(3);
}

// f(view(a), view(b), c) = view(f(a, b, c)), where c is a constant with a value for each channel.
Outcome sink_image_view(const Match& m) {
  std::vector<Value> operands = m.root.operands();
  const auto leader = std::ranges::find_if(operands, is_image_view);
  if (leader == operands.end()) return Declined{"no operand is the view of an image"};
  const Shape image_shape = leader->operand(0).shape();
  const auto can_follow = [&](Value x) {
    if (x.as<Constant>() != nullptr) return product(x.shape()) == x.size(-1);
    return is_image_view(x) && x.shape() == m.root.shape() && x.operand(0).shape() == image_shape;
  };
  if (!std::ranges::all_of(operands, can_follow)) return Declined{"the operands are not viewed alike"};

  Graph& graph = m.root.graph();
  for (Value& x : operands) {
    const auto* constant = x.as<Constant>();
    x = constant != nullptr
            ? graph.add(Constant{constant->tensor.reshaped({1, 1, 1, constant->tensor.count()})})
            : x.operand(0);
  }
  return reshape(graph.add_primitive(m.root.primitive(), std::move(operands)), m.root.shape());
}

// conv(x, w) = unfold(x) · w, for each group. Changes rounding.
Outcome conv_as_product(const Match& m) {
  if (m.root.dtype() != DType::kFloat32) return Declined{"only float32 gains"};
  if (m[kY].as<Constant>() != nullptr) return Declined{"it will be a layer"};
  const auto& [window, groups] = *m.root.as<Conv>();
  const Value filter = m[kY];
  const Dim pixels = product(std::span(m.root.shape()).first(3));
  const Dim& inputs = filter.size(1);
  const Dim outputs = floor_div(filter.size(0), groups);
  const int64_t taps = taps_of(window);
  const Value patches = reshape(unfold(m[kX], window), {pixels, taps, groups, inputs});
  const Value weights = reshape(filter, {groups, outputs, inputs, taps});

  // A product for each channel would leave most lanes empty.
  if (inputs == 1 && groups > 1) {
    const Value terms = patches * transpose(weights, {2, 3, 0, 1});
    return reshape(reduce(Reduction::kSum, terms, {1}), m.root.shape());
  }
  const Value sums = matmul(reshape(move_axis(patches, 2, 0), {groups, pixels, inputs * taps}),
                            reshape(transpose(weights, {0, 3, 2, 1}), {groups, inputs * taps, outputs}));
  return reshape(move_axis(sums, 0, 1), m.root.shape());
}

// A last layer with so few outputs leaves most lanes empty. With a stride of 1, each pixel can instead be
// multiplied by all the taps at once, and the products folded. Changes rounding.
Outcome narrow_conv_as_fold(const Match& m) {
  constexpr int64_t kMostOutputs = 4;
  constexpr int64_t kLeastInputs = 16;
  constexpr int64_t kLeastTaps = 7;
  const auto& [window, groups] = *m.root.as<Conv>();
  const Value filter = m[kY];
  const int64_t outputs = filter.size(0).offset();
  const int64_t inputs = filter.size(1).offset();
  const int64_t taps = taps_of(window);
  if (m.root.dtype() != DType::kFloat32 || groups > 1 || outputs > kMostOutputs || inputs < kLeastInputs)
    return Declined{"the lanes are well enough used"};
  if (window[0].stride > 1 || window[1].stride > 1) return Declined{"most products would be dropped"};
  if (taps < kLeastTaps || (window[0].size == 3 && window[1].size == 3))
    return Declined{"a small window is as fast directly or by Winograd's method"};

  Window mirrored = window;
  for (int axis = 0; axis < 2; ++axis) {
    mirrored[axis].before = window[axis].extent() - 1 - window[axis].before;
    mirrored[axis].positions = m[kX].size(1 + axis);
  }
  Ints order(taps);
  std::iota(order.rbegin(), order.rend(), 0);
  const Value backwards = m.root.graph().add(Constant{Tensor::of(DType::kInt64, {taps}, order)});
  const Value weights = move_axis(take(reshape(filter, {outputs, inputs, taps}), backwards, 2), 0, 2);
  const Value products = matmul(m[kX], reshape(weights, {inputs, taps * outputs}));
  return fold(products, mirrored, {m.root.size(1), m.root.size(2)});
}

// As a layer, a transposed convolution has its filter filled up with zeros to whole strides. Folding costs
// about as much as 32 multiply-adds for each tap and output.
bool wastes_more_than_folding(const Window& window, int64_t inputs) {
  constexpr double kFoldCost = 32;
  const auto filled = [](const WindowAxis& axis) {
    return static_cast<double>(round_up(axis.extent(), axis.stride)) / static_cast<double>(axis.size);
  };
  const double waste = filled(window[0]) * filled(window[1]) - 1;
  return waste > 1 || waste * static_cast<double>(inputs) > kFoldCost;
}

// conv_transpose(x, w) = fold(x · w), for each group. Changes rounding.
Outcome conv_transpose_as_product(const Match& m) {
  if (m.root.dtype() != DType::kFloat32) return Declined{"only float32 gains"};
  const auto& [conv, image_size] = *m.root.as<ConvTranspose>();
  const Value x = m[kX];
  const Value filter = m[kY];
  const Dim pixels = product(std::span(x.shape()).first(3));
  const Dim inputs = floor_div(filter.size(0), conv.groups);
  const Dim& outputs = filter.size(1);
  const int64_t taps = taps_of(conv.window);
  if (filter.as<Constant>() != nullptr && !wastes_more_than_folding(conv.window, inputs.offset()))
    return Declined{"it will be a layer"};

  const Value weights = reshape(transpose_matrices(reshape(filter, {conv.groups, inputs, outputs, taps})),
                                {conv.groups, inputs, outputs * taps});
  const auto by_groups = [&] {
    const Value sums = matmul(move_axis(reshape(x, {pixels, conv.groups, inputs}), 1, 0), weights);
    return reshape(move_axis(reshape(sums, {conv.groups, pixels, taps, outputs}), 0, 2),
                   {x.size(0), x.size(1), x.size(2), m.root.size(3) * taps});
  };
  return reshape(fold(conv.groups == 1 ? matmul(x, weights) : by_groups(), conv.window, image_size),
                 m.root.shape());
}

}  // namespace

Rules image_views() {
  return {{"sink_image_view", Pattern([](Value value) { return value.primitive()->per_position(); }),
           sink_image_view}};
}

Rules convolutions_as_products() {
  return {
      {"conv_as_product", is<Conv>({kX, kY}), conv_as_product},
      {"narrow_conv_as_fold", is<Conv>({kX, is<Constant>().as(kY)}), narrow_conv_as_fold},
      {"conv_transpose_as_product", is<ConvTranspose>({kX, kY}), conv_transpose_as_product},
  };
}

}  // namespace sampan::rules
