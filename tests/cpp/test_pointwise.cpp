// R's tests compare these with R's own functions. Here, each back end meets the others.
#include "fixtures.h"
#include "native/native_pointwise.h"
#include "opencl/opencl_pointwise.h"
#include "placement/resident.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

// Of each variable in turn.
Vector draws_for(const Problem& problem, size_t count) {
  const Matrix points = problem.question(Want::kValue, count).points;
  Vector draws;
  for (size_t j = 0; j < points.rows(); ++j) {
    for (size_t d = 0; d < count; ++d) draws.push_back(points(j, d));
  }
  return draws;
}

Vector answer_of(Pointwise& back_end, const Question& question, const Data& data, size_t draws) {
  Vector result(question.answer_size(data, draws));
  back_end.answer(question, data, result.data());
  return result;
}

Problem levelled_problem(size_t rows, size_t levels, bool ordinal, bool sparse) {
  Problem problem(rows, 3);
  if (levels > 0) problem.with_levels(levels, ordinal);
  if (problem.family.predictors == 1) problem.with_offset();
  if (sparse) problem.make_sparse(0.5);
  return problem;
}

void check_same_answers(Pointwise& tried, Pointwise& trusted, const Data& data, size_t draws) {
  const Vector settings(data.rows, 7);
  const Vector addends = normal_matrix(data.rows, 1, 8).values();
  const std::pair<Quantity, Reduction> jobs[] = {{Quantity::kLink, Reduction::kNone},
                                                 {Quantity::kMean, Reduction::kSummary},
                                                 {Quantity::kMean, Reduction::kPowerSums},
                                                 {Quantity::kOutcome, Reduction::kNone},
                                                 {Quantity::kOutcome, Reduction::kSummary},
                                                 {Quantity::kLogLikelihood, Reduction::kDensity},
                                                 {Quantity::kLogLikelihood, Reduction::kLeaveOut}};
  for (const auto& job : jobs) {
    const Question question{job.first, job.second, {0.1, 0.9}, 5, addends.data(), settings.data()};
    CAPTURE(question.quantity, question.reduction);
    CHECK(relative_error(answer_of(tried, question, data, draws),
                         answer_of(trusted, question, data, draws)) < 1e-9);
  }
}

}  // namespace

TEST_CASE("each instruction set's rows add up to the oracle's likelihood", "[pointwise]") {
  const auto [levels, ordinal, sparse] =
      GENERATE(table<size_t, bool, bool>({{0, false, false}, {4, true, true}, {3, false, false}}));
  const size_t count = GENERATE(size_t{41}, size_t{128});
  const Problem problem = levelled_problem(23, levels, ordinal, sparse);
  const Data data = problem.data();
  const Vector values = draws_for(problem, count);
  const Draws draws{values.data(), count};
  Workers workers(2);
  const auto plainest =
      native::make_pointwise(data, draws, workers, native::baseline_instructions());
  for (const native::InstructionSet& instructions : native::usable_instruction_sets()) {
    CAPTURE(levels, count, instructions.name);
    const auto back_end = native::make_pointwise(data, draws, workers, instructions);
    const Vector cells = answer_of(*back_end, {Quantity::kLogLikelihood}, data, count);
    Vector sums(count);
    for (size_t i = 0; i < cells.size(); ++i) sums[i % count] += cells[i];
    CHECK(relative_error(sums, oracle(data, problem.question(Want::kValue, count)).values) < 1e-12);
    check_same_answers(*back_end, *plainest, data, count);
  }
}

TEST_CASE("a device gives the host's answers, in several blocks", "[pointwise][opencl][kernels]") {
  const auto [levels, ordinal, sparse] =
      GENERATE(table<size_t, bool, bool>({{0, false, false}, {3, true, true}, {3, false, false}}));
  CAPTURE(levels, ordinal);
  const size_t count = 41;
  const Problem problem = levelled_problem(37, levels, ordinal, sparse);
  const Vector values = draws_for(problem, count);
  const Draws draws{values.data(), count};
  opencl::Target target = test_target();
  target.device.max_allocation = size_t{33} * 64 * sizeof(double);
  Workers workers(1);
  check_same_answers(*opencl::make_pointwise(problem.data(), draws, target, workers),
                     *native::make_pointwise(problem.data(), draws, workers), problem.data(),
                     count);
}

TEST_CASE("resident rows take new weights in every slice", "[opencl][kernels]") {
  const auto [sparse, single] = GENERATE(table<bool, bool>({{false, false}, {true, true}}));
  CAPTURE(sparse, single);
  opencl::Target target = test_target(single);
  target.device.max_group = 64;
  target.device.max_allocation = 4096;
  Problem problem(151, 3, true);
  problem.with_offset();
  if (sparse) problem.make_sparse(0.5);
  Workers workers(1);
  Timeline timeline;
  const auto likelihood = opencl::make_likelihood(problem.data(), target, workers, timeline);
  for (size_t row = 0; row < problem.y.size(); ++row) {
    problem.weights[row] = static_cast<double>(row % 3);
    problem.y[row] = 1 - problem.y[row];
  }
  likelihood->reweight(problem.data());
  check_against_oracle(*likelihood, problem, 2, single ? 5e-6 : 1e-12);
}

TEST_CASE("a held-out row may be impossible", "[opencl]") {
  Problem problem(40, 1, true);
  problem.family = {"poisson", "identity"};
  problem.x(39, 0) = -1e3;
  Workers workers(1);
  ResidentRows rows(workers);
  Evaluation question(Want::kGradient, Matrix(Vector{10, 1}));
  CHECK(std::isnan(answer(rows.on(test_target(), problem.data()), question).values[0]));

  problem.weights[39] = 0;
  Timeline timeline;
  const auto rest =
      opencl::make_likelihood(problem.data().slice(0, 39), test_target(), workers, timeline);
  for (const Want want : {Want::kValue, Want::kGradient, Want::kCurvature}) {
    question.want = want;
    const Evaluation got = answer(rows.on(test_target(), problem.data()), question);
    const Evaluation wanted = answer(*rest, question);
    CHECK(relative_error(got.values, wanted.values) < 1e-12);
    CHECK(relative_error(got.gradients.values(), wanted.gradients.values()) < 1e-12);
    CHECK(relative_error(got.curvature.values(), wanted.curvature.values()) < 1e-12);
  }
}

TEST_CASE("resident rows are uploaded once for each device and precision", "[opencl]") {
  Problem problem(40, 1, true);
  Workers workers(1);
  ResidentRows rows(workers);
  const auto value = [&](bool single) {
    Likelihood& likelihood = rows.on(test_target(single), problem.data());
    return answer(likelihood, problem.question(Want::kValue, 1)).values[0];
  };
  const double first = value(false);
  problem.x(0, 0) += 100;  // which only an upload can show
  CHECK(value(false) == first);
  CHECK(std::abs(value(true) - first) > 0.1);
}
