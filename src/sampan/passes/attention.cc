// Attention, however it was scaled and masked and the heads were split. This changes rounding.
#include "sampan/primitives/attention.h"

#include <algorithm>
#include <cmath>
#include <utility>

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

// A bias that is added to the scores, or a mask that says which of them become `fill`.
struct Term {
  Value operand;
  Shape seen_as;  // The shape that the product had been given when the term met it.
  std::optional<double> fill;
  bool inverted = false;  // Of a mask.
  double factor = 1;      // Of a bias.
};

// A value as what has been done to a product, in order. A step gives false if attention cannot take it.
struct Scores {
  Value product;
  Shape seen_as = product.shape();
  double scale = 1;
  std::vector<Term> terms;
  std::optional<size_t> softmax_after;  // So many terms.
  Dim keys;                             // The length of the softmax's rows.
  double final_scale = 1;               // Dropout's, where it scales at inference.

  bool multiply(double factor) {
    if (softmax_after) {
      final_scale *= factor;
      return true;
    }
    scale *= factor;
    for (Term& term : terms) (term.fill ? *term.fill : term.factor) *= factor;
    return true;
  }
  bool add(Value bias) {
    terms.push_back({bias, seen_as});
    return !softmax_after;
  }
  bool fill(Value mask, bool inverted, double number) {
    terms.push_back({mask, seen_as, number, inverted});
    return final_scale == 1;
  }
  bool softmax(Value result) {
    keys = result.size(-1);
    return !std::exchange(softmax_after, terms.size()) && !result.as<Softmax>()->logarithm &&
           !seen_as.empty() && seen_as.back() == product.size(-1);
  }
  // Models that keep the heads in the batch axis part them for a mask. The last reshape must restore the
  // product's shape, which shows that no term before it has broadcast the product.
  void regroup(const Shape& shape) {
    seen_as = shape;
    keys = product.size(-1);
  }
};

std::optional<Scores> scores_of(Value value, int depth = 0) {
  constexpr int kDeepest = 12;
  if (value.use_count() > 1 || depth == kDeepest) return std::nullopt;
  if (value.as<MatMul>() != nullptr) return Scores{value};
  std::optional<Scores> found;
  const auto from = [&](Value operand) { return (found = scores_of(operand, depth + 1)).has_value(); };

  double factor = 1;
  if (const Value operand = unscaled(value, factor); operand && from(operand) && found->multiply(factor))
    return found;
  if (value.as<Broadcast>() != nullptr && from(value.operand(0))) return found;
  if (value.as<Softmax>() != nullptr && from(value.operand(0)) && found->softmax(value)) return found;
  if (value.as<Reshape>() != nullptr && from(value.operand(0))) {
    found->regroup(value.shape());
    return found;
  }
  for (int side = 0; side < 2 && is_map(value, Function::kAdd); ++side) {
    if (from(value.operand(side)) && found->add(value.operand(1 - side))) return found;
  }
  for (int side = 1; side < 3 && is_map(value, Function::kSelect); ++side) {
    const std::optional<double> number = scalar_value(value.operand(3 - side));
    if (number && from(value.operand(side)) && found->fill(value.operand(0), side == 1, *number))
      return found;
  }
  return std::nullopt;
}

// In float32, and such that it broadcasts to `shape`.
Value operand_of(const Term& term, const Shape& shape) {
  Value operand = cast(term.inverted ? map(Function::kNot, {term.operand}) : term.operand, DType::kFloat32);
  if (term.factor != 1) operand = operand * term.factor;
  return term.seen_as == shape ? operand : reshape(broadcast_to(operand, term.seen_as), shape);
}

Outcome fuse_attention(const Match& m) {
  const std::optional<Scores> scores = scores_of(m[kY]);
  if (m.root.dtype() != DType::kFloat32 || !scores || !scores->softmax_after)
    return Declined{"the weights are not a private float32 softmax of a product"};
  if (scores->seen_as != scores->product.shape() || scores->keys != m[kY].size(-1))
    return Declined{"the weights do not have the rows of the product"};

  const Value queries = scores->product.operand(0);
  Attention attention{m.root.shape(), queries.size(-1), m.root.size(-1)};
  attention.scores.back() = scores->keys;
  attention.permutation = identity_permutation(m.root.rank());
  attention.softmax_after = *scores->softmax_after;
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
  if (scores->final_scale != 1) operands.back() = operands.back() * scores->final_scale;
  for (const Term& term : scores->terms) {
    add(operand_of(term, scores->seen_as), false, false);
    attention.fills.emplace_back(term.fill);
  }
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
      {"fuse_attention", is<MatMul>({kY, kB}), fuse_attention},
      {"join_heads", is<Transpose>({is<Attention>().as(kY)}), join_heads},
  };
}

}  // namespace sampan::rules
