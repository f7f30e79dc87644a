#include "model/collinearity.h"

#include <cmath>
#include <utility>

#include "model/cholesky.h"

namespace bayesgpu {

std::vector<std::vector<size_t>> collinear_sets(Likelihood& likelihood, const Workers& workers) {
  const size_t columns = likelihood.shape().columns;
  Evaluation at_zero(Want::kCurvature, likelihood.shape().size(), 1);
  likelihood.evaluate(at_zero);
  Vector length(columns);
  for (size_t j = 0; j < columns; ++j) length[j] = std::sqrt(at_zero.curvature(j, j));

  const double tolerance = 10 * likelihood.resolution();
  const Cholesky factor(std::move(at_zero.curvature), tolerance, workers);
  std::vector<std::vector<size_t>> sets;
  for (const size_t dependent : factor.dependent()) {
    // The regression of this column on the earlier ones.
    Matrix slopes(columns, 1);
    for (size_t j = 0; j < dependent; ++j) slopes(j, 0) = factor.lower()(dependent, j);
    factor.solve_transposed(slopes);
    std::vector<size_t> set;
    for (size_t j = 1; j < dependent; ++j) {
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
