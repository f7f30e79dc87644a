#include "multilevel/pooled.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/eigen.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr size_t kWorthThreads = 500;  // coordinates

}  // namespace

Pooled::Pooled(Posterior& posterior, const Pooling& pooling, Workers& workers)
    : posterior_(posterior),
      hierarchy_(posterior.model().hierarchy),
      pooling_(pooling),
      workers_(workers) {
  const auto suits = [&](const Pool& pool, const Vector& numbers) {
    return numbers.size() == pool.levels * LevelLayout(hierarchy_, pool).size();
  };
  const auto weighs = [](const Pool& pool, const Vector& weights) {
    return weights.empty() ||
           weights.size() == (pool.is_horseshoe() ? pool.levels : pool.width * pool.width);
  };
  const auto each_pool = [&](const std::vector<Vector>& parts, auto test) {
    if (!std::equal(hierarchy_.pools.begin(), hierarchy_.pools.end(), parts.begin(), parts.end(),
                    test)) {
      throw FormatError("its groups are another model's");
    }
  };
  each_pool(pooling.numbers, suits);
  for (const Ridge& ridge : pooling.ridges) {
    each_pool(ridge.bend, weighs);
    each_pool(ridge.pull, weighs);
  }
}

void Pooled::evaluate(Evaluation& evaluation) {
  const size_t count = evaluation.count();
  const auto for_each_point = [&](auto task) {
    workers_.for_ranges(count, dimension() < kWorthThreads ? count : 1, [&](size_t p, size_t end) {
      for (; p < end; ++p) task(p);
    });
  };
  if (inner_.count() != count) normals_ = inner_.points = evaluation.points;
  inner_.want = evaluation.want;
  Vector log_jacobians(count);
  std::vector<Scales> scales(count);
  for_each_point([&](size_t p) {
    scales[p] = scales_at(evaluation.points.column(p));
    std::copy_n(evaluation.points.column(p), dimension(), normals_.column(p));
    log_jacobians[p] = stretch(scales[p], normals_.column(p), false);
    std::copy_n(normals_.column(p), dimension(), inner_.points.column(p));
    log_jacobians[p] += from_stretched(scales[p], inner_.points.column(p));
  });
  posterior_.evaluate(inner_);
  for_each_point([&](size_t p) {
    inner_.values[p] += log_jacobians[p];
    if (inner_.want != Want::kGradient) return;
    pull_back(scales[p], inner_.points.column(p), normals_.column(p), inner_.gradients.column(p));
  });
  std::swap(evaluation.values, inner_.values);
  std::swap(evaluation.gradients, inner_.gradients);
}

Pooled::Scales Pooled::scales_at(const double* point) const {
  const double change = point[hierarchy_.dispersion] - pooling_.log_dispersion;
  Scales scales{{}, std::exp(hierarchy_.power * change), {}, {}};
  for (const Pool& pool : hierarchy_.pools)
    scales.precisions.push_back(hierarchy_.precisions(pool, point));
  const auto over_rho = [&](const PrecisionForm& form) {
    double sum = 0;
    for (size_t pool = 0; pool < form.size(); ++pool)
      sum += dot(form[pool], scales.precisions[pool].values);
    return sum / scales.rho;
  };
  for (const Ridge& ridge : pooling_.ridges) {
    scales.q.push_back(over_rho(ridge.bend));
    scales.r.push_back(ridge.slope - over_rho(ridge.pull));
  }
  return scales;
}

Levels Pooled::levels(size_t pool, const Scales& scales) const {
  return {hierarchy_, hierarchy_.pools[pool], pooling_.numbers[pool], scales.precisions[pool],
          scales.rho};
}

double Pooled::shift(const Scales& scales, size_t ridge) const {
  return pooling_.ridges[ridge].leverage(scales.q[ridge]) * scales.r[ridge] * std::sqrt(scales.rho);
}

// The units are orthogonal, so their order does not matter.
double Pooled::stretch(const Scales& scales, double* point, bool inverse) const {
  double log_jacobian = 0;
  for (size_t t = 0; t < pooling_.ridges.size(); ++t) {
    const Ridge& ridge = pooling_.ridges[t];
    const double factor = ridge.stretch(scales.q[t]);
    auto x = as_eigen(point + ridge.first, ridge.unit.size());
    const double along = x.dot(as_eigen(ridge.unit));
    const double moved =
        inverse ? (along - shift(scales, t)) / factor : along * factor + shift(scales, t);
    x += (moved - along) * as_eigen(ridge.unit);
    log_jacobian += std::log(factor);
  }
  return log_jacobian;
}

Matrix Pooled::head_of(const double* point) const {
  Vector head;
  for (const size_t j : pooling_.head) head.push_back(point[j]);
  return Matrix(std::move(head));
}

void Pooled::set_head(const Vector& head, double* point) const {
  for (size_t k = 0; k < head.size(); ++k) point[pooling_.head[k]] = head[k];
}

void Pooled::add_ridges(const double* point, double sign, Matrix& head) const {
  for (const Ridge& ridge : pooling_.ridges) {
    const double amount =
        as_eigen(point + ridge.first, ridge.unit.size()).dot(as_eigen(ridge.coupling)) -
        ridge.level;
    as_eigen(head.column(0), head.rows()) += sign * amount * as_eigen(ridge.direction);
  }
}

double Pooled::from_stretched(const Scales& scales, double* point) const {
  double log_jacobian = 0;
  for (size_t pool = 0; pool < hierarchy_.pools.size(); ++pool) {
    log_jacobian += levels(pool, scales).to_effects(point);
  }
  Matrix head = head_of(point);
  add_ridges(point, -1, head);
  pooling_.head_factor->solve_transposed(head);
  head += Matrix(pooling_.head_centre);
  set_head(head.values(), point);
  return log_jacobian;
}

double Pooled::to_model(double* point) const {
  const Scales scales = scales_at(point);
  const double log_jacobian = stretch(scales, point, false);
  return log_jacobian + from_stretched(scales, point);
}

void Pooled::from_model(double* point) const {
  const Scales scales = scales_at(point);
  Vector offsets = head_of(point).values();
  as_eigen(offsets) -= as_eigen(pooling_.head_centre);
  Matrix head(pooling_.head_factor->multiply_transposed(offsets));
  add_ridges(point, 1, head);
  set_head(head.values(), point);
  for (size_t pool = hierarchy_.pools.size(); pool-- > 0;) levels(pool, scales).to_normals(point);
  stretch(scales, point, true);
}

void Pooled::pull_back(const Scales& scales, const double* point, const double* normals,
                       double* gradient) const {
  Matrix head = head_of(gradient);
  pooling_.head_factor->solve(head);
  set_head(head.values(), gradient);
  for (const Ridge& ridge : pooling_.ridges) {
    as_eigen(gradient + ridge.first, ridge.unit.size()) -=
        dot(head.values(), ridge.direction) * as_eigen(ridge.coupling);
  }
  double rho_slope = 0;
  for (size_t pool = hierarchy_.pools.size(); pool-- > 0;) {
    rho_slope += levels(pool, scales).pull_back(point, normals, gradient);
  }
  for (size_t t = 0; t < pooling_.ridges.size(); ++t)
    rho_slope += pull_back_ridge(scales, t, point, normals, gradient);
  gradient[hierarchy_.dispersion] += hierarchy_.power * rho_slope;
}

// Returns the slope in log rho.
double Pooled::pull_back_ridge(const Scales& scales, size_t t, const double* point,
                               const double* normals, double* gradient) const {
  const Ridge& ridge = pooling_.ridges[t];
  const auto unit = as_eigen(ridge.unit);
  auto own = as_eigen(gradient + ridge.first, ridge.unit.size());
  const double slope = own.dot(unit);
  const double q = scales.q[t];
  own += (ridge.stretch(q) - 1) * slope * unit;

  const double moved = shift(scales, t);
  const double stretched = as_eigen(normals + ridge.first, ridge.unit.size()).dot(unit) - moved;
  const double held = 1 / (ridge.information + q);
  const double following = 1 / (ridge.rest + q);
  const double q_slope =
      (slope * stretched + 1) * (held - following) / 2 - slope * moved * (following + held / 2);
  const double r_slope = slope * ridge.leverage(q) * std::sqrt(scales.rho);
  for (size_t pool = 0; pool < ridge.bend.size(); ++pool) {
    Vector slopes = ridge.bend[pool];
    if (slopes.empty() || ridge.pull[pool].empty()) continue;
    as_eigen(slopes) =
        (q_slope * as_eigen(slopes) - r_slope * as_eigen(ridge.pull[pool])) / scales.rho;
    hierarchy_.pull_back(hierarchy_.pools[pool], point, scales.precisions[pool], slopes, 0,
                         gradient);
  }
  return slope * moved / 2 - q_slope * q + r_slope * (ridge.slope - scales.r[t]);
}

}  // namespace bayesgpu
