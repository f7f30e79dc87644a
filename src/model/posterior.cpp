#include "model/posterior.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace bayesgpu {
namespace {

// A prior's precision is added to the curvature's diagonal if it is this many times the rounding
// error there. A smaller one would be lost, though it is all that holds a duplicated column.
constexpr double kClearOfRounding = 1000;

double dot(const Vector& form, const double* point) {
  return std::inner_product(form.begin(), form.end(), point, 0.0);
}

}  // namespace

Posterior::Posterior(Likelihood& likelihood, const Data& data, Prior prior, const Workers& workers)
    : likelihood_(likelihood),
      prior_(std::move(prior)),
      workers_(workers),
      scale_{1},
      intercept_form_{1},
      prior_form_{1} {
  for (const Predictor& x : data.predictors) {
    prior_form_.push_back((prior_.intercept_at.at(scale_.size() - 1) - x.centre) / x.scale);
    scale_.push_back(x.scale);
    intercept_form_.push_back(-x.centre / x.scale);
  }
}

void Posterior::evaluate(Evaluation& evaluation) {
  likelihood_.evaluate(evaluation);
  const bool with_gradient = evaluation.want == Want::kGradient;
  for (size_t p = 0; p < evaluation.count(); ++p) {
    const double* point = evaluation.points.column(p);
    const double z0 = (dot(prior_form_, point) - prior_.location[0]) / prior_.scale[0];
    double squares = z0 * z0;
    if (with_gradient) evaluation.gradients(0, p) -= z0 / prior_.scale[0];
    for (size_t j = 1; j < dimension(); ++j) {
      const double z = (point[j] / scale_[j] - prior_.location[j]) / prior_.scale[j];
      squares += z * z;
      if (!with_gradient) continue;
      evaluation.gradients(j, p) -=
          z / (prior_.scale[j] * scale_[j]) + z0 / prior_.scale[0] * prior_form_[j];
    }
    evaluation.values[p] -= squares / 2;
  }
}

Cholesky Posterior::curvature(const Vector& point) {
  Evaluation evaluation(Want::kCurvature, Matrix(point));
  likelihood_.evaluate(evaluation);

  const double resolution = likelihood_.resolution();
  const auto root_precision = [&](size_t j) { return 1 / (prior_.scale[j] * scale_[j]); };
  std::vector<size_t> faint;
  for (size_t j = 1; j < dimension(); ++j) {
    const double precision = root_precision(j) * root_precision(j);
    if (precision > kClearOfRounding * resolution * evaluation.curvature(j, j)) {
      evaluation.curvature(j, j) += precision;
    } else {
      faint.push_back(j);
    }
  }
  Cholesky factor(std::move(evaluation.curvature), resolution, workers_);
  // Beside a pivot that is clear of rounding, a faint prior changes nothing.
  const auto is_weak = [&](size_t j) {
    return factor.lower()(j, j) < kClearOfRounding * root_precision(j) ||
           !factor.dependent().empty();
  };
  if (std::any_of(faint.begin(), faint.end(), is_weak)) {
    for (const size_t j : faint) {
      Vector row(dimension());
      row[j] = root_precision(j);
      factor.add_outer_product(std::move(row));
      workers_.check_interrupt();
    }
  }
  // For predictors far from zero this term dwarfs the rest, and would wipe it out if added in.
  Vector row = prior_form_;
  for (double& entry : row) entry /= prior_.scale[0];
  factor.add_outer_product(std::move(row));
  return factor;
}

Vector Posterior::to_user(const double* point) const {
  Vector parameters(dimension());
  parameters[0] = dot(intercept_form_, point);
  for (size_t j = 1; j < dimension(); ++j) parameters[j] = point[j] / scale_[j];
  return parameters;
}

Vector Posterior::from_user(const Vector& parameters) const {
  Vector point(dimension());
  for (size_t j = 1; j < dimension(); ++j) point[j] = parameters[j] * scale_[j];
  point[0] = parameters[0] - dot(intercept_form_, point.data());
  return point;
}

}  // namespace bayesgpu
