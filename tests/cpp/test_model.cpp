#include "fixtures.h"
#include "init/approximation.h"
#include "init/collinearity.h"
#include "init/newton.h"
#include "likelihood/column_summary.h"
#include "likelihood/proportional.h"
#include "model/cholesky.h"
#include "model/posterior.h"
#include "native/native_likelihood.h"
#include "support/eigen_system.h"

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

// The data standardised as a fit does it, under normal(0.5, 2) priors until they are changed.
struct Fixture {
  Workers workers{2};
  Data data;
  Model model;
  std::unique_ptr<Likelihood> likelihood;

  explicit Fixture(const Problem& problem, double prior_at = 0) : data(problem.data()) {
    const auto summaries = summarise_columns(data, workers);
    for (size_t j = 0; j < summaries.size(); ++j) {
      data.predictors[j].centre = summaries[j].middle;
      data.predictors[j].scale = summaries[j].sd;
    }
    likelihood = native::make_likelihood(data, workers);
    model = normal_model(data, 0.5, 2, prior_at);
  }

  Posterior posterior() { return {*likelihood, model, workers}; }
};

// L L', through the interface alone.
Matrix matrix_of(const Factor& factor, size_t size) {
  Matrix lower(size, size);
  for (size_t i = 0; i < size; ++i) {
    Vector unit(size);
    unit[i] = 1;
    const Vector row = factor.multiply_transposed(unit);
    for (size_t j = 0; j < size; ++j) lower(i, j) = row[j];
  }
  return outer_product(lower);
}

double misfit_of(Posterior& posterior) {
  return approximate(posterior, find_mode(posterior, Vector(posterior.dimension())), 1).misfit;
}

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
  Fixture fixture(problem, GENERATE(0.0, 3.0));
  Posterior posterior = fixture.posterior();
  const Vector point{0.3, -0.2, 0.5, 0.1};
  const Matrix wanted = checked_differences(posterior, point);
  CHECK(relative_error(matrix_of(*posterior.curvature(point), 4).values(), wanted.values()) < 1e-7);
}

TEST_CASE("transformed parameters have the right gradient, and at the mode the right curvature") {
  Problem problem(300, 3, true);
  for (size_t i = 0; i < 300; ++i) problem.x(i, 1) = 2 + problem.x(i, 1);
  const int kind = GENERATE(0, 1, 2, 3);
  CAPTURE(kind);
  if (kind == 1) problem.family = {"gaussian", "identity", 1, 1};
  if (kind >= 2) problem.with_levels(4, kind == 2);
  Fixture fixture(problem, 0.5);
  fixture.model.priors[2] = {Distribution::kGamma, 0, 2, 3};
  if (kind != 2) fixture.model.priors[0] = {Distribution::kGamma, 0, 1, 2};
  Posterior posterior = fixture.posterior();
  const size_t size = posterior.dimension();
  const Vector point = normal_matrix(size, 1, 1, 0.3).values();
  checked_differences(posterior, point);
  const Vector user = posterior.parameters().to_user(point.data());
  CHECK(relative_error(posterior.parameters().from_user(user), point) < 1e-13);

  const Mode mode = find_mode(posterior, point);
  CHECK(mode.converged);
  const Matrix wanted = checked_differences(posterior, mode.point);
  CHECK(relative_error(matrix_of(*mode.factor, size).values(), wanted.values()) < 1e-3);
}

TEST_CASE("scaling by the noise makes a linear model's coefficients standard normal") {
  Problem problem(4, 7, true);
  problem.family = {"gaussian", "identity", 1, 1};
  Fixture fixture(problem);
  Posterior posterior = fixture.posterior();
  HeldAuxiliaries held(posterior);
  Mode mode = find_mode(held, Vector(9));
  mode.scaling = NoiseScaling::at(posterior, mode.point, *mode.factor);
  Whitened whitened(posterior, mode);
  Vector point = normal_matrix(9, 1, 1).values();
  point[8] = GENERATE(-2.0, 0.0, 1.5);
  checked_differences(whitened, point);

  Evaluation here(Want::kGradient, Matrix(point));
  whitened.evaluate(here);
  for (size_t j = 0; j < 8; ++j) CHECK(here.gradients(j, 0) == Approx(-point[j]).margin(1e-8));
  whitened.unwhiten(here.points);
  CHECK(relative_error(whitened.whiten(here.points.values()), point) < 1e-12);
}

TEST_CASE("a wide factor centres its columns, and mends its worst directions", "[slow]") {
  // Indicators of 30 levels, which add up to the intercept.
  Problem problem(30000, 30);
  problem.x.reset(30000, 30);
  for (size_t i = 0; i < 30000; ++i) problem.x(i, i % 30) = 1;
  Fixture fixture(problem.make_sparse(0.5));
  fixture.model.dense_curvature = false;
  Posterior posterior = fixture.posterior();
  const Mode mode = find_mode(posterior, Vector(31));
  CHECK(mode.converged);

  // The smallest and largest eigenvalues of the whitened curvature.
  const auto extremes = [&](const Mode& at) {
    Whitened whitened(posterior, at);
    const Vector values = eigen_system(checked_differences(whitened, Vector(31))).values;
    return std::make_pair(values.front(), values.back());
  };
  CHECK(extremes(mode).first < 0.01);
  const Mode mended = approximate(posterior, mode, 1).mode;
  const auto [smallest, largest] = extremes(mended);
  CHECK(smallest > 0.8);
  CHECK(largest < 1.2);

  Matrix point = normal_matrix(31, 1, 1);
  mended.factor->solve_transposed(point);
  CHECK(relative_error(mended.factor->multiply_transposed(point.values()),
                       normal_matrix(31, 1, 1).values()) < 1e-10);
}

TEST_CASE("whitening makes a large problem standard normal, however its columns are scaled",
          "[slow]") {
  const auto [offset, scale, duplicate] = GENERATE(table<double, double, bool>(
      {{0, 1, false}, {3e9, 1, false}, {3e9, 1e7, true}, {5, 1e-3, true}, {0, 1e150, false}}));
  CAPTURE(offset, scale, duplicate);
  Problem problem(20000, 3);
  for (size_t i = 0; i < 20000; ++i) {
    problem.x(i, 0) = offset + scale * problem.x(i, 0);
    problem.x(i, 2) = duplicate ? problem.x(i, 0) : offset + scale * problem.x(i, 2);
  }
  Fixture fixture(problem);
  Posterior posterior = fixture.posterior();
  CHECK(misfit_of(posterior) < 0.05);
}

TEST_CASE("collinear columns are found, with their partners") {
  Problem problem(500, 6);
  using Sets = std::vector<std::vector<size_t>>;
  {
    Fixture model(problem);
    CHECK(collinear_sets(*model.likelihood, model.workers).empty());
  }
  for (size_t i = 0; i < 500; ++i) {
    problem.x(i, 2) = problem.x(i, 0);
    problem.x(i, 5) = 4 + 2 * problem.x(i, 1) - problem.x(i, 4);
  }
  Fixture model(problem);
  CHECK(collinear_sets(*model.likelihood, model.workers) == Sets{{1, 3}, {0, 2, 5, 6}});
  CHECK(proportional_sets(model.data, model.workers) == Sets{{1, 3}});
}

TEST_CASE("a positive parameter's map has its inverse and its Jacobian, on both sides of a knee") {
  const Positive map{GENERATE(0.0, 3e-7, 50.0)};
  const double x = std::log(map.knee > 0 ? map.knee : 1) + GENERATE(-200.0, -79.0, -3.0, 0.5, 40.0);
  constexpr double kStep = 1e-4;
  const auto rise = [&](auto f) { return (f(x + kStep) - f(x - kStep)) / (2 * kStep); };
  const Positive::LogJacobian here = map.log_jacobian(x);
  CHECK(map.inverse(map.value(x)) == Approx(x).margin(1e-9));
  CHECK(map.derivative(x) == Approx(rise([&](double at) { return map.value(at); })));
  CHECK(here.value == Approx(std::log(map.derivative(x))));
  CHECK(here.slope == Approx(rise([&](double at) { return map.log_jacobian(at).value; })));
  CHECK(here.bend ==
        Approx(rise([&](double at) { return map.log_jacobian(at).slope; })).margin(1e-8));
}
