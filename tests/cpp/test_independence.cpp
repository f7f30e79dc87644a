// The independence sampler and its subsampled step, on small and skewed posteriors.
#include <functional>

#include "fixtures.h"
#include "init/newton.h"
#include "model/posterior.h"
#include "native/native_likelihood.h"
#include "native/remainders.h"
#include "placement/local_rows.h"
#include "run/fit.h"
#include "sampler/independence/chains.h"
#include "sampler/independence/pilot.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

class ValueDensity : public Density {
 public:
  ValueDensity(size_t dimension, std::function<double(const Vector&)> value)
      : dimension_(dimension), value_(std::move(value)) {}

  size_t dimension() const override { return dimension_; }

  void evaluate(Evaluation& evaluation) override {
    evaluation.clear_answer();
    for (size_t p = 0; p < evaluation.count(); ++p) {
      evaluation.values[p] = value_(evaluation.points.copy_of_column(p));
    }
  }

 private:
  size_t dimension_;
  std::function<double(const Vector&)> value_;
};

// A deliberately wrong step: it takes the expansion for the likelihood.
class NoRemainders : public RowRemainders {
 public:
  double radius() const override { return 1e9; }
  double rows_to_read(const Vector& /*from*/, const Vector& /*to*/) const override { return 0; }
  double log_correction(const Vector& /*from*/, const Vector& /*to*/, const Random& /*random*/,
                        uint32_t /*step*/) const override {
    return 0;
  }
};

// Three events in twelve rows, with weights and an offset.
Problem few_events(const Family& family) {
  Problem problem(12, 1, true);
  problem.with_offset();
  problem.family = family;
  for (size_t i = 0; i < 12; ++i) {
    problem.y[i] = i % 4 == 1 ? 1 : 0;
    problem.weights[i] /= 3;
    problem.offset[i] /= 3;
  }
  return problem;
}

// A posterior, whitened and expanded about an anchor that is `shift` sds from its mode.
struct Expanded {
  Expanded(Problem rows, double shift, double radius)
      : problem(std::move(rows)),
        data(problem.data()),
        model(normal_model(data, 0, 2)),
        likelihood(native::make_likelihood(data, workers)),
        posterior(*likelihood, model, workers),
        mode(moved(find_mode(posterior, Vector(data.columns())), shift)),
        exact(posterior, mode),
        expansion(*likelihood, mode.point, workers),
        quadratic(expansion, model, workers),
        expanded(quadratic, mode),
        region{mode.point, Matrix(data.columns(), data.columns()), radius} {
    for (size_t j = 0; j < data.columns(); ++j) region.directions(j, j) = 1;
    mode.factor->solve_transposed(region.directions);
    remainders =
        native::make_remainders(data, third_derivative_bound(data.family), region, workers);
  }

  static Mode moved(Mode mode, double shift) {
    Matrix step(Vector(mode.point.size(), shift));
    mode.factor->solve_transposed(step);
    for (size_t j = 0; j < mode.point.size(); ++j) mode.point[j] += step(j, 0);
    return mode;
  }

  Workers workers{2};
  Problem problem;
  Data data;
  Model model;
  std::unique_ptr<Likelihood> likelihood;
  Posterior posterior;
  Mode mode;
  Whitened exact;
  Expansion expansion;
  Posterior quadratic;
  Whitened expanded;
  native::Region region;
  std::unique_ptr<RowRemainders> remainders;
};

double value_at(Density& density, const Vector& point) {
  Evaluation question(Want::kValue, Matrix(point));
  density.evaluate(question);
  return question.values[0];
}

// Of a point in two dimensions: each coordinate, its square, and whether it is in either tail.
constexpr size_t kFeatures = 8;

double feature(const double* point, size_t number) {
  const double z = point[number / 4];
  const double features[] = {z, z * z, z < -2.5 ? 1.0 : 0.0, z > 1.5 ? 1.0 : 0.0};
  return features[number % 4];
}

Vector features_by_quadrature(Density& density) {
  constexpr size_t kSide = 240;  // cells of a tenth, whose edges include the tails' cuts
  Evaluation grid(Want::kValue, 2, kSide * kSide);
  for (size_t p = 0; p < grid.count(); ++p) {
    const size_t line = p / kSide;
    grid.points(0, p) = (static_cast<double>(p % kSide) + 0.5) / 10 - 12;
    grid.points(1, p) = (static_cast<double>(line) + 0.5) / 10 - 12;
  }
  density.evaluate(grid);
  Vector means(kFeatures);
  double total = 0;
  for (size_t p = 0; p < grid.count(); ++p) {
    const double weight = std::isfinite(grid.values[p]) ? std::exp(grid.values[p]) : 0;
    total += weight;
    for (size_t f = 0; f < kFeatures; ++f) means[f] += weight * feature(grid.points.column(p), f);
  }
  for (double& mean : means) mean /= total;
  return means;
}

struct Outcome {
  double worst_z;
  double ordinary_share;
};

const Proposal& wide_proposal() {
  static const Proposal proposal(Vector(2), 0.3);
  return proposal;
}

// Monte Carlo errors come from the spread between 64 chains.
Outcome compare_with_quadrature(Expanded& setting, Density& sampled,
                                const SubsampledStep* subsampled) {
  constexpr size_t kChains = 64;
  constexpr uint32_t kDraws = 2000;
  constexpr uint32_t kWarmup = 30;
  IndependenceChains sampler(sampled, wide_proposal(), {1, 2, kWarmup + kDraws, 4096, subsampled},
                             first_state(sampled, wide_proposal(), Matrix(2, kChains)),
                             setting.workers);
  Matrix means(kChains, kFeatures);
  const auto add = [&](size_t id, uint32_t iteration, const IndependenceChain& chain, double) {
    for (size_t f = 0; iteration >= kWarmup && f < kFeatures; ++f) {
      means(id, f) += feature(chain.position.data(), f) / kDraws;
    }
  };
  while (sampler.advance(add)) {
  }

  const Vector wanted = features_by_quadrature(setting.exact);
  Outcome outcome{0, 0};
  for (size_t f = 0; f < kFeatures; ++f) {
    const Vector values = means.copy_of_column(f);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / kChains;
    const double variance = (dot(values, values) / kChains - mean * mean) / (kChains - 1);
    outcome.worst_z = std::max(outcome.worst_z, std::abs(mean - wanted[f]) / std::sqrt(variance));
  }
  for (const IndependenceChain& chain : sampler.state().chains) {
    outcome.ordinary_share +=
        static_cast<double>(chain.ordinary_steps) / static_cast<double>(chain.steps) / kChains;
  }
  return outcome;
}

Family bounded_family() {
  return GENERATE(Family{"binomial", "logit"}, Family{"binomial", "probit"},
                  Family{"poisson", "log"});
}

}  // namespace

TEST_CASE("the Pareto k of a generalised Pareto sample is its shape") {
  const double shape = GENERATE(-0.4, 0.2, 0.9);
  WeightTail weights;
  for (size_t i = 0; i < 40000; ++i) {
    const double above = (static_cast<double>(i * 7919 % 40000) + 0.5) / 40000;
    weights.add(700 + std::log((std::pow(above, -shape) - 1) / shape));
  }
  CHECK(weights.pareto_k() == Approx(shape).margin(0.03));
  if (shape < 0.5)
    CHECK(weights.log_mean() == Approx(700 - std::log(1 - shape)).margin(0.001).epsilon(0));
  CHECK(has_heavy_tail(weights) == (shape > 0.7));
}

TEST_CASE("a proposal's draws have the density that it states") {
  const size_t dimension = GENERATE(size_t{1}, size_t{5});
  Matrix covariance(dimension, dimension);
  for (size_t j = 0; j < dimension; ++j) {
    for (size_t i = j; i < dimension; ++i) covariance(i, j) = i == j ? 2 : 0.5;
  }
  const auto spread = std::make_shared<Cholesky>(covariance, 0, Workers(1));
  const Proposal proposal(Vector(dimension, 0.3), 0.25, spread);
  // The Gaussian part has a height of 1, so a standard normal's mean weight is known.
  constexpr uint32_t kDraws = 50000;
  Vector point(dimension);
  Vector weights;
  for (uint32_t step = 0; step < kDraws; ++step) {
    const double log_density = proposal.draw({1}, step, point.data());
    if (step < 50) CHECK(proposal.log_density(point) == Approx(log_density));
    weights.push_back(std::exp(-dot(point, point) / 2 - log_density + spread->log_determinant()));
  }
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / kDraws;
  const double error = std::sqrt((dot(weights, weights) / kDraws - mean * mean) / kDraws);
  CHECK(mean == Approx(0.75).margin(4 * error));
}

TEST_CASE("each bound on a third derivative holds, and is not far too large") {
  const Family family = bounded_family();
  const double y = GENERATE(0.0, 1.0);
  Data data;
  data.family = family;
  data.response = &y;
  data.rows = 1;
  Workers workers(1);
  const auto likelihood = native::make_likelihood(data, workers);
  const auto curvature = [&](double eta) {
    return answer(*likelihood, {Want::kCurvature, Matrix(Vector{eta})}).curvature(0, 0);
  };
  const ThirdDerivativeBound bound = third_derivative_bound(family);
  double nearest = 0;
  for (int i = -300; i <= 300; ++i) {
    const double eta = i / 20.0;
    const double third = std::abs(curvature(eta + 1e-4) - curvature(eta - 1e-4)) / 2e-4;
    nearest = std::max(
        {nearest, third / bound(eta, 0), third / bound(eta + 2, 2), third / bound(eta - 2, 2)});
  }
  CHECK(nearest < 1 + 1e-6);
  CHECK(nearest > 0.95);
}

TEST_CASE(
    "a subsampled step's correction is unbiased for the ratio that the expansion leaves out") {
  Problem problem(300, GENERATE(size_t{1}, size_t{6}), true);
  problem.family = bounded_family();
  Expanded setting(problem.with_offset(), 1.5, 12);
  const Matrix points = normal_matrix(setting.data.columns(), 2, 8, 1.5);
  const Vector from = points.copy_of_column(0);
  const Vector to = points.copy_of_column(1);
  const double wanted = value_at(setting.exact, to) - value_at(setting.expanded, to) -
                        value_at(setting.exact, from) + value_at(setting.expanded, from);
  constexpr uint32_t kSteps = 3000;
  Vector ratios;
  for (uint32_t step = 0; step < kSteps; ++step) {
    ratios.push_back(std::exp(setting.remainders->log_correction(from, to, {1}, step)));
  }
  const double mean = std::accumulate(ratios.begin(), ratios.end(), 0.0) / kSteps;
  const double error = std::sqrt((dot(ratios, ratios) / kSteps - mean * mean) / kSteps);
  CHECK(mean == Approx(std::exp(wanted)).margin(4 * error));

  const double rows = setting.remainders->rows_to_read(from, to);
  CHECK(setting.remainders->rows_to_read(to, from) == rows);
  for (const auto& instructions : native::usable_instruction_sets()) {
    const auto other = native::make_remainders(setting.data, third_derivative_bound(problem.family),
                                               setting.region, setting.workers, instructions);
    CHECK(other->rows_to_read(from, to) == Approx(rows).epsilon(1e-10));
  }
}

TEST_CASE("a row that breaks its bound is an error") {
  Expanded setting(few_events({"binomial", "logit"}), 0, 10);
  const auto too_tight = native::make_remainders(
      setting.data, [](double, double) { return 0.005; }, setting.region, setting.workers);
  const SubsampledStep step{setting.expanded, *too_tight, 1e4};
  CHECK_THROWS_WITH(compare_with_quadrature(setting, setting.exact, &step),
                    Catch::Contains("broke the bound"));
}

TEST_CASE("ordinary steps match quadrature, and accepting every proposal does not", "[slow]") {
  Expanded setting(few_events(bounded_family()), 0, 10);
  CHECK(compare_with_quadrature(setting, setting.exact, nullptr).worst_z < 4);
  ValueDensity proposal_itself(2, [](const Vector& z) { return wide_proposal().log_density(z); });
  CHECK(compare_with_quadrature(setting, proposal_itself, nullptr).worst_z > 10);
}

TEST_CASE("subsampled steps match quadrature with the anchor on or off the mode", "[slow]") {
  const Family family = bounded_family();
  const double shift = GENERATE(0.0, 0.7);
  CAPTURE(family.function(), shift);
  Expanded setting(few_events(family), shift, 3);
  const SubsampledStep step{setting.expanded, *setting.remainders,
                            family.name == "poisson" ? 500.0 : 40.0};
  const Outcome outcome = compare_with_quadrature(setting, setting.exact, &step);
  CHECK(outcome.worst_z < 4);
  CHECK(outcome.ordinary_share > 0.005);
  CHECK(outcome.ordinary_share < 0.5);

  const NoRemainders none;
  const SubsampledStep wrong{setting.expanded, none, 40};
  CHECK(compare_with_quadrature(setting, setting.exact, &wrong).worst_z > 6);
}

TEST_CASE("independence draws do not depend on the batches or the threads") {
  Expanded setting(few_events({"binomial", "logit"}), 0, 3);
  const SubsampledStep step{setting.expanded, *setting.remainders, 40};
  const SubsampledStep* subsampled = GENERATE(true, false) ? &step : nullptr;
  const auto draws = [&](size_t points_at_once, size_t threads) {
    Workers workers(threads);
    IndependenceChains sampler(setting.exact, wide_proposal(),
                               {1, 3, 40, points_at_once, subsampled},
                               first_state(setting.exact, wide_proposal(), Matrix(2, 5)), workers);
    Matrix result(40, 5);
    while (sampler.advance([&](size_t id, uint32_t iteration, const IndependenceChain& chain,
                               double) { result(iteration, id) = chain.position[1]; })) {
    }
    return result.values();
  };
  const Vector whole = draws(4096, 1);
  CHECK(draws(1, 1) == whole);
  CHECK(draws(35, 3) == whole);
  CHECK(whole.front() != whole.back());
}

TEST_CASE("a pilot finds one slow tail among many Gaussian directions") {
  // Along the diagonal it is the logarithm of a gamma variable, as a rare level's coefficient is.
  constexpr size_t kDimension = 64;
  const auto far_weight = [](double events, uint32_t seed) {
    const double root = std::sqrt(events);
    const auto along = [](const Vector& z) { return std::accumulate(z.begin(), z.end(), 0.0) / 8; };
    ValueDensity density(kDimension, [&](const Vector& z) {
      const double t = along(z);
      return root * t - events * std::exp(t / root) - (dot(z, z) - t * t) / 2;
    });
    Approximation gaussian{{}, {}, normal_matrix(kDimension, 32, seed), 0.2};
    for (size_t p = 0; p < 32; ++p) {
      const double t = along(gaussian.residuals.copy_of_column(p));
      std::fill_n(gaussian.residuals.column(p), kDimension, (t - root * std::expm1(t / root)) / 8);
    }
    Workers workers(1);
    return run_pilot(density, gaussian, seed, true, workers).far_weight;
  };
  for (uint32_t seed = 1; seed <= 3; ++seed) {
    CHECK(far_weight(2, seed) > 10);
    CHECK(far_weight(2000, seed) < 1.5);
  }
}

// Two groups with 40 and 20 events in 50,000 rows each. Under nearly flat priors, a group's chance
// is Beta(events, rows - events), so its log odds has the moments of a difference of log gammas.
TEST_CASE("subsampled steps that the planner chooses match the exact posterior", "[slow]") {
  constexpr size_t kRows = 50000;
  constexpr size_t kEvents[] = {40, 20};
  Problem problem(2 * kRows, 1);
  for (size_t i = 0; i < 2 * kRows; ++i) {
    problem.x(i, 0) = i < kRows ? 0 : 1;
    problem.y[i] = i % kRows < kEvents[i / kRows] ? 1 : 0;
  }
  Workers workers(1);
  Timeline timeline;
  const Data data = problem.data();
  LocalRows rows(data, workers);
  FitSettings settings;
  settings.iter_sampling = 5000;
  const size_t count = settings.kept_draws() * settings.chains;
  Matrix draws(count, 3);
  Matrix diagnostics(count, kSamplerVariables.size());
  RunState run_state(settings, 2, {draws.column(0), diagnostics.column(0)});
  fit(rows, normal_model(data, 0, 1e4), {Vector{-7, 0}}, settings, run_state,
      {workers, timeline, nullptr});

  const auto report = run_state.chains().sampler->diagnostics(data.rows).independence;
  REQUIRE(report);
  CHECK(report->lp_error > 0.01);
  CHECK(report->rows_per_step < 0.01 * kRows);
  for (size_t group = 0; group < 2; ++group) {
    const auto a = static_cast<double>(kEvents[group]);
    const double b = kRows - a;
    const double mode = std::log(a / b);
    const double mean = mode - 1 / (2 * a) - 1 / (12 * a * a) + 1 / (2 * b);
    const double variance = 1 / a + 1 / (2 * a * a) + 1 / (6 * a * a * a) + 1 / b;
    const auto n = static_cast<double>(count);
    double shift = 0;
    double squares = 0;
    for (size_t d = 0; d < count; ++d) {
      const double error = draws(d, 0) + (group == 1 ? draws(d, 1) : 0) - mean;
      shift += error / n;
      squares += error * error / n;
    }
    const double standard_error = std::sqrt(variance / n);
    CHECK(std::abs(shift) < 4 * standard_error);
    CHECK(squares == Approx(variance).epsilon(4 * std::sqrt(2 / n)));
    CHECK(mode - mean > 8 * standard_error);  // so the expansion by itself would fail
  }
}
