#include "init/collinearity.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/cholesky.h"

namespace bayesgpu {

namespace {

constexpr double kRoundingMargin = 10;

Matrix gram_matrix(Likelihood& likelihood) {
  const size_t columns = likelihood.shape().columns;
  Evaluation at_zero(Want::kCurvature, likelihood.shape().size(), 1);
  at_zero.row_curvature = RowCurvature::kUnit;
  likelihood.evaluate(at_zero);
  Matrix gram(columns, columns);
  for (size_t j = 0; j < columns; ++j) {
    std::copy_n(at_zero.curvature.column(j), columns, gram.column(j));
  }
  return gram;
}

Vector column_lengths(const Matrix& gram) {
  Vector lengths(gram.columns());
  for (size_t j = 0; j < lengths.size(); ++j) lengths[j] = std::sqrt(gram(j, j));
  return lengths;
}

std::vector<std::vector<size_t>> dependent_sets(const Cholesky& factor, const Vector& length,
                                                double tolerance, const Workers& workers) {
  std::vector<std::vector<size_t>> sets;
  for (const size_t dependent : factor.dependent()) {
    // The regression of this column on the earlier ones.
    Matrix slopes(length.size(), 1);
    for (size_t j = 0; j < dependent; ++j) slopes(j, 0) = factor.lower()(dependent, j);
    factor.solve_transposed(slopes);
    std::vector<size_t> set;
    for (size_t j = 0; j < dependent; ++j) {
      const double share = std::abs(slopes(j, 0)) * length[j];
      if (share > std::sqrt(tolerance) * length[dependent]) set.push_back(j);
    }
    set.push_back(dependent);
    if (set.size() > 1) sets.push_back(std::move(set));
    workers.check_interrupt();
  }
  return sets;
}

}  // namespace

bool has_dependent_column(Likelihood& likelihood, const Workers& workers) {
  const double generous = std::sqrt(likelihood.resolution());
  return !Cholesky(gram_matrix(likelihood), generous, workers).dependent().empty();
}

std::vector<std::vector<size_t>> collinear_sets(Likelihood& likelihood, const Workers& workers) {
  Matrix gram = gram_matrix(likelihood);
  const Vector lengths = column_lengths(gram);
  const double tolerance = kRoundingMargin * likelihood.resolution();
  return dependent_sets(Cholesky(std::move(gram), tolerance, workers), lengths, tolerance, workers);
}

// Column j's is one over the inverse's diagonal entry j.
Vector residual_squares(Matrix gram, Workers& workers) {
  constexpr size_t kColumnsPerTask = 32;
  constexpr double kTolerance = kRoundingMargin * kDoubleResolution;
  const Vector lengths = column_lengths(gram);
  const Cholesky factor(std::move(gram), kTolerance, workers);
  Vector squares(lengths.size());
  workers.for_ranges(squares.size(), kColumnsPerTask, [&](size_t first, size_t end) {
    Matrix units(squares.size(), end - first);
    for (size_t j = first; j < end; ++j) units(j, j - first) = 1;
    factor.solve(units);
    for (size_t j = first; j < end; ++j) {
      const Vector solved = units.copy_of_column(j - first);
      squares[j] = 1 / dot(solved, solved);
    }
  });
  for (const size_t j : factor.dependent()) squares[j] = 0;
  for (const auto& set : dependent_sets(factor, lengths, kTolerance, workers)) {
    for (const size_t j : set) squares[j] = 0;
  }
  return squares;
}

}  // namespace bayesgpu
