#include <limits>
#include <set>

#include "diagnostics/convergence.h"
#include "fixtures.h"
#include "recursive_nuts.h"
#include "sampler/nuts/chain.h"
#include "sampler/nuts/reflection.h"
#include "sampler/starts.h"
#include "support/errors.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

// Independent logs of Gamma(2) variables, stretched by 1 and 20: skewed, and badly scaled.
constexpr std::array<double, 2> kStretch{1, 20};

double log_gamma(const Vector& x, Vector& gradient) {
  double value = 0;
  for (size_t j = 0; j < x.size(); ++j) {
    const double z = x[j] / kStretch[j];
    value += 2 * z - std::exp(z);
    gradient[j] = (2 - std::exp(z)) / kStretch[j];
  }
  return value;
}

// The same, with no density past a constraint.
double constrained(const Vector& x, Vector& gradient) {
  const double value = log_gamma(x, gradient);
  return x[0] < -1 ? std::numeric_limits<double>::quiet_NaN() : value;
}

template <class Asker>
auto answer_once(Asker& asker, const LogDensity& density) {
  Vector gradient(asker.next_point().size());
  const double value = density(asker.next_point(), gradient);
  return asker.tell(value, gradient.data());
}

Chain make_chain(uint32_t id, uint32_t draws) {
  return {{1, plan_warmup(1, std::nullopt), draws, 0.8, 10}, id, dispersed_start(2, 1, id)};
}

// The largest z-score of the mean and of a tail's mass, for each coordinate.
double worst_z(const LogDensity& density) {
  constexpr size_t kDraws = 20000;
  constexpr size_t kTotal = 4 * kDraws;
  Matrix errors(kTotal, 4);
  for (uint32_t id = 0; id < 4; ++id) {
    Chain chain = make_chain(id, kDraws);
    while (!chain.finished()) {
      if (!answer_once(chain, density) || chain.iterations() <= 1000) continue;
      const size_t draw = id * kDraws + chain.iterations() - 1001;
      for (size_t j = 0; j < 2; ++j) {
        const double z = chain.sample().position[j] / kStretch[j];
        errors(draw, j) = z - 0.42278433509846713;                     // digamma(2)
        errors(draw, 2 + j) = (z < -1 ? 1 : 0) - 0.05315299240107115;  // pgamma(exp(-1), 2)
      }
    }
  }
  Workers workers(1);
  const auto convergence = diagnose({errors.column(0), kDraws, 4, 4}, workers);
  double worst = 0;
  for (size_t v = 0; v < 4; ++v) {
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < kTotal; ++i) {
      sum += errors(i, v);
      squares += errors(i, v) * errors(i, v);
    }
    REQUIRE(convergence[v].ess_bulk > 10000);
    worst = std::max(worst, std::abs(sum) / std::sqrt(squares * kTotal / convergence[v].ess_bulk));
  }
  return worst;
}

}  // namespace

TEST_CASE("the iterative trajectory makes the recursive one's transitions") {
  std::set<int> depths;
  size_t divergences = 0;
  for (uint32_t i = 0; i < 3000; ++i) {
    const Random random{1, 0, i};
    const double step = 0.02 * std::pow(150.0, random.uniform(Purpose::kPilot, 0));
    const Integrator integrator{step, {0.7, 150}, 7};
    Sample start{{random.uniform(Purpose::kStart, 0), 10 * random.normal(Purpose::kStart, 1)},
                 Vector(2)};
    start.log_density = constrained(start.position, start.gradient);

    RecursiveNuts recursive(constrained, integrator, random);
    const Sample wanted = recursive.transition(start);
    Trajectory trajectory(start, integrator, random);
    while (!trajectory.finished()) answer_once(trajectory, constrained);

    const TransitionStatistics got = trajectory.statistics();
    CAPTURE(i, step);
    REQUIRE(got.leapfrogs == recursive.statistics.leapfrogs);
    REQUIRE(got.tree_depth == recursive.statistics.tree_depth);
    REQUIRE(got.divergent == recursive.statistics.divergent);
    REQUIRE(got.accept_stat == Approx(recursive.statistics.accept_stat).margin(1e-12));
    REQUIRE(relative_error(trajectory.sample().position, wanted.position) < 1e-10);
    REQUIRE(trajectory.sample().energy == Approx(wanted.energy));
    depths.insert(got.tree_depth);
    if (got.divergent) ++divergences;
  }
  CHECK(depths.size() == 8);
  CHECK(divergences > 100);
}

TEST_CASE("chains sample a skewed, badly scaled density", "[slow]") {
  CHECK(worst_z(log_gamma) < 4);
}

TEST_CASE("that test fails for chains that sample a density 5 % too flat", "[slow]") {
  CHECK(worst_z([](const Vector& x, Vector& gradient) { return 0.95 * log_gamma(x, gradient); }) >
        4);
}

TEST_CASE("warm-up learns the scales, and meets the acceptance target") {
  Chain chain = make_chain(0, 2000);
  double accept = 0;
  double leapfrogs = 0;
  while (!chain.finished()) {
    if (!answer_once(chain, log_gamma) || chain.iterations() <= 1000) continue;
    accept += chain.statistics().accept_stat / 2000;
    leapfrogs += static_cast<double>(chain.statistics().leapfrogs) / 2000;
  }
  CHECK(accept == Approx(0.85).margin(0.1));
  CHECK(leapfrogs < 7);  // about 30 with the unit metric
}

TEST_CASE("a copy of a chain, made at any moment, goes on to the same draws") {
  Chain chain = make_chain(0, 100);
  for (int step = GENERATE(0, 1, 333, 2500); step > 0; --step) answer_once(chain, log_gamma);
  Chain copy = chain;
  while (!chain.finished()) answer_once(chain, log_gamma);
  while (!copy.finished()) answer_once(copy, log_gamma);
  CHECK(copy.sample().position == chain.sample().position);
}

TEST_CASE("a drift stays inside its constraints, keeps its energy and can be reversed") {
  const std::vector<Constraint> constraints{{{1, 0}, 0.3}, {{-0.6, 0.8}, 0.5}, {{0, -1}, 1}};
  const Vector metric{0.5, 3};
  const auto energy = [&](const Vector& p) {
    return metric[0] * p[0] * p[0] + metric[1] * p[1] * p[1];
  };
  int bounced = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const Vector first = Random{seed}.normals(Purpose::kMomentum, 2);
    Vector position{0.1, 0.2};
    Vector momentum = first;
    drift(position, momentum, metric, 1.5, constraints);
    for (const Constraint& constraint : constraints)
      REQUIRE(constraint.slack(position.data()) >= 0);
    REQUIRE(energy(momentum) == Approx(energy(first)));
    if (momentum != first) ++bounced;
    drift(position, momentum, metric, -1.5, constraints);
    REQUIRE(relative_error(position, {0.1, 0.2}) < 1e-10);
    REQUIRE(relative_error(momentum, first) < 1e-10);
  }
  CHECK(bounced > 150);
}

TEST_CASE("a start with no density is an error") {
  Chain chain({}, 0, {-2, 0});
  CHECK_THROWS_AS(answer_once(chain, constrained), ModelError);
}

TEST_CASE("metric windows rise, and leave time for the step size, in warm-up of any length") {
  for (uint32_t length = 0; length < 3000; ++length) {
    const std::vector<uint32_t> bounds = plan_warmup(1, length).window_bounds;
    CAPTURE(length);
    REQUIRE(bounds.empty() == (length < 20));
    for (size_t i = 1; i < bounds.size(); ++i) REQUIRE(bounds[i] >= bounds[i - 1] + 10);
    if (!bounds.empty()) REQUIRE(bounds.back() + 6 <= length);
  }
  CHECK(plan_warmup(0.01, std::nullopt).iterations == 100);
  CHECK(plan_warmup(0.01, 500).window_bounds.empty());
}

TEST_CASE("jumps give two far modes their shares, from wrong shares and shapes", "[slow]") {
  // Normal(0, 1) with 0.8 of the mass, and normal(50, 0.01) with the rest.
  const LogDensity mixture = [](const Vector& x, Vector& gradient) {
    const bool far = x[0] > 25;
    const double sd = far ? 0.01 : 1;
    const double z = (x[0] - (far ? 50 : 0)) / sd;
    gradient[0] = -z / sd;
    return std::log((far ? 0.2 : 0.8) / sd) - z * z / 2;
  };
  const auto far_share = [&](double log_volume) {
    ChainSettings settings{1, plan_warmup(0, 100), 10000};
    settings.modes = std::make_shared<ModeList>(
        ModeList{{{0.3}, {}, {}, 0, 0.4},
                 {{50}, Matrix(Vector{0.015}), Matrix(Vector{1 / 0.015}), log_volume, 0.6}});
    Chain chain(settings, 0, Vector{0.0});
    double far = 0;
    while (!chain.finished()) {
      if (!answer_once(chain, mixture) || chain.iterations() <= 100) continue;
      far += chain.sample().position[0] > 25 ? 1e-4 : 0;
    }
    return far;
  };
  CHECK(far_share(std::log(0.015)) == Approx(0.2).margin(0.02));
  CHECK(far_share(std::log(0.03)) != Approx(0.2).margin(0.02));
}
