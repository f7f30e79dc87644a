#include <limits>
#include <map>

#include "fixtures.h"
#include "likelihood/sum.h"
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

TEST_CASE("the vector functions are within 4 ulp, over their whole range", "[slow]") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  INFO(set.name);
  std::map<MathFunction, double> worst;
  const auto check = [&](MathFunction function, long double (*exact)(long double),
                         const Vector& xs) {
    for (const double x : xs) {
      worst[function] = std::max(worst[function], ulps(set.compute(function, x), exact(x)));
    }
  };
  for (uint64_t i = 0; i < 20000; ++i) {
    const double u = Random{1}.uniform(Purpose::kPilot, i);
    const double small = std::pow(10.0, -20 * u);
    const double any = std::pow(10.0, 620 * u - 320);
    check(MathFunction::kExp, std::exp, {-745 + 1454 * u, 2 * u - 1, small});
    check(MathFunction::kExpm1, std::expm1, {-745 + 1454 * u, 4 * u - 2, small, -small});
    check(MathFunction::kLog, std::log, {3 * u, any, 1 + small});
    check(MathFunction::kLog1p, std::log1p, {3 * u - 1, any, -small});
    check(MathFunction::kAtan, std::atan, {4 * u, any});
  }
  CHECK(worst[MathFunction::kExp] <= 3);
  CHECK(worst[MathFunction::kLog1p] <= 3);
  CHECK(worst[MathFunction::kExpm1] <= 4);
  CHECK(worst[MathFunction::kLog] <= 4);
  CHECK(worst[MathFunction::kAtan] <= 4);
}

TEST_CASE("the vector functions treat their edges as the C library does") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  INFO(set.name);
  CHECK(set.compute(MathFunction::kExp, 0) == 1);
  CHECK(set.compute(MathFunction::kExp, -800) == 0);
  CHECK(set.compute(MathFunction::kExp, -kInfinity) == 0);
  CHECK(set.compute(MathFunction::kExp, 710) == kInfinity);
  CHECK(set.compute(MathFunction::kExp, kInfinity) == kInfinity);
  CHECK(std::isnan(set.compute(MathFunction::kExp, std::nan(""))));
  CHECK(set.compute(MathFunction::kExpm1, 1000) == kInfinity);
  CHECK(set.compute(MathFunction::kExpm1, -kInfinity) == -1);
  CHECK(set.compute(MathFunction::kLog, 0) == -kInfinity);
  CHECK(std::isnan(set.compute(MathFunction::kLog, -1)));
  CHECK(set.compute(MathFunction::kAtan, kInfinity) == std::atan(kInfinity));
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

TEST_CASE("the native likelihood is right for levels, offsets and sparse rows") {
  const auto set = GENERATE(from_range(native::usable_instruction_sets()));
  const auto [rows, predictors, levels, ordinal] =
      GENERATE(table<size_t, size_t, size_t, bool>({{2500, 9, 0, false},
                                                    {130, 3, 6, true},
                                                    {70, 0, 3, true},
                                                    {1100, 5, 4, false},
                                                    {3, 1, 100, false}}));
  const bool sparse = GENERATE(false, true);
  CAPTURE(set.name, rows, predictors, levels, ordinal, sparse);
  Problem problem(rows, predictors, sparse);
  if (levels > 0) problem.with_levels(levels, ordinal);
  if (problem.family.predictors == 1) problem.with_offset();
  if (sparse) problem.make_sparse(0.5);
  Workers workers(2);
  check_against_oracle(*native::make_likelihood(problem.data(), workers, set), problem,
                       sparse ? 7 : 5, 1e-12);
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

TEST_CASE("slices add up to the whole, however the rows are split") {
  const auto seed = GENERATE(range(uint32_t{0}, uint32_t{5}));
  const Problem problem(500, 4, true);
  Workers workers(2);
  std::vector<std::unique_ptr<Likelihood>> slices;
  slices.push_back(native::make_likelihood(problem.data().slice(0, 0), workers));
  for (size_t row = 0; row < 500;) {
    const auto count = 1 + static_cast<size_t>(200 * Random{seed}.uniform(Purpose::kPilot, row));
    slices.push_back(native::make_likelihood(problem.data().slice(row, count), workers));
    row += count;
  }
  LikelihoodSum sum(std::move(slices));
  check_against_oracle(sum, problem, 3, 1e-12);
}
