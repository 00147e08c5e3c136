// Attention, wherever the scale was applied and however the heads were split. This changes rounding.
#include "sampan/primitives/attention.h"

#include <algorithm>
#include <cmath>

#include "sampan/passes/rules.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

bool is_map(Value value, Function function) {
  return value.as<Map>() != nullptr && value.as<Map>()->function == function;
}

// For x·c with a finite scalar c, gives x and multiplies `scale` by c. Else null.
Value unscaled(Value value, double& scale) {
  for (int side = 0; side < 2 && is_map(value, Function::kMultiply); ++side) {
    if (const std::optional<double> factor = scalar_value(value.operand(side));
        factor && std::isfinite(*factor)) {
      scale *= *factor;
      return value.operand(1 - side);
    }
  }
  return {};
}

// A value as `scale` times a view of `source`.
struct Location {
  Value source;
  Strided view;
  double scale = 1;
};

Location whole(Value value) { return {value, {0, dense_strides(value.shape())}}; }

// The strides after a reshape that only adds and removes axes of size 1.
std::optional<Shape> relabelled(const Shape& from, const Shape& strides, const Shape& to) {
  Shape result;
  size_t axis = 0;
  for (const Dim& size : to) {
    while (axis < from.size() && from[axis] == 1) ++axis;
    if (size != 1 && (axis == from.size() || from[axis] != size)) return std::nullopt;
    result.push_back(size == 1 ? 1 : strides[axis++]);
  }
  return result;
}

// Looks through movements, and through scalar factors if `takes_scale`.
Location locate(Value value, bool takes_scale, int depth = 0) {
  constexpr int kDeepest = 8;
  double scale = 1;
  const Value operand = takes_scale ? unscaled(value, scale) : Value();
  const bool moves =
      value.as<Transpose>() != nullptr || value.as<Slice>() != nullptr || value.as<Reshape>() != nullptr;
  if ((!operand && !moves) || depth == kDeepest) return whole(value);

  Location at = locate(operand ? operand : value.operand(0), takes_scale, depth + 1);
  Shape& strides = at.view.strides;
  at.scale *= scale;
  if (const auto* transpose = value.as<Transpose>()) {
    strides = permuted(strides, transpose->permutation);
  } else if (const auto* slice = value.as<Slice>()) {
    for (size_t axis = 0; axis < strides.size(); ++axis)
      at.view.offset = at.view.offset + slice->starts[axis] * strides[axis];
  } else if (value.as<Reshape>() != nullptr) {
    const Shape& from = value.operand(0).shape();
    const std::optional<Shape> kept = strides == dense_strides(from)
                                          ? dense_strides(value.shape())
                                          : relabelled(from, strides, value.shape());
    if (!kept) return whole(value);
    strides = *kept;
  }
  return at;
}

// softmax's operand, as scale · product + biases.
struct Scores {
  Value product;
  double scale = 1;
  std::vector<Value> biases;
};

std::optional<Scores> scores_of(Value value, int depth = 0) {
  constexpr int kDeepest = 5;
  if (value.use_count() > 1 || depth == kDeepest) return std::nullopt;
  if (value.as<MatMul>() != nullptr) return Scores{value};
  double factor = 1;
  if (const Value operand = unscaled(value, factor)) {
    std::optional<Scores> scores = scores_of(operand, depth + 1);
    if (!scores || !scores->biases.empty()) return std::nullopt;
    scores->scale *= factor;
    return scores;
  }
  for (int side = 0; side < 2 && is_map(value, Function::kAdd); ++side) {
    if (std::optional<Scores> scores = scores_of(value.operand(side), depth + 1)) {
      scores->biases.push_back(value.operand(1 - side));
      return scores;
    }
  }
  return std::nullopt;
}

Outcome fuse_attention(const Match& m) {
  if (m.root.dtype() != DType::kFloat32 || m[kY].as<Softmax>()->logarithm || m[kY].use_count() > 1)
    return Declined{"the weights are not a private float32 softmax"};
  const std::optional<Scores> scores = scores_of(m[kX]);
  if (!scores) return Declined{"the softmax is not of a product"};

  const Value queries = scores->product.operand(0);
  Attention attention{m.root.shape(), queries.size(-1), m.root.size(-1)};
  attention.scores.back() = m[kY].size(-1);
  attention.permutation = identity_permutation(m.root.rank());
  double scale = scores->scale;
  std::vector<Value> operands;
  const auto add = [&](Value value, bool takes_scale, bool needs_rows) {
    Location at = locate(value, takes_scale);
    if (needs_rows && at.view.strides.back() != 1) at = whole(value);
    for (int axis = 0; axis < value.rank(); ++axis)
      at.view.strides[axis] = at.view.strides[axis] * min(max(value.size(axis) - 1, 0), 1);
    scale *= at.scale;
    attention.views.push_back(std::move(at.view));
    operands.push_back(at.source);
  };
  add(queries, true, true);
  add(scores->product.operand(1), true, false);
  add(m[kB], false, true);
  for (const Value bias : scores->biases) add(bias, false, false);
  attention.scale = static_cast<float>(scale);
  return emit(std::move(attention), std::move(operands));
}

Outcome join_heads(const Match& m) {
  const Axes& permutation = m.root.as<Transpose>()->permutation;
  if (m[kY].use_count() > 1 || permutation.back() != m.root.rank() - 1)
    return Declined{"the result has other uses, or its last axis moves"};
  Attention attention = *m[kY].as<Attention>();
  attention.permutation = permuted(attention.permutation, permutation);
  m.root.graph().set_origin(m[kY].origin());
  return emit(std::move(attention), m[kY].operands());
}

}  // namespace

Rules attention() {
  return {
      {"fuse_attention", is<MatMul>({is<Softmax>({kX}).as(kY), kB}), fuse_attention},
      {"join_heads", is<Transpose>({is<Attention>().as(kY)}), join_heads},
  };
}

}  // namespace sampan::rules
