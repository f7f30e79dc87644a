#include <limits>

#include "fixtures.h"
#include "likelihood/shards.h"
#include "native/native_likelihood.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;
using native::MathFunction;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double ulps(double got, long double wanted) {
  const double size = std::abs(static_cast<double>(wanted));
  return static_cast<double>(std::abs(got - wanted) / (std::nextafter(size, kInfinity) - size));
}

}  // namespace

TEST_CASE("vector exp and log1p are within 3 ulp, over their whole range") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  INFO(set.name);
  double worst_exp = 0;
  double worst_log1p = 0;
  for (uint64_t i = 0; i < 50000; ++i) {
    const double u = Random{1}.uniform(Purpose::kPilot, i);
    for (const double x : {-745 + 1454 * u, 2 * u - 1, std::pow(10.0, -20 * u)}) {
      const long double wanted = std::exp(static_cast<long double>(x));
      worst_exp = std::max(worst_exp, ulps(set.compute(MathFunction::kExp, x), wanted));
    }
    for (const double x : {3 * u - 1, std::pow(10.0, 600 * u - 300), -std::pow(10.0, -20 * u)}) {
      const long double wanted = std::log1p(static_cast<long double>(x));
      worst_log1p = std::max(worst_log1p, ulps(set.compute(MathFunction::kLog1p, x), wanted));
    }
  }
  CHECK(worst_exp <= 3);
  CHECK(worst_log1p <= 3);
}

TEST_CASE("vector exp and log1p treat their edges as the C library does") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  INFO(set.name);
  CHECK(set.compute(MathFunction::kExp, 0) == 1);
  CHECK(set.compute(MathFunction::kExp, -800) == 0);
  CHECK(set.compute(MathFunction::kExp, -kInfinity) == 0);
  CHECK(set.compute(MathFunction::kExp, 710) == kInfinity);
  CHECK(set.compute(MathFunction::kExp, kInfinity) == kInfinity);
  CHECK(std::isnan(set.compute(MathFunction::kExp, std::nan(""))));
  CHECK(set.compute(MathFunction::kLog1p, 0) == 0);
  CHECK(set.compute(MathFunction::kLog1p, -1) == -kInfinity);
  CHECK(set.compute(MathFunction::kLog1p, kInfinity) == kInfinity);
  CHECK(std::isnan(set.compute(MathFunction::kLog1p, -2)));
  CHECK(std::isnan(set.compute(MathFunction::kLog1p, std::nan(""))));
}

TEST_CASE("the native likelihood is right for every shape and instruction set") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  const auto [rows, predictors, points] = GENERATE(table<size_t, size_t, size_t>(
      {{1, 0, 1}, {63, 1, 2}, {64, 2, 3}, {65, 5, 5}, {7001, 20, 4}, {600, 300, 7}, {200, 3, 70}}));
  const bool weighted = GENERATE(false, true);
  CAPTURE(set.name, rows, predictors, points, weighted);
  const Problem problem(rows, predictors, weighted);
  Workers workers(2);
  check_against_oracle(*native::make_likelihood(problem.data(), workers, set), problem, points,
                       1e-12);
}

TEST_CASE("many rows at even odds do not overflow the shared logarithm") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  const Problem problem(100000, 0);
  Workers workers(1);
  const auto likelihood = native::make_likelihood(problem.data(), workers, set);
  CHECK(answer(*likelihood, {Want::kValue, 1, 1}).values[0] ==
        Approx(-100000 * std::log(2.0)).epsilon(1e-14));
}

TEST_CASE("native answers do not depend on the threads, the other points or earlier calls") {
  const Problem problem(30000, 9);
  Workers one(1);
  Workers five(5);
  const auto serial = native::make_likelihood(problem.data(), one);
  const auto parallel = native::make_likelihood(problem.data(), five);
  const Evaluation wanted = answer(*serial, problem.question(Want::kGradient, 4));
  for (size_t count = 1; count <= 4; ++count) {
    const Evaluation got = answer(*parallel, problem.question(Want::kGradient, count));
    CHECK(std::equal(got.values.begin(), got.values.end(), wanted.values.begin()));
    const Vector& gradients = got.gradients.values();
    CHECK(std::equal(gradients.begin(), gradients.end(), wanted.gradients.column(0)));
  }
  const Evaluation question = problem.question(Want::kCurvature, 1);
  CHECK(answer(*serial, question).curvature.values() ==
        answer(*parallel, question).curvature.values());
}

TEST_CASE("a point that is not finite spoils only its own answer") {
  const Problem problem(100, 2);
  Workers workers(1);
  Evaluation question = problem.question(Want::kGradient, 2);
  question.points(1, 0) = GENERATE(std::nan(""), kInfinity);
  const Evaluation got = answer(*native::make_likelihood(problem.data(), workers), question);
  CHECK_FALSE(std::isfinite(got.values[0]));
  CHECK(got.values[1] == Approx(oracle(problem.data(), question).values[1]));
}

TEST_CASE("shards add up to the whole, however the rows are split") {
  const auto seed = GENERATE(range(uint32_t{0}, uint32_t{5}));
  const Problem problem(500, 4, true);
  Workers workers(2);
  std::vector<std::unique_ptr<Likelihood>> shards;
  shards.push_back(native::make_likelihood(problem.data().slice(0, 0), workers));
  for (size_t row = 0; row < 500;) {
    const auto count = 1 + static_cast<size_t>(200 * Random{seed}.uniform(Purpose::kPilot, row));
    shards.push_back(native::make_likelihood(problem.data().slice(row, count), workers));
    row += count;
  }
  ShardSum sum(std::move(shards));
  check_against_oracle(sum, problem, 3, 1e-12);
}
