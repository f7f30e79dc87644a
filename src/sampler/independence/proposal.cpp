#include "sampler/independence/proposal.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bayesgpu {
namespace {

// Half the t's four degrees of freedom. Its chi-squared is then the sum of two exponentials.
constexpr double kHalfDegrees = 2;

}  // namespace

Proposal::Proposal(Vector centre, double heavy_share, std::shared_ptr<const Cholesky> spread)
    : centre_(std::move(centre)), heavy_share_(heavy_share), spread_(std::move(spread)) {
  const double half = static_cast<double>(dimension()) / 2;
  log_heavy_height_ = std::log(heavy_share / (1 - heavy_share)) + std::lgamma(kHalfDegrees + half) -
                      std::lgamma(kHalfDegrees) - half * std::log(kHalfDegrees);
}

double Proposal::draw(const Random& random, uint32_t step, double* point) const {
  const uint64_t first = step_index(step);
  random.fill_normals(Purpose::kProposal, first + 2, point, dimension());
  if (random.uniform(Purpose::kProposal, first) < heavy_share_) {
    const auto u = random.pair(Purpose::kProposal, first + 1);
    const double scale = std::sqrt(-kHalfDegrees / std::log(u[0] * u[1]));
    for (size_t j = 0; j < dimension(); ++j) point[j] *= scale;
  }
  return place(point);
}

double Proposal::draw_at(const Random& random, const Vector& direction, double sds,
                         double* point) const {
  const Vector way = spread_ ? spread_->multiply_transposed(direction) : direction;
  const double length = std::sqrt(dot(way, way));
  random.fill_normals(Purpose::kProposal, 0, point, dimension());
  const double along = std::inner_product(way.begin(), way.end(), point, 0.0) / length;
  for (size_t j = 0; j < dimension(); ++j) point[j] += (sds - along) * way[j] / length;
  return place(point);
}

double Proposal::log_density(const Vector& point) const {
  Matrix standard(point);
  for (size_t j = 0; j < dimension(); ++j) standard(j, 0) -= centre_[j];
  if (spread_) spread_->solve(standard);
  return log_density_at(dot(standard.values(), standard.values()));
}

double Proposal::place(double* standard) const {
  const double squares = std::inner_product(standard, standard + dimension(), standard, 0.0);
  for (size_t j = dimension(); spread_ && j-- > 0;) {
    const double* column = spread_->lower().column(j);
    for (size_t i = j + 1; i < dimension(); ++i) standard[i] += column[i] * standard[j];
    standard[j] *= column[j];
  }
  for (size_t j = 0; j < dimension(); ++j) standard[j] += centre_[j];
  return log_density_at(squares);
}

double Proposal::log_density_at(double squared_radius) const {
  const double power = kHalfDegrees + static_cast<double>(dimension()) / 2;
  const double light = -squared_radius / 2;
  const double heavy = log_heavy_height_ - power * std::log1p(squared_radius / (2 * kHalfDegrees));
  return std::max(light, heavy) + std::log1p(std::exp(-std::abs(light - heavy)));
}

}  // namespace bayesgpu
