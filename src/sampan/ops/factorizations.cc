#include "sampan/ops/factorizations.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sampan/base/error.h"

namespace sampan::numerics {
namespace {

void subtract_multiple(std::span<double> target, double factor, std::span<const double> source) {
  for (size_t i = 0; i < target.size(); ++i) target[i] -= factor * source[i];
}

// Gaussian elimination with partial pivoting: makes `a` upper triangular, by steps that it repeats on `b`.
// Gives the sign of the order in which it leaves the rows.
double eliminate(Matrix& a, Matrix& b) {
  double sign = 1;
  for (int64_t column = 0; column < a.rows; ++column) {
    int64_t pivot = column;
    for (int64_t row = column + 1; row < a.rows; ++row) {
      if (std::abs(a[row][column]) > std::abs(a[pivot][column])) pivot = row;
    }
    if (pivot != column) {
      std::ranges::swap_ranges(a[pivot], a[column]);
      std::ranges::swap_ranges(b[pivot], b[column]);
      sign = -sign;
    }
    if (a[column][column] == 0) continue;
    for (int64_t row = column + 1; row < a.rows; ++row) {
      const double factor = a[row][column] / a[column][column];
      subtract_multiple(a[row].subspan(column), factor, a[column].subspan(column));
      subtract_multiple(b[row], factor, b[column]);
    }
  }
  return sign;
}

}  // namespace

Matrix solve(Matrix a, Matrix b) {
  eliminate(a, b);
  for (int64_t row = 0; row < a.rows; ++row) {
    if (a[row][row] == 0) invalid("the matrix is singular: pivot {} is zero", row);
  }
  return solve_triangular(a, {.upper = true}, std::move(b));
}

Matrix solve_triangular(const Matrix& a, Triangle triangle, Matrix b) {
  const auto row_at = [&](int64_t step) { return triangle.upper ? a.rows - 1 - step : step; };
  for (int64_t step = 0; step < a.rows; ++step) {
    const int64_t row = row_at(step);
    for (int64_t earlier = 0; earlier < step; ++earlier)
      subtract_multiple(b[row], a[row][row_at(earlier)], b[row_at(earlier)]);
    if (triangle.unit_diagonal) continue;
    for (double& element : b[row]) element /= a[row][row];
  }
  return b;
}

std::vector<double> determinant_factors(Matrix a) {
  Matrix nothing(a.rows, 0);
  std::vector<double> factors{eliminate(a, nothing)};
  for (int64_t row = 0; row < a.rows; ++row) factors.push_back(a[row][row]);
  return factors;
}

Matrix cholesky(const Matrix& a) {
  Matrix l(a.rows, a.rows);
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t column = 0; column <= row; ++column) {
      const std::span<const double> known = l[row].first(column);
      const double rest =
          a[row][column] - std::inner_product(known.begin(), known.end(), l[column].begin(), 0.0);
      if (column == row && !(rest > 0))
        invalid("the matrix is not positive definite: pivot {} is {}", row, rest);
      l[row][column] = column == row ? std::sqrt(rest) : rest / l[column][column];
    }
  }
  return l;
}

}  // namespace sampan::numerics
