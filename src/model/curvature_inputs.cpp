#include "model/curvature_inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bayesgpu {

CurvatureInputs::CurvatureInputs(Posterior& whole, const Vector& at, bool hold_auxiliaries)
    : posterior(whole),
      point(at),
      natural(at),
      moving(hold_auxiliaries ? whole.model().shape.coefficients() : at.size()),
      own_roots(at.size()) {
  const Parameters& parameters = posterior.parameters();
  parameters.to_natural(natural.data());
  for (size_t j = 0; j < moving; ++j) {
    if (!parameters.is_anchor(j)) own_roots[j] = parameters.prior(j).root_curvature(natural[j]);
  }
  if (!parameters.logarithms().empty()) {
    // The map's bend adds a term that falls with the gradient, as 1 - gradient does for exp().
    // Less than at the mode is not taken, lest it be negative.
    Evaluation here(Want::kGradient, Matrix(point));
    posterior.evaluate(here);
    for (const size_t j : parameters.logarithms()) {
      const Positive map = parameters.positive(j);
      const auto [value, slope, bend] = map.log_jacobian(point[j]);
      const double added = slope * std::max(slope, slope - here.gradients(j, 0)) - bend;
      own_roots[j] = std::hypot(own_roots[j] * std::exp(value), std::sqrt(added));
    }
  }
  std::fill(own_roots.begin() + static_cast<std::ptrdiff_t>(moving), own_roots.end(), 1.0);
}

Matrix CurvatureInputs::likelihood_curvature(Want want, RowCurvature kind) const {
  Evaluation evaluation(want, Matrix(natural));
  evaluation.row_curvature = kind;
  posterior.likelihood().evaluate(evaluation);
  return std::move(evaluation.curvature);
}

Vector CurvatureInputs::anchor_row(const Parameters::Anchor& anchor) const {
  const Parameters& parameters = posterior.parameters();
  const double root =
      parameters.prior(anchor.index).root_curvature(parameters.anchored(anchor, natural.data()));
  Vector row(point.size());
  row[anchor.index] = root;
  parameters.for_each_prior_term(anchor, [&](size_t j, double factor) { row[j] = factor * root; });
  parameters.pull_back(point.data(), row.data());
  row.resize(moving);
  row.resize(point.size());
  return row;
}

}  // namespace bayesgpu
