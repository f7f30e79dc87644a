#include "model/pooled.h"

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
  if (!std::equal(hierarchy_.pools.begin(), hierarchy_.pools.end(), pooling.numbers.begin(),
                  pooling.numbers.end(), suits)) {
    throw FormatError("its groups are another model's");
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
  for_each_point([&](size_t p) {
    std::copy_n(evaluation.points.column(p), dimension(), normals_.column(p));
    stretch(normals_.column(p), false);
    std::copy_n(normals_.column(p), dimension(), inner_.points.column(p));
    log_jacobians[p] = from_stretched(inner_.points.column(p));
  });
  posterior_.evaluate(inner_);
  for_each_point([&](size_t p) {
    inner_.values[p] += log_jacobians[p];
    if (inner_.want != Want::kGradient) return;
    pull_back(inner_.points.column(p), normals_.column(p), inner_.gradients.column(p));
  });
  std::swap(evaluation.values, inner_.values);
  std::swap(evaluation.gradients, inner_.gradients);
}

Levels Pooled::levels(size_t pool, const double* point) const {
  const double change = point[hierarchy_.dispersion] - pooling_.log_dispersion;
  return {hierarchy_, hierarchy_.pools[pool], pooling_.numbers[pool],
          std::exp(hierarchy_.power * change)};
}

// The units are orthogonal, so their order does not matter.
void Pooled::stretch(double* point, bool inverse) const {
  auto x = as_eigen(point, dimension());
  for (const Trade& trade : pooling_.trades) {
    const double change = (inverse ? 1 / trade.stretch : trade.stretch) - 1;
    x += change * x.dot(as_eigen(trade.unit)) * as_eigen(trade.unit);
  }
}

Matrix Pooled::head_of(const double* point) const {
  Vector head;
  for (const size_t j : pooling_.head) head.push_back(point[j]);
  return Matrix(std::move(head));
}

void Pooled::set_head(const Vector& head, double* point) const {
  for (size_t k = 0; k < head.size(); ++k) point[pooling_.head[k]] = head[k];
}

void Pooled::add_trades(const double* point, double sign, Matrix& head) const {
  for (const Trade& trade : pooling_.trades) {
    const double amount = as_eigen(point, dimension()).dot(as_eigen(trade.coupling)) - trade.level;
    as_eigen(head.column(0), head.rows()) += sign * amount * as_eigen(trade.direction);
  }
}

double Pooled::from_stretched(double* point) const {
  double log_jacobian = 0;
  for (size_t pool = 0; pool < hierarchy_.pools.size(); ++pool) {
    log_jacobian += levels(pool, point).to_effects(point);
  }
  Matrix head = head_of(point);
  add_trades(point, -1, head);
  pooling_.head_factor->solve_transposed(head);
  head += Matrix(pooling_.head_centre);
  set_head(head.values(), point);
  return log_jacobian;
}

double Pooled::to_model(double* point) const {
  stretch(point, false);
  return from_stretched(point);
}

void Pooled::from_model(double* point) const {
  Vector offsets = head_of(point).values();
  as_eigen(offsets) -= as_eigen(pooling_.head_centre);
  Matrix head(pooling_.head_factor->multiply_transposed(offsets));
  add_trades(point, 1, head);
  set_head(head.values(), point);
  for (size_t pool = hierarchy_.pools.size(); pool-- > 0;) levels(pool, point).to_normals(point);
  stretch(point, true);
}

void Pooled::pull_back(const double* point, const double* normals, double* gradient) const {
  Matrix head = head_of(gradient);
  pooling_.head_factor->solve(head);
  set_head(head.values(), gradient);
  for (const Trade& trade : pooling_.trades) {
    as_eigen(gradient, dimension()) -=
        dot(head.values(), trade.direction) * as_eigen(trade.coupling);
  }
  double rho_slope = 0;
  for (size_t pool = hierarchy_.pools.size(); pool-- > 0;) {
    rho_slope += levels(pool, point).pull_back(point, normals, gradient);
  }
  gradient[hierarchy_.dispersion] += hierarchy_.power * rho_slope;
  stretch(gradient, false);
}

}  // namespace bayesgpu
