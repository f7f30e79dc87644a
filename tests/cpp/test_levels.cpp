// What the block sampler asks of a back end: each level's statistics, and each column's value.
#include "grouped.h"
#include "native/level_statistics.h"
#include "native/native_likelihood.h"
#include "placement/local_rows.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

namespace {

struct Summed {
  Grouped grouped;
  Workers workers;
  LocalRows rows;
  native::LevelStatistics statistics;

  Summed(size_t count, size_t threads, size_t auxiliaries = 1)
      : grouped(linear(count, auxiliaries)),
        workers(threads),
        rows(grouped.data(), workers),
        statistics(rows, factors(), workers) {
    statistics.anchor_at(points(1, 9).values());
  }

  static Grouped linear(size_t count, size_t auxiliaries) {
    Grouped result(count, 20, 70, true);
    result.problem.with_offset().family = {"gaussian", "identity", 1, auxiliaries};
    return result;
  }

  std::vector<native::FactorColumns> factors() const {
    std::vector<native::FactorColumns> result;
    for (const Pool& pool : grouped.pools) result.push_back({pool.first, pool.levels, pool.width});
    return result;
  }

  Matrix points(size_t count, uint32_t seed) const {
    const Shape shape = rows.extent().shape;
    Matrix result = normal_matrix(shape.size(), count, seed, 0.3);
    for (size_t p = 0; p < count && shape.auxiliaries > 0; ++p) result(shape.columns, p) += 2;
    return result;
  }

  Evaluation from_rows(const Evaluation& question) {
    return answer(*native::make_likelihood(grouped.data(), workers), question);
  }
};

// From each row's value, in plain arithmetic.
Matrix summed_by_column(const Grouped& grouped, const Matrix& points) {
  const Data data = grouped.data();
  Matrix sums(points.rows(), points.columns());
  for (size_t p = 0; p < points.columns(); ++p) {
    for (size_t row = 0; row < data.rows; ++row) {
      Vector eta;
      for (size_t a = 0; a < data.family.predictors; ++a)
        eta.push_back(grouped.linear_predictor(data, row, points.column(p) + a * data.columns()));
      const double value =
          eta.size() == 1 ? binomial_row(data.response[row], eta[0]).value
                          : categorical_row(static_cast<size_t>(data.response[row]), eta).value;
      data.for_each_entry(row, [&](size_t column, double /*x*/) {
        if (column >= Grouped::kFixed) sums(column, p) += data.weight(row) * value;
      });
    }
  }
  return sums;
}

void check_column_values(Likelihood& likelihood, const Grouped& grouped, double tolerance) {
  Evaluation question(Want::kGradient, normal_matrix(likelihood.shape().size(), 5, 4, 0.5));
  const Evaluation plain = answer(likelihood, question);
  question.by_column = true;
  Evaluation got = answer(likelihood, question);
  for (size_t p = 0; p < got.count(); ++p)
    std::fill_n(got.column_values.column(p), Grouped::kFixed, 0.0);
  CHECK(relative_error(got.column_values.values(),
                       summed_by_column(grouped, question.points).values()) < tolerance);
  CHECK(relative_error(got.values, plain.values) < tolerance);
  CHECK(relative_error(got.gradients.values(), plain.gradients.values()) < tolerance);
}

}  // namespace

TEST_CASE("the levels' statistics give the rows' log likelihood, gradient and curvature") {
  Summed summed(GENERATE(50U, 9000U), 2, GENERATE(0U, 1U));
  for (const Want want : {Want::kValue, Want::kGradient, Want::kDiagonal}) {
    const Evaluation question(want, summed.points(6, 4));
    const Evaluation got = answer(summed.statistics, question);
    const Evaluation wanted = summed.from_rows(question);
    CHECK(relative_error(got.values, wanted.values) < 1e-12);
    CHECK(relative_error(got.gradients.values(), wanted.gradients.values()) < 1e-12);
    CHECK(got.curvature.values() == wanted.curvature.values());
  }
}

TEST_CASE("their answer depends on neither the threads nor the points that came before") {
  Summed used(9000, 3);
  Evaluation question(Want::kGradient, used.points(4, 4));
  answer(used.statistics, question);
  for (const size_t place :
       {size_t{1}, used.grouped.pools[1].first + 5, question.points.rows() - 2}) {
    question.points(place, 2) += 0.5;
    const Evaluation got = answer(used.statistics, question);
    Summed fresh(9000, 1);
    const Evaluation wanted = answer(fresh.statistics, question);
    CHECK(got.values == wanted.values);
    CHECK(got.gradients.values() == wanted.gradients.values());
  }
}

TEST_CASE("they stay accurate where large effects cancel") {
  Summed summed(9000, 2);
  Evaluation question(Want::kGradient, summed.points(2, 4));
  const Pool& crossed = summed.grouped.pools[2];
  question.points(0, 1) += 1e7;
  for (size_t j = 0; j < crossed.levels; ++j) question.points(crossed.first + j, 1) -= 1e7;
  const Evaluation got = answer(summed.statistics, question);
  const Evaluation wanted = summed.from_rows(question);
  CHECK(got.values[1] == Approx(wanted.values[1]).epsilon(0).margin(1e-6));
  CHECK(relative_error(got.gradients.values(), wanted.gradients.values()) < 1e-12);
}

TEST_CASE("the native back end sums its rows' values by column") {
  Grouped grouped(GENERATE(70U, 20000U), 20, 7, GENERATE(false, true));
  if (GENERATE(false, true)) grouped.problem.with_levels(3, false);
  Workers workers(GENERATE(1U, 40U));
  for (const auto& instructions : native::usable_instruction_sets()) {
    check_column_values(*native::make_likelihood(grouped.data(), workers, instructions), grouped,
                        1e-12);
  }
}

TEST_CASE("the kernels sum their rows' values by column", "[opencl][kernels]") {
  const auto [rows, categories, single] =
      GENERATE(table<size_t, bool, bool>({{1300, false, true}, {70, true, false}}));
  Grouped grouped(rows, 2, 1, true);
  if (categories) grouped.problem.with_levels(3, false);
  opencl::Target target = test_target(single);
  target.device.max_group = 64;
  Workers workers(2);
  Timeline timeline;
  check_column_values(*opencl::make_likelihood(grouped.data(), target, workers, timeline), grouped,
                      single ? 5e-6 : 1e-12);
}
