#include "model/noise_scaling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/cholesky.h"
#include "model/curvature_inputs.h"
#include "support/eigen.h"
#include "support/eigen_system.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxRank = 1000;
constexpr double kLeastShare = 1e-8;  // below it, a direction would not be orthogonal to the rest

double along(const Vector& unit, const double* x) {
  return as_eigen(unit.data(), unit.size()).dot(as_eigen(x, unit.size()));
}

void move_along(const Vector& unit, double distance, double* x) {
  as_eigen(x, unit.size()) += distance * as_eigen(unit.data(), unit.size());
}

// Columns B, as many as the rows' rank, whose B B' is the likelihood's curvature.
Matrix curvature_roots(const CurvatureInputs& inputs) {
  const Cholesky root(inputs.likelihood_curvature(Want::kCurvature, RowCurvature::kAbsolute),
                      inputs.posterior.likelihood().resolution(), inputs.posterior.workers());
  Matrix columns(root.size(), root.size() - root.dependent().size());
  for (size_t j = 0, kept = 0; j < root.size(); ++j) {
    if (root.lower()(j, j) > 0)
      std::copy_n(root.lower().column(j), root.size(), columns.column(kept++));
  }
  return columns;
}

}  // namespace

std::shared_ptr<const NoiseScaling> NoiseScaling::at(Posterior& posterior, const Vector& mode,
                                                     const Factor& factor) {
  const size_t count = posterior.model().shape.coefficients();
  if (!factor.is_dense() || posterior.parameters().logarithms().front() < count) return nullptr;
  const CurvatureInputs inputs(posterior, mode, true);
  Matrix roots = curvature_roots(inputs);
  const size_t rank = roots.columns();
  if (rank > kMaxRank) return nullptr;
  factor.solve(roots);
  Evaluation here(Want::kGradient, Matrix(inputs.natural));
  posterior.likelihood().evaluate(here);
  factor.solve(here.gradients);

  // B B' has the eigenvalues of the smaller B' B.
  Matrix products(rank, rank);
  for (size_t j = 0; j < rank; ++j) {
    const Vector column = roots.copy_of_column(j);
    for (size_t i = j; i < rank; ++i) products(i, j) = along(column, roots.column(i));
    posterior.workers().check_interrupt();
  }
  const EigenSystem system = eigen_system(products);
  auto scaling = std::make_shared<NoiseScaling>();
  scaling->sigma_ = count;
  for (size_t e = 0; e < rank; ++e) {
    if (!(system.values[e] > kLeastShare)) continue;
    Vector unit(count);
    for (size_t j = 0; j < rank; ++j) {
      as_eigen(unit.data(), count) += system.vectors(j, e) * as_eigen(roots.column(j), count);
    }
    as_eigen(unit.data(), count).normalize();
    const double slope = along(unit, here.gradients.column(0));
    scaling->directions_.push_back({std::move(unit), std::min(system.values[e], 1.0), slope});
    posterior.workers().check_interrupt();
  }
  return scaling;
}

double NoiseScaling::ratio(const double* point) const { return std::exp(-2 * point[sigma_]); }

void NoiseScaling::to_whitened(double* w) const {
  const double r = ratio(w);
  for (const auto& [unit, a, g] : directions_) {
    const double p = 1 - a + a * r;
    move_along(unit, g * (r - 1) / p + along(unit, w) * (1 / std::sqrt(p) - 1), w);
  }
}

void NoiseScaling::from_whitened(double* z) const {
  const double r = ratio(z);
  for (const auto& [unit, a, g] : directions_) {
    const double p = 1 - a + a * r;
    const double now = along(unit, z);
    move_along(unit, (now - g * (r - 1) / p) * std::sqrt(p) - now, z);
  }
}

void NoiseScaling::pull_back(const double* w, double* gradient) const {
  const double r = ratio(w);
  for (const auto& [unit, a, g] : directions_) {
    const double p = 1 - a + a * r;
    const double sd = 1 / std::sqrt(p);
    const double slope = along(unit, gradient);
    gradient[sigma_] += r / p * (a + slope * (a * sd * along(unit, w) - 2 * g / p));
    move_along(unit, slope * (sd - 1), gradient);
  }
}

double NoiseScaling::log_jacobian(const double* w) const {
  const double r = ratio(w);
  double sum = 0;
  for (const Direction& direction : directions_) {
    sum -= std::log(1 - direction.share + direction.share * r) / 2;
  }
  return sum;
}

}  // namespace bayesgpu
