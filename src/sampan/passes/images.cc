// Rules that bring the less usual convolutions to the tuned kernels.
#include <algorithm>

#include "sampan/passes/rules.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/patches.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

// Whether `x` is an image seen as a volume, or an image of one row or column seen as a sequence.
bool is_image_view(Value x) {
  if (x.as<Reshape>() == nullptr || x.operand(0).rank() != 4) return false;
  const Value image = x.operand(0);
  const bool is_line = image.size(1) == 1 || image.size(2) == 1;
  return (x.rank() == 5 || (x.rank() == 3 && is_line)) && x.size(-1) == image.size(3);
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
  const auto& [window, groups] = *m.root.as<Conv>();
  const Value filter = m[kY];
  const Dim pixels = product(std::span(m.root.shape()).first(3));
  const Dim inputs = filter.size(1);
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

// conv_transpose(x, w) = fold(x · w), for each group. Changes rounding.
Outcome conv_transpose_as_product(const Match& m) {
  if (m.root.dtype() != DType::kFloat32) return Declined{"only float32 gains"};
  const auto& [conv, image_size] = *m.root.as<ConvTranspose>();
  const Value x = m[kX];
  const Value filter = m[kY];
  const Dim pixels = product(std::span(x.shape()).first(3));
  const Dim inputs = floor_div(filter.size(0), conv.groups);
  const Dim outputs = filter.size(1);
  const int64_t taps = taps_of(conv.window);
  const Value weights = transpose_matrices(reshape(filter, {conv.groups, inputs, outputs, taps}));
  const Value sums = matmul(move_axis(reshape(x, {pixels, conv.groups, inputs}), 1, 0),
                            reshape(weights, {conv.groups, inputs, outputs * taps}));
  const Value patches = move_axis(reshape(sums, {conv.groups, pixels, taps, outputs}), 0, 2);
  const Shape shape{x.size(0), x.size(1), x.size(2), m.root.size(3) * taps};
  return reshape(fold(reshape(patches, shape), conv.window, image_size), m.root.shape());
}

}  // namespace

Rules image_views() {
  return {{"sink_image_view", Pattern([](Value value) { return value.primitive()->per_position(); }),
           sink_image_view}};
}

Rules convolutions_as_products() {
  return {
      {"conv_as_product", is<Conv>({kX, kY}), conv_as_product},
      {"conv_transpose_as_product", is<ConvTranspose>({kX, kY}), conv_transpose_as_product},
  };
}

}  // namespace sampan::rules
