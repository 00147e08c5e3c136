// Einstein summation, as transposes and matrix products. The operands are joined from left to right, and a
// label is summed as soon as nothing later has it.
#include <algorithm>
#include <utility>

#include "sampan/base/error.h"
#include "sampan/ops/einsum_equation.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/matmul.h"

namespace sampan::numerics {
namespace {

// A tensor with a label on each axis.
struct Term {
  Value value;
  Labels labels;

  int axis_of(int label) const { return static_cast<int>(std::ranges::find(labels, label) - labels.begin()); }
  Axes axes_of(const Labels& some) const {
    Axes axes;
    for (const int label : some) axes.push_back(axis_of(label));
    return axes;
  }
  Shape sizes_of(const Labels& some) const { return permuted(value.shape(), axes_of(some)); }
  Value arranged(const Labels& order) const { return transpose(value, axes_of(order)); }

  void take_diagonals() {
    for (int axis = value.rank() - 1; axis > 0; --axis) {
      const int first = axis_of(labels[axis]);
      if (first == axis) continue;
      value.graph().require(Relation::kEqual, value.size(first), value.size(axis),
                            "a repeated label has the sizes {} and {}");
      value = without_axes(diagonal_along(value, first, axis), {axis});
      labels.erase(labels.begin() + axis);
    }
  }

  void sum_all_but(const Labels& needed) {
    const Axes summed = axes_of(those(labels, [&](int label) { return !has(needed, label); }));
    value = without_axes(reduce(Reduction::kSum, value, summed), summed);
    labels = those(labels, [&](int label) { return has(needed, label); });
  }

  // Repeats the axes of size 1 among `some` to the sizes that they have in `other`.
  void stretch(const Labels& some, const Term& other) {
    Shape shape = value.shape();
    for (const int label : some) {
      Dim& size = shape[axis_of(label)];
      const Dim& theirs = other.value.size(other.axis_of(label));
      value.graph().require(Relation::kBroadcasts, size, theirs, "a label has the sizes {} and {}");
      size = broadcast_size(size, theirs);
    }
    value = broadcast_to(value, std::move(shape));
  }

  Value as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    Shape shape = sizes_of(batch);
    shape.insert(shape.end(), {product(sizes_of(rows)), product(sizes_of(columns))});
    return reshape(arranged(joined(joined(batch, rows), columns)), std::move(shape));
  }
};

// `needed` has the labels that must remain.
Term contract(Term left, Term right, const Labels& needed) {
  if (left.value.as<Constant>() != nullptr) std::swap(left, right);  // Weights are packed on the right.
  left.sum_all_but(joined(needed, right.labels));
  right.sum_all_but(joined(needed, left.labels));
  const Labels shared = those(left.labels, [&](int label) { return has(right.labels, label); });
  const Labels batch = those(shared, [&](int label) { return has(needed, label); });
  const Labels inner = those(shared, [&](int label) { return !has(needed, label); });
  const Labels rows = those(left.labels, [&](int label) { return !has(shared, label); });
  const Labels columns = those(right.labels, [&](int label) { return !has(shared, label); });
  const Labels labels = joined(joined(batch, rows), columns);
  if (labels.size() > size_t{2} * kMaxRank)
    unimplemented("a partial product would have {} axes", labels.size());

  left.stretch(inner, right);
  right.stretch(inner, left);
  const Value a = left.as_matrices(batch, rows, inner);
  const Value b = right.as_matrices(batch, inner, columns);
  const Value result = inner.empty() ? a * b : matmul(a, b);
  Shape shape(result.shape().begin(), result.shape().end() - 2);
  for (const Shape& sizes : {left.sizes_of(rows), right.sizes_of(columns)})
    shape.insert(shape.end(), sizes.begin(), sizes.end());
  return {reshape(result, std::move(shape)), labels};
}

Value einsum(const std::string& subscripts, Operands operands) {
  Ints ranks;
  for (const Value operand : operands) ranks.push_back(operand.rank());
  const auto [inputs, wanted] = parse_equation(subscripts, ranks);
  std::vector<Term> terms;
  for (size_t i = 0; i < operands.size(); ++i)
    terms.emplace_back(Term{operands[i], inputs[i]}).take_diagonals();

  Term total = terms[0];
  for (auto next = terms.begin() + 1; next != terms.end(); ++next) {
    Labels needed = wanted;
    for (const Term& later : std::span(next + 1, terms.end()))
      needed = joined(std::move(needed), later.labels);
    total = contract(total, *next, needed);
  }
  total.sum_all_but(wanted);
  return total.arranged(wanted);
}

void lower_einsum(Lowering& op) {
  constexpr size_t kMostOperands = 64;
  const std::vector<Value> operands = op.ins("Operands");
  if (operands.size() > kMostOperands)
    unimplemented("{} operands are more than {}", operands.size(), kMostOperands);
  common_dtype(operands);
  op.out_scalar_as_declared("Out", einsum(op.string("equation"), operands));
  // Only Paddle's own gradient reads these two.
  if (op.wants("InnerCache"))
    op.outs("InnerCache", std::vector(op.out_count("InnerCache"), reshape(scalar_like(operands[0], 0), {})));
  if (op.wants("XShape")) op.outs("XShape", operands);
}

}  // namespace

void define_einsum(OpRegistry& ops) {
  ops.define("einsum")
      .in("Operands", Arity::kList)
      .out("Out")
      .out("InnerCache", Arity::kList)
      .out("XShape", Arity::kList)
      .required("equation", AttrType::kString)
      .pir("einsum")
      .lower(lower_einsum);
}

}  // namespace sampan::numerics
