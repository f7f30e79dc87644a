#include "fixtures.h"
#include "likelihood/collapse.h"
#include "likelihood/column_summary.h"
#include "likelihood/row_hash.h"
#include "likelihood/sufficient.h"
#include "native/cross_products.h"

using namespace bayesgpu;
using namespace bayesgpu::testing;

TEST_CASE("collapsed rows have the likelihood of the rows that they stand for") {
  const size_t rows = GENERATE(size_t{400}, size_t{6000});
  const bool pooled = GENERATE(false, true);
  const bool sparse = GENERATE(false, true);
  CAPTURE(rows, pooled, sparse);
  Problem problem(rows, 2, true);
  problem.with_offset();
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < 2; ++j) problem.x(i, j) = std::round(std::tanh(problem.x(i, j)));
    problem.offset[i] = problem.offset[i] > 0 ? 1 : 0;
  }
  if (sparse) problem.make_sparse(-2);
  const Workers workers(1);
  const Collapsed collapsed = collapse_rows(problem.data(), pooled, workers).value();
  CHECK(collapsed.rows.size() == (pooled ? 18U : 54U));

  Problem fewer = problem;
  for (size_t kind = 0; kind < collapsed.rows.size(); ++kind) {
    fewer.weights[collapsed.rows[kind]] = collapsed.weights[kind];
    fewer.y[collapsed.rows[kind]] = collapsed.response[kind];
  }
  Data view = fewer.data();
  view.row_map = collapsed.rows.data();
  view.rows = collapsed.rows.size();
  const Evaluation question = problem.question(Want::kGradient, 3);
  CHECK(relative_error(oracle(view, question).values, oracle(problem.data(), question).values) <
        1e-12);
}

TEST_CASE("rows collapse when each has a twin, and not when few do") {
  const size_t rows = GENERATE(size_t{300}, size_t{20000});
  Problem problem(rows, 1);
  const Workers workers(1);
  for (size_t i = 0; i < rows / 3; ++i) problem.x(rows - 1 - i, 0) = problem.x(i, 0);
  CHECK_FALSE(collapse_rows(problem.data(), true, workers));
  for (size_t i = 0; i < rows / 2; ++i) problem.x(rows - 1 - i, 0) = problem.x(i, 0);
  CHECK(collapse_rows(problem.data(), true, workers).value().rows.size() == rows / 2);
}

TEST_CASE("the triangle keeps the squared residuals, though the fit is all but exact") {
  const auto [rows, predictors] = GENERATE(table<size_t, size_t>({{9, 2}, {5000, 4}, {400, 140}}));
  const double noise = GENERATE(1.0, 1e-9);
  CAPTURE(rows, predictors, noise);
  Problem problem(rows, predictors, true);
  problem.with_offset();
  const Vector truth = normal_matrix(predictors + 1, 1, 7).values();
  const Data data = problem.data();
  double wanted = 0;
  for (size_t i = 0; i < rows; ++i) {
    problem.x(i, 1) = problem.x(i, 0);
    const double residual = noise * Random{8}.normal(Purpose::kPilot, i);
    problem.y[i] = problem.offset[i] + residual;
    data.for_each_entry(i, [&](size_t j, double x) { problem.y[i] += x * truth[j]; });
    wanted += problem.weights[i] * residual * residual;
  }
  Workers one(1);
  Workers three(3);
  const Matrix triangle = triangular_rows(data, one);
  CHECK(triangular_rows(data, three).values() == triangle.values());
  double got = 0;
  for (size_t i = 0; i < triangle.rows(); ++i) {
    double residual = triangle(i, predictors + 1);
    for (size_t j = 0; j <= predictors; ++j) residual -= triangle(i, j) * truth[j];
    got += residual * residual;
  }
  // Sums of squares would have no digit left at the smaller noise.
  CHECK(got == Approx(wanted).epsilon(1e-13 / noise));
}

TEST_CASE("sparse columns have the means and sds of dense ones") {
  Problem problem(500, 5, GENERATE(false, true));
  for (size_t i = 0; i < 500; ++i) problem.x(i, 3) += 3e9;
  problem.make_sparse(0.8);
  Data sparse = problem.data().slice(2, 498);
  Data dense = sparse;
  dense.sparse.reset();
  Workers workers(1);
  const auto got = summarise_columns(sparse, workers);
  const auto wanted = summarise_columns(dense, workers);
  for (size_t j = 0; j < 5; ++j) {
    CHECK(got[j].mean == Approx(wanted[j].mean).epsilon(1e-13));
    CHECK(got[j].sd == Approx(wanted[j].sd).epsilon(1e-12));
    CHECK(got[j].has_gaps == (j != 3));
  }
}

TEST_CASE("cross-products are those of a plain loop, over many slices") {
  Problem problem(9000, 7, true);
  if (GENERATE(false, true)) problem.make_sparse(0.5);
  const Data data = problem.data();
  Matrix wanted(8, 8);
  for (size_t row = 0; row < data.rows; ++row) {
    data.for_each_entry(row, [&](size_t j, double a) {
      data.for_each_entry(row, [&](size_t i, double b) {
        if (i >= j) wanted(i, j) += data.weight(row) * a * b;
      });
    });
  }
  Workers workers(2);
  CHECK(relative_error(native::cross_products(data, workers).values(), wanted.values()) < 1e-12);
}

TEST_CASE("the rows' hashes add up, are alike when sparse, and see one changed bit") {
  Problem problem(5000, 3, true);
  problem.make_sparse(0);
  Workers workers(2);
  const auto sparse = hash_rows(problem.data(), workers);
  problem.starts.clear();
  const Data data = problem.data();
  CHECK(hash_rows(data, workers) == sparse);
  CHECK(hash_rows(data.slice(0, 77), workers)[0] + hash_rows(data.slice(77, 5000), workers)[0] ==
        sparse[0]);
  problem.x(0, 2) = std::nextafter(problem.x(0, 2), 9.0);
  CHECK(hash_rows(problem.data(), workers) != sparse);
}
