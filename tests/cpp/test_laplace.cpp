#include "grouped.h"
#include "init/laplace_search.h"
#include "model/cholesky.h"
#include "native/native_likelihood.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

// A ring's intrinsic autoregression.
Structure ring_of(uint32_t count) {
  Structure ring{{}, {{}}};
  for (uint32_t j = 0; j < count; ++j) {
    ring.precision.add(j, j, 2);
    ring.precision.add(j, (j + 1) % count, -1);
    ring.zero_sums[0].push_back(j);
  }
  return ring;
}

// A linear model whose last two factors' levels are neighbours.
struct Tied {
  Workers workers{2};
  Grouped rows{400, 3, 40, true};
  Data data;
  Model model;
  std::unique_ptr<Likelihood> likelihood;

  Tied() {
    rows.problem.family = {"gaussian", "identity", 1, 1};
    data = rows.data();
    likelihood = native::make_likelihood(data, workers);
    model = normal_model(data, 0, 3);
    std::fill_n(model.priors.begin() + Grouped::kFixed, rows.effects(), Prior{});
    Hierarchy& hierarchy = model.hierarchy;
    hierarchy.pools = rows.pools;
    hierarchy.effects = rows.effects();
    for (Pool& pool : hierarchy.pools) {
      pool.first_hyper = model.dimension();
      hierarchy.hypers += pool.terms[0].hypers();
    }
    Structure kin{ring_of(6).precision};
    kin.precision.add(0, 0, 1);
    hierarchy.pools[1].structure = std::make_shared<Structure>(kin);
    hierarchy.pools[2].structure = std::make_shared<Structure>(ring_of(40));
    hierarchy.dispersion = model.shape.coefficients();
    hierarchy.power = -2;
  }
};

}  // namespace

TEST_CASE("A sparse factor solves as a dense one does") {
  const uint32_t side = GENERATE(4U, 60U);
  SymmetricEntries entries = ring_of(side).precision;
  for (uint32_t j = 1; j < side; j += 3) entries.add(j, j, 0.5 * j);
  entries.add(side / 2, 0, 0.1);
  const SparseOrder order(side, entries, 1e9);
  Vector values(order.slots());
  Matrix whole(side, side);
  for (size_t e = 0; e < entries.count(); ++e) {
    values[order.slot(entries.rows[e], entries.columns[e])] += entries.values[e];
    const auto [column, row] = std::minmax(entries.rows[e], entries.columns[e]);
    whole(row, column) += entries.values[e];
  }
  SparseFactor factor(order);
  REQUIRE(factor.factor(values));
  const Cholesky dense(whole, 0, Workers(1));
  CHECK(factor.log_determinant() == Approx(dense.log_determinant()));
  const Vector diagonal = factor.inverse_diagonal();
  for (size_t j = 0; j < side; ++j) {
    Matrix unit(side, 1);
    unit(j, 0) = 1;
    const Vector half = factor.solve(unit.values());
    const Vector column = factor.solve_transposed(half);
    dense.solve(unit);
    dense.solve_transposed(unit);
    CHECK(diagonal[j] == Approx(unit(j, 0)));
    CHECK(column[0] == Approx(unit(0, 0)).margin(1e-12));
    CHECK(factor.multiply_transposed(column)[1] == Approx(half[1]).margin(1e-12));
  }
  values[order.slot(1, 1)] = -1;
  CHECK_FALSE(factor.factor(values));
}

TEST_CASE("An area of a ring of n has the variance (n^2 - 1) / 12 n") {
  for (const double variance : marginal_variances(ring_of(50), 50))
    CHECK(variance == Approx(2499.0 / 600));
}

TEST_CASE("Laplace's approximation to a linear model is exact at any scales") {
  Tied tied;
  Posterior posterior(*tied.likelihood, tied.model, tied.workers);
  const size_t dimension = posterior.dimension();
  Vector reference = Random{1, 0, 0}.normals(Purpose::kPilot, dimension);
  for (double& value : reference) value /= 100;
  const Probes probes = plan_probes(tied.model, tied.data).value();
  const Quadratic quadratic = measure_quadratic(posterior, probes, Matrix(reference), 1);
  const Laplace laplace(posterior, quadratic);
  Conditional conditional(laplace);
  Vector weights;
  for (uint32_t trial = 0; trial < 5; ++trial) {
    RandomStream stream({2, trial, 0});
    Vector scales(laplace.scale_count());
    for (double& scale : scales) scale = stream.normal() / 2;
    const double marginal = conditional.move_to(scales);
    const Vector normals = laplace.normals(stream);
    Evaluation at(Want::kGradient, Matrix(conditional.to_point(normals)));
    posterior.evaluate(at);
    weights.push_back(at.values[0] + conditional.log_jacobian() - marginal +
                      dot(normals, normals) / 2);
    CHECK(weights.back() == Approx(weights[0]).epsilon(0).margin(1e-4));
    const Vector slopes = conditional.pull_back(at.gradients.column(0));
    const Vector back = conditional.to_normals(at.points.values());
    for (size_t j = 0; j < normals.size(); ++j) {
      CHECK(slopes[j] == Approx(-normals[j]).margin(1e-4));
      CHECK(back[j] == Approx(normals[j]).margin(1e-7));
    }
  }
}

TEST_CASE("BYM2's prior has the slopes of its values, and its variables map back") {
  Hierarchy hierarchy;
  for (size_t p = 0; p < 2; ++p)
    hierarchy.pools.push_back({5 * p, 5, 1, 10 + p, {{1, {Prior{}}}}, {2}, {}, {}});
  hierarchy.pools[1].structure = std::make_shared<Structure>(ring_of(5));
  hierarchy.bym2.push_back(
      {0, 1, {Distribution::kStudent, 0, 1, 3}, {Distribution::kBeta, 0, 3, 2, true}});
  const Vector point = Random{3, 0, 0}.normals(Purpose::kPilot, 12);
  Vector slopes(12);
  Vector unused(12);
  hierarchy.log_prior(point.data(), slopes.data());
  Vector back = point;
  hierarchy.to_user(back.data());
  CHECK(back[0] == Approx(point[0] + point[5]));
  hierarchy.from_user(back.data());
  for (size_t j = 0; j < point.size(); ++j) {
    const auto at = [&](double step) {
      Vector moved = point;
      moved[j] += step;
      return hierarchy.log_prior(moved.data(), unused.data());
    };
    CHECK((at(1e-5) - at(-1e-5)) / 2e-5 == Approx(slopes[j]).margin(1e-5));
    CHECK(back[j] == Approx(point[j]));
  }
}
