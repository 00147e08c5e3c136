// Direct methods on small dense matrices, in float64.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sampan::numerics {

struct Matrix {
  Matrix(int64_t row_count, int64_t column_count)
      : rows(row_count), columns(column_count), elements(row_count * column_count) {}

  std::span<double> operator[](int64_t row) { return std::span(elements).subspan(row * columns, columns); }
  std::span<const double> operator[](int64_t row) const {
    return std::span(elements).subspan(row * columns, columns);
  }

  int64_t rows;
  int64_t columns;
  std::vector<double> elements;
};

// Which part of a square matrix is read.
struct Triangle {
  bool upper;
  bool unit_diagonal = false;
};

// Each gives the x for which a·x = b. The first throws if `a` is singular, and the second divides by zero.
Matrix solve(Matrix a, Matrix b);
Matrix solve_triangular(const Matrix& a, Triangle triangle, Matrix b);

// The numbers whose product is the determinant.
std::vector<double> determinant_factors(Matrix a);

// The lower triangular l for which l·lᵀ = a, from the lower triangle of `a`. Throws if there is none.
Matrix cholesky(const Matrix& a);

}  // namespace sampan::numerics
