#include "model/dense_curvature.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/cholesky.h"

namespace bayesgpu {
namespace {

// A prior's precision is added to the curvature's diagonal if it is this many times the rounding
// error there. A smaller one would be lost, though it is all that holds a duplicated column.
constexpr double kClearOfRounding = 1000;

// How far auxiliary parameter j is from leaving its range, or for a threshold at most 1.
double room(const CurvatureInputs& inputs, size_t j) {
  const Vector& x = inputs.natural;
  const Model& model = inputs.posterior.model();
  if (!model.ordinal) return x[j];
  return std::min({1.0, j > model.shape.coefficients() ? x[j] - x[j - 1] : 1,
                   j + 1 < x.size() ? x[j + 1] - x[j] : 1});
}

// Families give no second derivatives in their auxiliary parameters: differences are good enough.
void add_auxiliary_rows(Matrix& curvature, const CurvatureInputs& inputs, bool only_diagonal) {
  Likelihood& likelihood = inputs.posterior.likelihood();
  const double share = std::cbrt(likelihood.resolution());
  std::vector<size_t> indices;
  Vector steps;
  for (size_t j = likelihood.shape().coefficients(); j < inputs.moving; ++j) {
    indices.push_back(j);
    steps.push_back(share * room(inputs, j));
  }
  const Matrix columns = gradient_differences(likelihood, inputs.natural, indices, steps);
  for (size_t c = 0; c < indices.size(); ++c) {
    const size_t i = indices[c];
    for (size_t j = 0; !only_diagonal && j < i; ++j) curvature(i, j) = columns(j, c);
    const double own = columns(i, c);
    curvature(i, i) = !only_diagonal ? own : std::isfinite(own) ? std::abs(own) : 0;
  }
}

void transpose_lower(Matrix& matrix, bool keep_lower) {
  for (size_t j = 0; j < matrix.columns(); ++j) {
    for (size_t i = j + 1; i < matrix.rows(); ++i) {
      const double upper = std::exchange(matrix(j, i), matrix(i, j));
      if (!keep_lower) matrix(i, j) = upper;
    }
  }
}

// J' H J, for the Jacobian J of the map to the natural parameters.
void pull_back_both_sides(Matrix& curvature, const CurvatureInputs& inputs) {
  const Parameters& parameters = inputs.posterior.parameters();
  if (parameters.logarithms().empty()) return;
  for (const bool first_side : {true, false}) {
    transpose_lower(curvature, first_side);
    for (size_t j = 0; j < curvature.columns(); ++j) {
      parameters.pull_back(inputs.point.data(), curvature.column(j));
    }
  }
}

std::shared_ptr<Cholesky> factor_with_own_priors(const CurvatureInputs& inputs, RowCurvature kind) {
  Matrix curvature = inputs.likelihood_curvature(Want::kCurvature, kind);
  add_auxiliary_rows(curvature, inputs, kind == RowCurvature::kAbsolute);
  pull_back_both_sides(curvature, inputs);

  const Vector& roots = inputs.own_roots;
  const Workers& workers = inputs.posterior.workers();
  const double resolution = inputs.posterior.likelihood().resolution();
  std::vector<size_t> faint;
  for (size_t j = 0; j < roots.size(); ++j) {
    if (roots[j] * roots[j] > kClearOfRounding * resolution * curvature(j, j)) {
      curvature(j, j) += roots[j] * roots[j];
    } else if (roots[j] > 0) {
      faint.push_back(j);
    }
  }
  auto factor = std::make_shared<Cholesky>(std::move(curvature), resolution, workers);
  // Beside a pivot that is clear of rounding, a faint prior changes nothing.
  const auto is_weak = [&](size_t j) {
    return factor->lower()(j, j) < kClearOfRounding * roots[j] || !factor->dependent().empty();
  };
  if (std::any_of(faint.begin(), faint.end(), is_weak)) {
    for (const size_t j : faint) {
      Vector row(roots.size());
      row[j] = roots[j];
      factor->add_outer_product(std::move(row));
      workers.check_interrupt();
    }
  }
  return factor;
}

}  // namespace

SharedFactor dense_factor(const CurvatureInputs& inputs) {
  auto factor = factor_with_own_priors(inputs, RowCurvature::kExact);
  if (factor->was_indefinite()) {
    factor.reset();
    factor = factor_with_own_priors(inputs, RowCurvature::kAbsolute);
  }
  // For predictors far from zero these terms dwarf the rest, and would wipe it out if added in.
  for (const Parameters::Anchor& anchor : inputs.posterior.parameters().anchors()) {
    factor->add_outer_product(inputs.anchor_row(anchor));
  }
  return factor;
}

}  // namespace bayesgpu
