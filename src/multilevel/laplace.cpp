#include "multilevel/laplace.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/eigen.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr double kMaxFactorWork = 2e8;
constexpr size_t kMaxStoredSum = 32;  // levels

// Of its diagonal. Without its zero sums, an intrinsic autoregression's precision is singular.
constexpr double kRidge = 1e-9;

constexpr double kLeastDamping = 1e-10;
constexpr double kMostDamping = 1e12;

// Calls `visit(row, column, place among the pool's precisions, factor)`.
template <class Visit>
void for_each_prior_entry(const Pool& pool, Visit visit) {
  const size_t width = pool.width;
  const auto between = [&](size_t i, size_t j, double factor) {
    for (size_t a = 0; a < width; ++a) {
      for (size_t b = 0; b < (i == j ? a + 1 : width); ++b)
        visit(pool.first + i * width + a, pool.first + j * width + b, a * width + b, factor);
    }
  };
  if (!pool.structure) {
    for (size_t j = 0; j < pool.levels; ++j) between(j, j, 1);
    return;
  }
  const SymmetricEntries& entries = pool.structure->precision;
  for (size_t e = 0; e < entries.count(); ++e) {
    const bool diagonal = entries.rows[e] == entries.columns[e];
    between(entries.rows[e], entries.columns[e], entries.values[e] * (diagonal ? 1 + kRidge : 1));
  }
  for (const auto& members : pool.structure->zero_sums) {
    for (size_t i = 0; members.size() <= kMaxStoredSum && i < members.size(); ++i) {
      for (size_t j = 0; j <= i; ++j)
        between(members[i], members[j], Structure::sum_precision(members.size()));
    }
  }
}

SymmetricEntries whole_pattern(const Model& model, const Quadratic& quadratic) {
  const size_t size = model.shape.size();
  bool suits = quadratic.slopes.size() == size && quadratic.couplings.size() == size &&
               quadratic.prior_slopes.size() == size;
  SymmetricEntries pattern;
  for (const SymmetricEntries* own : {&quadratic.curvature, &quadratic.prior_curvature}) {
    for (size_t e = 0; e < own->count(); ++e) {
      suits = suits && own->rows[e] < size && own->columns[e] < size;
      pattern.add(own->rows[e], own->columns[e], 0);
    }
  }
  if (!suits) throw FormatError("its sampler is another model's");
  for (const Pool& pool : model.hierarchy.pools) {
    for_each_prior_entry(pool, [&](size_t row, size_t column, size_t /*precision*/,
                                   double /*factor*/) { pattern.add(row, column, 0); });
  }
  return pattern;
}

Vector by_slot(const SymmetricEntries& entries, const SparseOrder& order) {
  Vector values(order.slots());
  for (size_t e = 0; e < entries.count(); ++e)
    values[order.slot(entries.rows[e], entries.columns[e])] += entries.values[e];
  return values;
}

}  // namespace

Laplace::Laplace(const Posterior& posterior, const Quadratic& quadratic)
    : posterior_(posterior),
      hierarchy_(posterior.model().hierarchy),
      quadratic_(quadratic),
      scale_places_(scale_places(posterior.model())),
      order_(posterior.model().shape.size(), whole_pattern(posterior.model(), quadratic),
             kMaxFactorWork) {
  if (!is_affordable()) return;
  of_rows_ = by_slot(quadratic.curvature, order_);
  of_priors_ = by_slot(quadratic.prior_curvature, order_);
  for (size_t j = 0; j < size(); ++j) diagonal_.push_back(order_.slot(j, j));
  if (hierarchy_.power != 0) of_priors_[diagonal_[hierarchy_.dispersion]] = 1;
  for (const Pool& pool : hierarchy_.pools) {
    auto& entries = of_pools_.emplace_back();
    for_each_prior_entry(pool, [&](size_t row, size_t column, size_t precision, double factor) {
      entries.push_back({order_.slot(row, column), precision, factor});
    });
  }

  // Where the likelihood is not concave, the marginal has a false peak at the sds from which the
  // matrix is indefinite. This moves it beyond three times the reference's.
  Vector wide = quadratic.reference;
  for (const Pool& pool : hierarchy_.pools) {
    double* hypers = &wide[pool.first_hyper];
    for (const GroupTerm& term : pool.terms) {
      for (size_t i = 0; i < term.width; ++i) hypers[i] += std::log(3);
      hypers += term.hypers();
    }
  }
  Conditional conditional(*this);
  conditional.move_to(scales_of(wide.data()));
  damping_ = conditional.damping();
}

bool Laplace::is_affordable() const { return order_.multiply_adds <= kMaxFactorWork; }

double Laplace::multiply_adds() const {
  return order_.multiply_adds + 10 * static_cast<double>(order_.slots() + 10 * size());
}

Vector Laplace::scales_of(const double* point) const {
  Vector scales;
  for (const size_t j : scale_places_) scales.push_back(point[j]);
  return scales;
}

Vector Laplace::normals(RandomStream& stream) const {
  Vector result(size());
  stream.fill_normals(result.data(), size());
  if (hierarchy_.power != 0) result[static_cast<size_t>(order_.places[hierarchy_.dispersion])] = 0;
  return result;
}

void Conditional::Shrinkage::apply(Vector& x, bool inverse) const {
  const double along = as_eigen(x).dot(as_eigen(unit));
  as_eigen(x) += ((inverse ? 1 / factor : factor) - 1) * along * as_eigen(unit);
}

bool Conditional::factor(const Vector& point, double rho) {
  const Hierarchy& hierarchy = laplace_.hierarchy_;
  Vector values = laplace_.of_priors_;
  as_eigen(values) += rho * as_eigen(laplace_.of_rows_);
  std::vector<Vector> precisions;
  for (size_t p = 0; p < hierarchy.pools.size(); ++p) {
    precisions.push_back(hierarchy.precisions(hierarchy.pools[p], point.data()).values);
    for (const auto& entry : laplace_.of_pools_[p])
      values[entry.slot] += entry.factor * precisions[p][entry.precision];
  }
  damping_ = laplace_.damping_;
  while (true) {
    if (damping_ > kMostDamping || !as_eigen(values).allFinite()) return false;
    Vector damped = values;
    for (const size_t slot : laplace_.diagonal_) damped[slot] += damping_ * std::abs(values[slot]);
    if (factor_.factor(damped)) break;
    damping_ = std::max(4 * damping_, kLeastDamping);
  }
  log_jacobian_ = -factor_.log_determinant();

  shrinkages_.clear();
  for (size_t p = 0; p < hierarchy.pools.size(); ++p) {
    const Pool& pool = hierarchy.pools[p];
    for (size_t k = 0; pool.structure && k < pool.structure->zero_sums.size(); ++k) {
      const auto& members = pool.structure->zero_sums[k];
      if (members.size() <= kMaxStoredSum) continue;
      Vector root(laplace_.size());
      for (const uint32_t j : members)
        root[pool.first + j] =
            std::sqrt(precisions[p][0] * Structure::sum_precision(members.size()));
      Vector unit = whiten(root);
      const double length = as_eigen(unit).norm();
      as_eigen(unit) /= length;
      shrinkages_.push_back({std::move(unit), 1 / std::hypot(1.0, length)});
      log_jacobian_ += std::log(shrinkages_.back().factor);
    }
  }
  return true;
}

double Conditional::move_to(const Vector& scales) {
  const Quadratic& quadratic = laplace_.quadratic_;
  const Hierarchy& hierarchy = laplace_.hierarchy_;
  scales_ = scales;
  Vector point = quadratic.reference;
  for (size_t k = 0; k < scales.size(); ++k) point[laplace_.scale_places_[k]] = scales[k];
  Vector slopes(point.size());
  double value = hierarchy.log_prior(point.data(), slopes.data());
  double rho = 1;
  double change = 0;
  if (hierarchy.power != 0) {
    const size_t j = hierarchy.dispersion;
    change = point[j] - quadratic.reference[j];
    rho = std::exp(hierarchy.power * change);
    value += (rho - 1) * quadratic.level + (quadratic.drift + 1) * change +
             laplace_.posterior_.parameters().prior(j).at(std::exp(point[j])).value;
  }
  log_marginal_ = -std::numeric_limits<double>::infinity();
  if (!std::isfinite(value) || !factor(point, rho)) return log_marginal_;
  slopes.resize(laplace_.size());
  as_eigen(slopes) += rho * as_eigen(quadratic.slopes) + change * as_eigen(quadratic.couplings) +
                      as_eigen(quadratic.prior_slopes);
  mean_ = pull_back(slopes.data());
  value += dot(mean_, mean_) / 2 + log_jacobian_;
  if (std::isfinite(value)) log_marginal_ = value;
  return log_marginal_;
}

Vector Conditional::whiten(const Vector& slopes) const {
  Vector x = factor_.solve(slopes);
  for (const Shrinkage& shrinkage : shrinkages_) shrinkage.apply(x, false);
  return x;
}

Vector Conditional::pull_back(const double* gradient) const {
  Vector slopes(gradient, gradient + laplace_.size());
  if (laplace_.hierarchy_.power != 0) slopes[laplace_.hierarchy_.dispersion] = 0;
  return whiten(slopes);
}

Vector Conditional::to_point(Vector normals) const {
  as_eigen(normals) += as_eigen(mean_);
  for (size_t k = shrinkages_.size(); k-- > 0;) shrinkages_[k].apply(normals, false);
  const Vector distance = factor_.solve_transposed(std::move(normals));
  Vector point = laplace_.quadratic_.reference;
  as_eigen(point.data(), distance.size()) += as_eigen(distance);
  for (size_t k = 0; k < scales_.size(); ++k) point[laplace_.scale_places_[k]] = scales_[k];
  return point;
}

Vector Conditional::to_normals(const Vector& point) const {
  Vector distance(laplace_.size());
  as_eigen(distance) = as_eigen(point.data(), distance.size()) -
                       as_eigen(laplace_.quadratic_.reference.data(), distance.size());
  if (laplace_.hierarchy_.power != 0) distance[laplace_.hierarchy_.dispersion] = 0;
  Vector normals = factor_.multiply_transposed(distance);
  for (const Shrinkage& shrinkage : shrinkages_) shrinkage.apply(normals, true);
  as_eigen(normals) -= as_eigen(mean_);
  return normals;
}

}  // namespace bayesgpu
