// A density in coordinates where its Gaussian approximation is the standard normal.
#pragma once

#include <algorithm>
#include <utility>

#include "model/density.h"
#include "model/noise_scaling.h"
#include "support/workers.h"

namespace bayesgpu {

struct Mode {
  Vector point;
  SharedFactor factor;  // of the curvature there
  double log_density;
  bool converged;
  std::shared_ptr<const NoiseScaling> scaling = nullptr;
};

// z = L' (point - mode), and then the mode's scaling if it has one. The density is exact in these
// coordinates, so an inexact mode costs speed and never accuracy.
class Whitened : public Density {
 public:
  // Workers share out the points of a large evaluation.
  Whitened(Density& density, const Mode& mode, Workers* workers = nullptr)
      : density_(density), mode_(mode), workers_(workers) {}

  size_t dimension() const override { return density_.dimension(); }
  const Mode& mode() const { return mode_; }

  void evaluate(Evaluation& evaluation) override {
    inner_.want = evaluation.want;
    inner_.points = evaluation.points;
    unwhiten_in_blocks(inner_.points);
    density_.evaluate(inner_);
    mode_.factor->solve(inner_.gradients);
    for (size_t p = 0; mode_.scaling && p < evaluation.count(); ++p) {
      const double* point = evaluation.points.column(p);
      inner_.values[p] += log_jacobian(point);
      if (inner_.want == Want::kGradient)
        mode_.scaling->pull_back(point, inner_.gradients.column(p));
    }
    std::swap(evaluation.values, inner_.values);
    std::swap(evaluation.gradients, inner_.gradients);
  }

  // Every column, in place.
  void unwhiten(Matrix& points) const {
    for (size_t p = 0; mode_.scaling && p < points.columns(); ++p) {
      mode_.scaling->to_whitened(points.column(p));
    }
    mode_.factor->solve_transposed(points);
    for (size_t p = 0; p < points.columns(); ++p) {
      double* point = points.column(p);
      for (const double centre : mode_.point) *point++ += centre;
    }
  }

  // On to the model's own points. Returns what this density has beyond the model's, at each.
  Vector restore(Matrix& points) const {
    Vector extra(points.columns());
    for (size_t p = 0; p < extra.size(); ++p) extra[p] = log_jacobian(points.column(p));
    unwhiten(points);
    for (size_t p = 0; p < extra.size(); ++p) extra[p] += density_.to_model(points.column(p));
    return extra;
  }

  // Takes one of the model's own points.
  Vector whiten(Vector point) const {
    density_.from_model(point.data());
    for (size_t j = 0; j < dimension(); ++j) point[j] -= mode_.point[j];
    point = mode_.factor->multiply_transposed(point);
    if (mode_.scaling) mode_.scaling->from_whitened(point.data());
    return point;
  }

  // What this density has beyond the one it whitens, but for a constant.
  double log_jacobian(const double* point) const {
    return mode_.scaling ? mode_.scaling->log_jacobian(point) : 0;
  }

  // Minus the Hessian at the mode, times a unit vector, from the gradient a little to either side.
  Vector curvature_times(const Vector& direction) {
    constexpr double kStep = 0.1;
    Evaluation sides(Want::kGradient, dimension(), 2);
    for (size_t j = 0; j < dimension(); ++j) {
      sides.points(j, 0) = -kStep * direction[j];
      sides.points(j, 1) = kStep * direction[j];
    }
    evaluate(sides);
    Vector product(dimension());
    for (size_t j = 0; j < dimension(); ++j) {
      product[j] = (sides.gradients(j, 0) - sides.gradients(j, 1)) / (2 * kStep);
    }
    return product;
  }

 private:
  void unwhiten_in_blocks(Matrix& points) const {
    constexpr size_t kBlock = 32;
    if (workers_ == nullptr || points.columns() <= kBlock) {
      unwhiten(points);
      return;
    }
    workers_->for_ranges(points.columns(), kBlock, [&](size_t first, size_t end) {
      Matrix block(points.rows(), end - first);
      std::copy(points.column(first), points.column(end), block.column(0));
      unwhiten(block);
      std::copy(block.values().begin(), block.values().end(), points.column(first));
    });
  }

  Density& density_;
  const Mode& mode_;
  Workers* workers_;
  Evaluation inner_;
};

}  // namespace bayesgpu
