#include "model/collinearity.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/cholesky.h"

namespace bayesgpu {

namespace {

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

}  // namespace

bool has_dependent_column(Likelihood& likelihood, const Workers& workers) {
  const double generous = std::sqrt(likelihood.resolution());
  return !Cholesky(gram_matrix(likelihood), generous, workers).dependent().empty();
}

std::vector<std::vector<size_t>> collinear_sets(Likelihood& likelihood, const Workers& workers) {
  Matrix gram = gram_matrix(likelihood);
  const size_t columns = gram.columns();
  Vector length(columns);
  for (size_t j = 0; j < columns; ++j) length[j] = std::sqrt(gram(j, j));

  const double tolerance = 10 * likelihood.resolution();
  const Cholesky factor(std::move(gram), tolerance, workers);
  std::vector<std::vector<size_t>> sets;
  for (const size_t dependent : factor.dependent()) {
    // The regression of this column on the earlier ones.
    Matrix slopes(columns, 1);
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

}  // namespace bayesgpu
