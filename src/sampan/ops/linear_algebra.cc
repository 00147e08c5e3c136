// Inverses, determinants and linear systems, over batches of matrices in the last two axes.
#include <cmath>
#include <numeric>

#include "sampan/base/error.h"
#include "sampan/ops/factorizations.h"
#include "sampan/ops/numerics.h"
#include "sampan/primitives/call.h"
#include "sampan/primitives/checks.h"
#include "sampan/primitives/matmul.h"

namespace sampan::numerics {
namespace {

using Method = std::function<Matrix(std::vector<Matrix>& operands)>;

Matrix matrix_at(const Tensor& batch, int64_t index) {
  Matrix matrix(batch.shape().end()[-2], batch.shape().back());
  int64_t position = index * std::ssize(matrix.elements);
  for (double& element : matrix.elements)
    element = load_element<double>(batch.dtype(), batch.data(), position++);
  return matrix;
}

// Runs `method` on each matrix of operands that have one batch shape. Its result is shaped as the last
// operand's matrices, or as `fixed_shape`.
Value for_each_matrix(std::string_view name, std::vector<Value> operands, Method method,
                      const Ints& fixed_shape = {}) {
  Type type{common_dtype(operands), operands.back().shape()};
  std::ranges::copy(fixed_shape, type.shape.end() - 2);
  const auto run = [method = std::move(method), fixed_shape](const CallArgs& args) {
    Ints shape = args.inputs.back().shape();
    std::ranges::copy(fixed_shape, shape.end() - 2);
    const Tensor result(args.inputs[0].dtype(), shape);
    for (int64_t index = 0, position = 0; position < result.count(); ++index) {
      std::vector<Matrix> matrices;
      for (const Tensor& input : args.inputs) matrices.push_back(matrix_at(input, index));
      for (const double element : method(matrices).elements)
        store_element(result.dtype(), result.data(), position++, element);
    }
    return std::vector{result};
  };
  return call({name, {std::move(type)}, {}, run}, std::move(operands))[0];
}

Value checked_square(Value x) {
  require_floating(x);
  if (x.rank() < 2) invalid("the matrix must have at least 2 axes, but it has {}", x.rank());
  x.graph().require(Relation::kEqual, x.size(-2), x.size(-1),
                    "the matrix must be square, but it is {} by {}");
  return x;
}

// The two sides of a·x = b, with their batches broadcast.
std::vector<Value> system_of(Value a, Value b) {
  checked_square(a);
  if (b.rank() < 2) invalid("the right side must have at least 2 axes, but it has {}", b.rank());
  Graph& graph = a.graph();
  graph.require(Relation::kEqual, a.size(-2), b.size(-2),
                "the matrix has {} rows, but the right side has {}");
  const int rank = std::max(a.rank(), b.rank());
  Shape left = with_rank(a, rank).shape();
  Shape right = with_rank(b, rank).shape();
  for (int axis = 0; axis < rank - 2; ++axis) {
    graph.require(Relation::kBroadcasts, left[axis], right[axis],
                  "the batch sizes {} and {} do not broadcast");
    left[axis] = right[axis] = broadcast_size(left[axis], right[axis]);
  }
  return {broadcast_to(a, left), broadcast_to(b, right)};
}

Value solution(Value a, Value b) {
  return for_each_matrix("solve", system_of(a, b), [](std::vector<Matrix>& sides) {
    return solve(std::move(sides[0]), std::move(sides[1]));
  });
}

Value triangular_solution(Value a, Triangle triangle, Value b) {
  return for_each_matrix("triangular_solve", system_of(a, b), [triangle](std::vector<Matrix>& sides) {
    return solve_triangular(sides[0], triangle, std::move(sides[1]));
  });
}

Value identity_like(Value square) {
  const int last = square.rank() - 1;
  return broadcast_to(
      cast(equal(positions_along(square, last - 1), positions_along(square, last)), square.dtype()),
      square.shape());
}

Value inverted(Value x) { return solution(x, identity_like(checked_square(x))); }

Value transposed_if(bool condition, Value x) { return condition ? transpose_matrices(x) : x; }

// Y is a batch of vectors where it is one vector, or is declared to have X's shape less the last axis.
void lower_solve(Lowering& op) {
  const Value a = checked_square(op.in("X"));
  const Value b = op.in("Y");
  const auto declared = [&](const Dim& size) { return op.graph().declared_value(size); };
  const bool vectors = b.rank() == 1 || std::ranges::equal(std::span(a.shape()).first(a.rank() - 1),
                                                           b.shape(), {}, declared, declared);
  if (!vectors) return op.out("Out", solution(a, b));
  Shape columns = b.shape();
  columns.emplace_back(1);
  const Value x = solution(a, reshape(b, std::move(columns)));
  op.out("Out", without_axes(x, {x.rank() - 1}));
}

void lower_triangular_solve(Lowering& op) {
  const bool transposes = op.flag("transpose");
  const Triangle triangle{op.flag("upper") != transposes, op.flag("unitriangular")};
  op.out("Out",
         triangular_solution(transposed_if(transposes, checked_square(op.in("X"))), triangle, op.in("Y")));
}

// Y is the factor, and X the right side.
void lower_cholesky_solve(Lowering& op) {
  const Value lower = transposed_if(op.flag("upper"), checked_square(op.in("Y")));
  const Value halfway = triangular_solution(lower, {.upper = false}, op.in("X"));
  op.out("Out", triangular_solution(transpose_matrices(lower), {.upper = true}, halfway));
}

Value cholesky_factor(Value x, const Lowering& op) {
  const bool upper = op.flag("upper");
  return transposed_if(upper,
                       for_each_matrix("cholesky", {transposed_if(upper, checked_square(x))},
                                       [](std::vector<Matrix>& operands) { return cholesky(operands[0]); }));
}

Value matrix_power(Value x, const Lowering& op) {
  int64_t exponent = op.integer("n");
  if (exponent == 0) return identity_like(checked_square(x));
  Value result;
  for (Value square = exponent < 0 ? inverted(x) : checked_square(x); exponent != 0;
       exponent /= 2, square = matmul(square, square)) {
    if (exponent % 2 != 0) result = result ? matmul(result, square) : square;
  }
  return result;
}

Matrix determinant(std::vector<Matrix>& operands) {
  const std::vector<double> factors = determinant_factors(std::move(operands[0]));
  Matrix result(1, 1);
  result[0][0] = std::accumulate(factors.begin(), factors.end(), 1.0, std::multiplies());
  return result;
}

// The determinant's sign, and the logarithm of its size.
Matrix log_determinant(std::vector<Matrix>& operands) {
  Matrix result(1, 2);
  result[0][0] = 1;
  for (const double factor : determinant_factors(std::move(operands[0]))) {
    result[0][0] *= factor > 0 ? 1 : factor < 0 ? -1 : 0;
    result[0][1] += std::log(std::abs(factor));
  }
  return result;
}

}  // namespace

void define_linear_algebra(OpRegistry& ops) {
  ops.define("inverse").in("Input").out("Output").pir("inverse").lower(
      [](Lowering& op) { op.out("Output", inverted(op.in("Input"))); });
  unary(ops, "matrix_power", "matrix_power", matrix_power).required("n", AttrType::kInt);
  unary(ops, "cholesky", "cholesky", cholesky_factor).attr("upper", false);

  ops.define("solve").in("X").in("Y").out("Out").pir("solve").lower(lower_solve);
  ops.define("triangular_solve")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("upper", true)
      .attr("transpose", false)
      .attr("unitriangular", false)
      .pir("triangular_solve")
      .lower(lower_triangular_solve);
  ops.define("cholesky_solve")
      .in("X")
      .in("Y")
      .out("Out")
      .attr("upper", false)
      .pir("cholesky_solve")
      .lower(lower_cholesky_solve);

  ops.define("determinant").in("Input").out("Out").pir("det").lower([](Lowering& op) {
    const Value each = for_each_matrix("determinant", {checked_square(op.in("Input"))}, determinant, {1, 1});
    op.out_scalar_as_declared("Out", without_axes(each, {each.rank() - 2, each.rank() - 1}));
  });
  ops.define("slogdeterminant").in("Input").out("Out").pir("slogdet").lower([](Lowering& op) {
    const Value each =
        for_each_matrix("log_determinant", {checked_square(op.in("Input"))}, log_determinant, {1, 2});
    op.out("Out", move_axis(without_axes(each, {each.rank() - 2}), -1, 0));
  });
}

}  // namespace sampan::numerics
