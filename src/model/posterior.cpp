#include "model/posterior.h"

#include <algorithm>
#include <utility>

#include "model/bordered_curvature.h"
#include "model/dense_curvature.h"
#include "support/eigen.h"

namespace bayesgpu {

// Threads share out a large evaluation's points.
template <class Visit>
static void for_each_point(const Matrix& points, Workers& workers, Visit visit) {
  constexpr size_t kValuesPerTask = 8192;
  constexpr size_t kLeastPointsPerTask = 32;
  constexpr size_t kSizeWorthATask = 2000;
  const size_t step = points.rows() >= kSizeWorthATask
                          ? 1
                          : std::max(kLeastPointsPerTask, kValuesPerTask / (points.rows() + 1));
  const auto visit_range = [&](size_t first, size_t end) {
    for (size_t p = first; p < end; ++p) visit(p);
  };
  points.columns() <= step ? visit_range(0, points.columns())
                           : workers.for_ranges(points.columns(), step, visit_range);
}

void Posterior::fill_natural(const Matrix& points, Matrix& natural) const {
  const size_t size = parameters_.size();
  if (natural.rows() != size || natural.columns() != points.columns())
    natural.reset(size, points.columns());
  for_each_point(points, workers_, [&](size_t p) {
    std::copy_n(points.column(p), size, natural.column(p));
    parameters_.to_natural(natural.column(p));
  });
}

void Posterior::evaluate(Evaluation& evaluation) {
  const bool with_gradient = evaluation.want == Want::kGradient;
  const bool pooled = !model_.hierarchy.empty();
  natural_.want = evaluation.want;
  natural_.by_column = evaluation.by_column;
  fill_natural(evaluation.points, natural_.points);

  // A device works on the rows while the host adds up the priors.
  likelihood_.submit(natural_);
  natural_.clear_answer();
  if (pooled &&
      (whole_gradients_.rows() != dimension() || whole_gradients_.columns() != natural_.count()))
    whole_gradients_.reset(dimension(), natural_.count());
  for_each_point(natural_.points, workers_, [&](size_t p) {
    natural_.values[p] = add_priors(natural_.points.column(p),
                                    with_gradient ? natural_.gradients.column(p) : nullptr);
    if (!pooled) return;
    std::fill_n(whole_gradients_.column(p), dimension(), 0.0);
    natural_.values[p] +=
        model_.hierarchy.log_prior(evaluation.points.column(p), whole_gradients_.column(p));
  });
  likelihood_.await(natural_);

  for_each_point(natural_.points, workers_, [&](size_t p) {
    const double* point = evaluation.points.column(p);
    if (with_gradient) parameters_.pull_back(point, natural_.gradients.column(p));
    for (const size_t j : parameters_.logarithms()) {
      const Positive::LogJacobian jacobian = parameters_.positive(j).log_jacobian(point[j]);
      natural_.values[p] += jacobian.value;
      if (with_gradient) natural_.gradients(j, p) += jacobian.slope;
    }
    if (!pooled || !with_gradient) return;
    as_eigen(whole_gradients_.column(p), parameters_.size()) +=
        as_eigen(natural_.gradients.column(p), parameters_.size());
  });
  std::swap(evaluation.values, natural_.values);
  std::swap(evaluation.column_values, natural_.column_values);
  std::swap(evaluation.gradients, pooled && with_gradient ? whole_gradients_ : natural_.gradients);
}

// Returns the log prior, and adds its slopes to `gradient` unless that is null.
double Posterior::add_priors(const double* natural, double* gradient) const {
  double value = 0;
  for (const size_t j : parameters_.own_places()) {
    if (parameters_.is_anchor(j)) continue;
    const PriorTerms terms = parameters_.prior(j).at(natural[j]);
    value += terms.value;
    if (gradient != nullptr) gradient[j] += terms.slope;
  }
  for (const Parameters::Anchor& anchor : parameters_.anchors()) {
    const PriorTerms terms =
        parameters_.prior(anchor.index).at(parameters_.anchored(anchor, natural));
    value += terms.value;
    if (gradient == nullptr) continue;
    gradient[anchor.index] += terms.slope;
    parameters_.for_each_prior_term(
        anchor, [&](size_t j, double factor) { gradient[j] += terms.slope * factor; });
  }
  return value;
}

SharedFactor Posterior::factor(const Vector& point, bool hold_auxiliaries) {
  const CurvatureInputs inputs(*this, point, hold_auxiliaries);
  return model_.dense_curvature ? dense_factor(inputs) : bordered_factor(inputs);
}

void HeldAuxiliaries::evaluate(Evaluation& evaluation) {
  posterior_.evaluate(evaluation);
  for (size_t p = 0; p < evaluation.gradients.columns(); ++p) {
    for (size_t j = posterior_.model().shape.coefficients(); j < dimension(); ++j) {
      evaluation.gradients(j, p) = 0;
    }
  }
}

}  // namespace bayesgpu
