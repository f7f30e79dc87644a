#include "fixtures.h"
#include "likelihood/column_summary.h"
#include "model/collinearity.h"
#include "model/posterior.h"
#include "native/native_likelihood.h"
#include "sampler/approximation.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

Matrix outer_product(const Matrix& a) {
  Matrix result(a.rows(), a.rows());
  for (size_t i = 0; i < a.rows(); ++i) {
    for (size_t j = 0; j < a.rows(); ++j) {
      for (size_t k = 0; k < a.columns(); ++k) result(i, j) += a(i, k) * a(j, k);
    }
  }
  return result;
}

// The data standardised as a fit does it, under normal(0.5, 2) priors.
struct Model {
  Workers workers{2};
  Data data;
  std::unique_ptr<Likelihood> likelihood;
  std::unique_ptr<Posterior> posterior;

  explicit Model(const Problem& problem, double intercept_at = 0) : data(problem.data()) {
    const auto summaries = summarise_columns(data, workers);
    for (size_t j = 0; j < summaries.size(); ++j) {
      data.predictors[j].centre = summaries[j].middle;
      data.predictors[j].scale = summaries[j].sd;
    }
    likelihood = native::make_likelihood(data, workers);
    const Prior prior{Vector(data.columns(), 0.5), Vector(data.columns(), 2.0),
                      Vector(summaries.size(), intercept_at)};
    posterior = std::make_unique<Posterior>(*likelihood, data, prior, workers);
  }
};

}  // namespace

TEST_CASE("the Cholesky factor reproduces, solves and updates") {
  const size_t n = GENERATE(size_t{1}, size_t{5}, size_t{70});
  const Matrix matrix = outer_product(normal_matrix(n, 2 * n + 2, 1));
  Cholesky factor(matrix, 1e-13, Workers(1));
  CHECK(relative_error(outer_product(factor.lower()).values(), matrix.values()) < 1e-13);

  const Matrix v = normal_matrix(n, 1, 2);
  Matrix solved = v;
  factor.solve_transposed(solved);
  CHECK(relative_error(factor.multiply_transposed(solved.values()), v.values()) < 1e-12);
  Matrix first_unit(Vector(factor.lower().column(0), factor.lower().column(0) + n));
  factor.solve(first_unit);
  Vector unit(n);
  unit[0] = 1;
  CHECK(relative_error(first_unit.values(), unit) < 1e-12);

  factor.add_outer_product(v.values());
  Matrix updated = matrix;
  updated += outer_product(v);
  CHECK(relative_error(outer_product(factor.lower()).values(), updated.values()) < 1e-13);
}

TEST_CASE("the posterior's gradient and curvature match finite differences") {
  Problem problem(200, 3, true);
  for (size_t i = 0; i < 200; ++i) problem.x(i, 1) = 7 + 3 * problem.x(i, 1);
  Model model(problem, GENERATE(0.0, 3.0));
  const Vector point{0.3, -0.2, 0.5, 0.1};
  constexpr double kStep = 1e-5;
  Evaluation around(Want::kGradient, 4, 9);
  for (size_t p = 0; p < 9; ++p) std::copy(point.begin(), point.end(), around.points.column(p));
  for (size_t j = 0; j < 4; ++j) {
    around.points(j, 2 * j) += kStep;
    around.points(j, 2 * j + 1) -= kStep;
  }
  model.posterior->evaluate(around);
  const Matrix curvature = outer_product(model.posterior->curvature(point).lower());
  for (size_t j = 0; j < 4; ++j) {
    const double slope = (around.values[2 * j] - around.values[2 * j + 1]) / (2 * kStep);
    CHECK(around.gradients(j, 8) == Approx(slope).epsilon(1e-6));
    for (size_t i = 0; i < 4; ++i) {
      const double change = around.gradients(i, 2 * j + 1) - around.gradients(i, 2 * j);
      CHECK(curvature(i, j) == Approx(change / (2 * kStep)).epsilon(1e-6));
    }
  }
  const Vector user = model.posterior->to_user(point.data());
  CHECK(relative_error(model.posterior->from_user(user), point) < 1e-14);
}

TEST_CASE("whitening makes a large problem standard normal, however its columns are scaled") {
  const auto [offset, scale, duplicate] = GENERATE(table<double, double, bool>(
      {{0, 1, false}, {3e9, 1, false}, {3e9, 1e7, true}, {5, 1e-3, true}, {0, 1e150, false}}));
  CAPTURE(offset, scale, duplicate);
  Problem problem(20000, 3);
  for (size_t i = 0; i < 20000; ++i) {
    problem.x(i, 0) = offset + scale * problem.x(i, 0);
    problem.x(i, 2) = duplicate ? problem.x(i, 0) : offset + scale * problem.x(i, 2);
  }
  Model model(problem);
  CHECK(approximate(*model.posterior, 1).misfit < 0.05);
}

TEST_CASE("collinear columns are found, with their partners") {
  Problem problem(500, 6);
  using Sets = std::vector<std::vector<size_t>>;
  {
    Model model(problem);
    CHECK(collinear_sets(*model.likelihood, model.workers).empty());
  }
  for (size_t i = 0; i < 500; ++i) {
    problem.x(i, 2) = problem.x(i, 0);
    problem.x(i, 5) = 4 + 2 * problem.x(i, 1) - problem.x(i, 4);
  }
  Model model(problem);
  CHECK(collinear_sets(*model.likelihood, model.workers) == Sets{{1, 3}, {2, 5, 6}});
}
