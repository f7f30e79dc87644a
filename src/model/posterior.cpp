#include "model/posterior.h"

#include <utility>

#include "model/bordered_curvature.h"
#include "model/dense_curvature.h"

namespace bayesgpu {

void Posterior::evaluate(Evaluation& evaluation) {
  const bool with_gradient = evaluation.want == Want::kGradient;
  natural_.want = evaluation.want;
  natural_.points = evaluation.points;
  for (size_t p = 0; p < natural_.count(); ++p) parameters_.to_natural(natural_.points.column(p));

  // A device works on the rows while the host adds up the priors.
  likelihood_.submit(natural_);
  natural_.clear_answer();
  for (size_t p = 0; p < natural_.count(); ++p) {
    natural_.values[p] = add_priors(natural_.points.column(p),
                                    with_gradient ? natural_.gradients.column(p) : nullptr);
  }
  likelihood_.await(natural_);

  for (size_t p = 0; p < natural_.count(); ++p) {
    const double* point = evaluation.points.column(p);
    if (with_gradient) parameters_.pull_back(point, natural_.gradients.column(p));
    for (const size_t j : parameters_.logarithms()) {
      natural_.values[p] += point[j];
      if (with_gradient) natural_.gradients(j, p) += 1;
    }
  }
  std::swap(evaluation.values, natural_.values);
  std::swap(evaluation.gradients, natural_.gradients);
}

// Returns the log prior, and adds its slopes to `gradient` unless that is null.
double Posterior::add_priors(const double* natural, double* gradient) const {
  double value = 0;
  for (size_t j = 0, size = dimension(); j < size; ++j) {
    if (parameters_.is_anchor(j)) continue;
    const PriorTerms terms = parameters_.prior(j).at(natural[j]);
    value += terms.value;
    if (gradient != nullptr) gradient[j] += terms.slope;
  }
  const Vector& form = parameters_.prior_form();
  for (const Parameters::Anchor& anchor : parameters_.anchors()) {
    const PriorTerms terms =
        parameters_.prior(anchor.index).at(parameters_.anchored(anchor, natural));
    value += terms.value;
    if (gradient == nullptr) continue;
    gradient[anchor.index] += terms.slope;
    const double slope = anchor.sign * terms.slope;
    for (size_t j = 0; j < form.size(); ++j) gradient[anchor.slopes + j] += slope * form[j];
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
