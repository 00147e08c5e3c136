// Layout. Every NCHW operator lowers to transpose, primitive, transpose. Sinking each transpose past
// whatever does not care brings it to the next one, so a whole network ends up channels last.
#include <algorithm>
#include <utility>

#include "sampan/passes/rules.h"
#include "sampan/primitives/indexing.h"
#include "sampan/primitives/matmul.h"
#include "sampan/primitives/ordering.h"
#include "sampan/primitives/reduction.h"

namespace sampan::rules {
namespace {

const Axes& permutation_of(Value transposed) { return transposed.as<Transpose>()->permutation; }

// `axes` without those that have size 1 in `shape`.
Axes significant(Axes axes, const Shape& shape) {
  std::erase_if(axes, [&](int axis) { return shape[axis] == 1; });
  return axes;
}

bool moves_nothing(Value x, const Axes& permutation) {
  return std::ranges::is_sorted(significant(permutation, x.shape()));
}

Value cheapest_transpose(Value x, const Axes& permutation) {
  return moves_nothing(x, permutation) ? reshape(x, permuted(x.shape(), permutation))
                                       : transpose(x, permutation);
}

bool transposes_by(Value x, const Axes& permutation) {
  return x.as<Transpose>() != nullptr && permutation_of(x) == permutation;
}

// An image that something else takes channels last is there already. That holds one way only, or the two
// layouts would take turns for ever.
bool is_free_to_transpose(Value x, const Axes& permutation) {
  if (x.as<Broadcast>() != nullptr) return is_free_to_transpose(x.operand(0), permutation);
  const auto is_twin = [&](Value user) { return transposes_by(user, permutation); };
  return transposes_by(x, inverse(permutation)) || x.as<Constant>() != nullptr ||
         moves_nothing(x, permutation) ||
         (permutation == Axes{0, 2, 3, 1} && std::ranges::any_of(x.users(), is_twin));
}

Value free_transpose(Value x, const Axes& permutation) {
  if (x.as<Broadcast>() != nullptr)
    return broadcast_to(free_transpose(x.operand(0), permutation), permuted(x.shape(), permutation));
  return transposes_by(x, inverse(permutation)) ? x.operand(0) : cheapest_transpose(x, permutation);
}

// f(transpose(a), transpose(b)) = transpose(f'(a, b)), where `rebuild` makes f' from the inverse permutation
// and the operands. An operand that is not so transposed must be free to transpose.
Outcome sink(Value root, const std::function<Value(const Axes& undo, std::vector<Value>)>& rebuild) {
  for (const Value leader : root.operands()) {
    if (leader.as<Transpose>() == nullptr || leader.operand(0).as<Constant>() != nullptr) continue;
    const Axes& permutation = permutation_of(leader);
    const Axes undo = inverse(permutation);
    if (!std::ranges::all_of(root.operands(), [&](Value x) { return is_free_to_transpose(x, undo); }))
      continue;

    std::vector<Value> operands;
    for (const Value x : root.operands()) operands.push_back(free_transpose(x, undo));
    return transpose(rebuild(undo, std::move(operands)), permutation);
  }
  return Declined{"the operands are not transposed alike"};
}

// `permute` gives the primitive's attributes for the untransposed operands.
template <class P>
Rule sink_through(std::string_view name, P (*permute)(const P&, const Axes& undo)) {
  return {name, is<P>(), [permute](const Match& m) {
            return sink(m.root, [&](const Axes& undo, std::vector<Value> operands) {
              return emit(permute(*m.root.as<P>(), undo), std::move(operands));
            });
          }};
}

// For a primitive that works along its `axis`, and treats the others alike.
template <class P>
P with_axis_moved(const P& primitive, const Axes& undo) {
  P moved = primitive;
  moved.axis = inverse(undo)[primitive.axis];
  return moved;
}

// For a primitive that has a box: its `starts` and `shape`.
template <class P>
P with_box_permuted(const P& primitive, const Axes& undo) {
  return {permuted(primitive.starts, undo), permuted(primitive.shape, undo)};
}

// Axes of a reshape's operand and of its result that hold the same elements.
struct AxisGroup {
  Axes from;
  Axes to;
};

// The finest such groups that can be proved. Operand axes of size 1 are in none.
std::vector<AxisGroup> match_axes(const Shape& from_shape, const Shape& to_shape) {
  const Axes from = significant(identity_permutation(static_cast<int>(from_shape.size())), from_shape);
  const Axes to = identity_permutation(static_cast<int>(to_shape.size()));
  std::vector<AxisGroup> groups;
  auto next_to = to.begin();
  for (auto next_from = from.begin(); next_from != from.end();) {
    auto [from_end, to_end] = [&] {
      Dim wanted = 1;
      for (auto i = next_from; i != from.end(); ++i) {
        wanted = wanted * from_shape[*i];
        Dim found = 1;
        for (auto j = next_to; j != to.end(); ++j) {
          found = found * to_shape[*j];
          if (found == wanted) return std::pair(i + 1, j + 1);
        }
      }
      return std::pair(from.end(), to.end());
    }();
    if (from_end == from.end()) to_end = to.end();
    groups.push_back(
        {{std::exchange(next_from, from_end), from_end}, {std::exchange(next_to, to_end), to_end}});
  }
  return groups;
}

// A transpose splits into the part that reorders axes within the reshape's groups, which stays, and the
// part that reorders whole groups, which sinks.
Outcome sink_through_reshape(const Match& m) {
  const Value x = m[kX];
  const Axes& permutation = permutation_of(m[kY]);
  std::vector<AxisGroup> groups = match_axes(m[kY].shape(), m.root.shape());
  if (groups.empty()) return reshape(x, m.root.shape());
  for (AxisGroup& group : groups) group.from = permuted(permutation, group.from);
  std::ranges::sort(groups, {}, [](const AxisGroup& group) { return std::ranges::min(group.from); });

  Axes within;
  Axes result_order;
  int reached = -1;
  for (const AxisGroup& group : groups) {
    if (std::ranges::min(group.from) < reached) return Declined{"the groups interleave"};
    reached = std::ranges::max(group.from);
    within.insert(within.end(), group.from.begin(), group.from.end());
    result_order.insert(result_order.end(), group.to.begin(), group.to.end());
  }
  const bool in_order = std::ranges::is_sorted(within);
  if (!in_order && std::ranges::is_sorted(result_order)) return Declined{"no part of the transpose can sink"};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) == 1) within.push_back(axis);
  }
  const Value source = in_order ? x : transpose(x, within);
  return transpose(reshape(source, permuted(m.root.shape(), result_order)), inverse(result_order));
}

// flatten(transpose(x))·W = flatten(x)·W', where W' has the rows of W in the order of x. That is how a fully
// connected layer takes an image that stays channels last.
Outcome transpose_weights_instead(const Match& m) {
  const Value x = m[kX];
  const Value weights = m[kA];
  const Shape& shape = m[kY].shape();
  const Axes& permutation = permutation_of(m[kY]);
  const Shape rows{shape[0], product(std::span(shape).subspan(1))};
  if (permutation[0] != 0 || m.root.operand(0).shape() != rows || rows[1] != weights.size(0))
    return Declined{"what is flattened is not all that follows the first axis, or is not of constant size"};
  // The weights lack the first axis, and have a last one that stays.
  Shape sizes(shape.begin() + 1, shape.end());
  sizes.push_back(weights.size(1));
  Axes order;
  for (const int axis : inverse(permutation)) order.push_back(axis - 1);
  order.erase(order.begin());
  order.push_back(x.rank() - 1);
  return matmul(reshape(x, rows), reshape(transpose(reshape(weights, sizes), order), weights.shape()));
}

}  // namespace

Rules layout() {
  const Pattern transposed = is<Transpose>({kX}).as(kY);
  return {
      {"merge_transposes", is<Transpose>({transposed}),
       [](const Match& m) {
         return transpose(m[kX], permuted(permutation_of(m[kY]), permutation_of(m.root)));
       }},
      {"sink_through_map", Pattern([](Value value) { return value.primitive()->per_position(); }),
       [](const Match& m) {
         return sink(m.root, [&](const Axes&, std::vector<Value> operands) {
           return m.root.graph().add_primitive(m.root.primitive(), std::move(operands));
         });
       }},
      sink_through("sink_through_concat", with_axis_moved<Concat>),
      sink_through("sink_through_gather", with_axis_moved<Gather>),
      sink_through("sink_through_arg_reduce", with_axis_moved<ArgReduce>),
      sink_through("sink_through_arg_sort", with_axis_moved<ArgSort>),
      sink_through("sink_through_slice", with_box_permuted<Slice>),
      sink_through("sink_through_pad", with_box_permuted<Pad>),
      sink_through<Reduce>(
          "sink_through_reduce",
          [](const Reduce& p, const Axes& undo) { return Reduce{p.reduction, permuted(p.shape, undo)}; }),
      {"transpose_weights_instead", is<MatMul>({is<Reshape>({transposed}), is<Constant>().as(kA)}),
       transpose_weights_instead},
      {"sink_through_reshape", is<Reshape>({transposed}), sink_through_reshape},
  };
}

Rules free_transposes() {
  return {{"transpose_as_reshape", is<Transpose>({kX}), [](const Match& m) -> Outcome {
             if (!moves_nothing(m[kX], permutation_of(m.root))) return Declined{"elements move"};
             return reshape(m[kX], m.root.shape());
           }}};
}

}  // namespace sampan::rules
