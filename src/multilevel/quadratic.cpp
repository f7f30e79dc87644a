#include "multilevel/quadratic.h"

#include <algorithm>
#include <cmath>

#include "support/eigen.h"

namespace bayesgpu {
namespace {

constexpr size_t kCurvedPoints = 4;
constexpr size_t kProbesAtOnce = 8;

// Of the root of its two diagonal entries. A linear model's triangle rounds its zeros.
constexpr double kLeastEntry = 1e-11;

// The likelihood at a sampler's points.
struct RowsAtPoints {
  Posterior& posterior;

  void evaluate(Evaluation& evaluation) const {
    Evaluation natural(Want::kGradient, posterior.natural(evaluation.points));
    posterior.likelihood().evaluate(natural);
    for (size_t p = 0; p < natural.count(); ++p)
      posterior.parameters().pull_back(evaluation.points.column(p), natural.gradients.column(p));
    evaluation.gradients = std::move(natural.gradients);
  }
};

class NoRows : public Likelihood {
 public:
  explicit NoRows(Shape shape) : shape_(shape) {}

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }
  void submit(const Evaluation& /*evaluation*/) override {}
  void await(Evaluation& /*evaluation*/) override {}

 private:
  Shape shape_;
};

class QuadraticFitter {
 public:
  QuadraticFitter(Posterior& posterior, const Probes& probes, double spread)
      : posterior_(posterior),
        model_(posterior.model()),
        probes_(probes),
        size_(model_.shape.size()),
        held_(model_.hierarchy.power != 0 ? model_.hierarchy.dispersion : size_),
        steps_(size_, spread) {
    for (size_t j = model_.shape.coefficients(); j < size_; ++j) steps_[j] = 1;
    for (const size_t j : posterior.parameters().logarithms()) steps_[j] = 1;
    as_eigen(steps_) *= std::cbrt(posterior.likelihood().resolution());
  }

  Quadratic result(const Matrix& points) {
    const auto count = static_cast<double>(points.columns());
    quadratic_.reference.resize(points.rows());
    for (size_t p = 0; p < points.columns(); ++p)
      as_eigen(quadratic_.reference) += as_eigen(points.column(p), points.rows()) / count;
    const size_t curved = std::min(points.columns(), kCurvedPoints);
    for (size_t p = 0; p < curved; ++p) {
      SymmetricEntries own = curvature_at(points.copy_of_column(p));
      as_eigen(own.values) /= rho(points.column(p)) * static_cast<double>(curved);
      if (p > 0) as_eigen(own.values) += as_eigen(quadratic_.curvature.values);
      quadratic_.curvature = std::move(own);
    }
    drop_zeros(quadratic_.curvature);
    measure_slopes(points);
    measure_priors(points);
    return std::move(quadratic_);
  }

 private:
  double rho(const double* point) const {
    if (held_ == size_) return 1;
    return std::exp(model_.hierarchy.power * (point[held_] - quadratic_.reference[held_]));
  }

  // Calls `visit(probe's number, minus the Hessian times its moves)` for each in turn.
  template <class Function, class Visit>
  void for_each_bend(Function& function, const Vector& point,
                     const std::vector<std::vector<size_t>>& moves, Visit visit) const {
    Vector bend(size_);
    for (size_t first = 0; first < moves.size(); first += kProbesAtOnce) {
      const size_t count = std::min(kProbesAtOnce, moves.size() - first);
      Evaluation sides(Want::kGradient, point.size(), 2 * count);
      for (size_t p = 0; p < 2 * count; ++p) {
        std::copy(point.begin(), point.end(), sides.points.column(p));
        for (const size_t j : moves[first + p / 2])
          sides.points(j, p) += p % 2 == 0 ? -steps_[j] : steps_[j];
      }
      function.evaluate(sides);
      for (size_t c = 0; c < count; ++c) {
        as_eigen(bend) = (as_eigen(sides.gradients.column(2 * c), size_) -
                          as_eigen(sides.gradients.column(2 * c + 1), size_)) /
                         (2 * steps_[moves[first + c][0]]);
        visit(first + c, bend);
      }
    }
  }

  // The entries of these places with each other and with the places that are not `known`.
  template <class Function>
  void add_columns(Function& function, const Vector& point, const std::vector<size_t>& places,
                   std::vector<bool> known, SymmetricEntries& entries) const {
    std::vector<std::vector<size_t>> moves;
    for (const size_t j : places) {
      if (j != held_) moves.push_back({j});
    }
    for_each_bend(function, point, moves, [&](size_t m, const Vector& bend) {
      for (size_t i = 0; i < size_; ++i) {
        if (!known[i] && i != held_) entries.add(i, moves[m][0], bend[i]);
      }
      known[moves[m][0]] = true;
    });
  }

  // Which entries it lists does not depend on the point.
  SymmetricEntries curvature_at(const Vector& point) const {
    const RowsAtPoints rows{posterior_};
    const std::vector<size_t>& logarithms = posterior_.parameters().logarithms();
    const size_t coefficients = model_.shape.coefficients();
    SymmetricEntries entries;
    std::vector<size_t> alone = probes_.alone;
    if (probes_.dense_rows && (logarithms.empty() || logarithms[0] >= coefficients)) {
      Evaluation whole(Want::kCurvature, posterior_.natural(Matrix(point)));
      posterior_.likelihood().evaluate(whole);
      for (size_t j = 0; j < coefficients; ++j) {
        for (size_t i = j; i < coefficients; ++i) entries.add(i, j, whole.curvature(i, j));
      }
      alone.erase(alone.begin(), std::lower_bound(alone.begin(), alone.end(), coefficients));
    }
    add_columns(rows, point, alone, std::vector<bool>(size_), entries);
    std::vector<std::vector<size_t>> moves;
    for (const Probe& probe : probes_.together) moves.push_back(probe.moved);
    for_each_bend(rows, point, moves, [&](size_t m, const Vector& bend) {
      for (const auto& [changed, moved] : probes_.together[m].entries)
        entries.add(changed, moved, bend[changed]);
    });
    return entries;
  }

  void drop_zeros(SymmetricEntries& entries) const {
    Vector roots(size_);
    for (size_t e = 0; e < entries.count(); ++e) {
      if (entries.rows[e] == entries.columns[e])
        roots[entries.rows[e]] = std::sqrt(std::abs(entries.values[e]));
    }
    SymmetricEntries kept;
    for (size_t e = 0; e < entries.count(); ++e) {
      const double least = kLeastEntry * roots[entries.rows[e]] * roots[entries.columns[e]];
      if (std::isfinite(entries.values[e]) && std::abs(entries.values[e]) > least)
        kept.add(entries.rows[e], entries.columns[e], entries.values[e]);
    }
    entries = std::move(kept);
  }

  void measure_slopes(const Matrix& points) {
    const RowsAtPoints rows{posterior_};
    const auto count = static_cast<double>(points.columns());
    Evaluation at(Want::kGradient, points);
    rows.evaluate(at);
    Vector& slopes = quadratic_.slopes;
    slopes = quadratic_.couplings = Vector(size_);
    for (size_t p = 0; p < at.count(); ++p)
      as_eigen(slopes) += as_eigen(at.gradients.column(p), size_) / (rho(points.column(p)) * count);
    if (held_ == size_) return;
    slopes[held_] = 0;

    // A wide step, as single precision's slope in a dispersion is a difference of large sums.
    constexpr double kStep = 0.1;
    const double power = model_.hierarchy.power;
    Evaluation sides(Want::kGradient, points.rows(), 2);
    for (size_t p = 0; p < 2; ++p) {
      std::copy(quadratic_.reference.begin(), quadratic_.reference.end(), sides.points.column(p));
      sides.points(held_, p) += p == 0 ? -kStep : kStep;
    }
    rows.evaluate(sides);
    const auto rise = [&](size_t j) { return sides.gradients(j, 1) - sides.gradients(j, 0); };
    quadratic_.level = rise(held_) / (2 * power * std::sinh(power * kStep));
    for (size_t j = 0; j < size_; ++j) {
      const double own = (sides.gradients(j, 1) + sides.gradients(j, 0)) * std::tanh(power * kStep);
      quadratic_.couplings[j] = j == held_ ? 0 : (rise(j) - own) / (2 * kStep);
    }
    for (size_t p = 0; p < at.count(); ++p) {
      Vector distance(size_);
      as_eigen(distance) =
          as_eigen(points.column(p), size_) - as_eigen(quadratic_.reference.data(), size_);
      Vector halfway = slopes;
      quadratic_.curvature.add_product(-0.5, distance.data(), halfway.data());
      const double own = quadratic_.level + dot(halfway, distance);
      quadratic_.drift += (at.gradients(held_, p) - power * rho(points.column(p)) * own) / count;
    }
  }

  void measure_priors(const Matrix& points) {
    Model plain = model_;
    plain.hierarchy = {};
    plain.hierarchy.effects = model_.hierarchy.effects;
    NoRows no_rows(model_.shape);
    Posterior priors(no_rows, plain, posterior_.workers());
    const Vector point(quadratic_.reference.data(), quadratic_.reference.data() + size_);
    Evaluation at(Want::kGradient, size_, points.columns());
    for (size_t p = 0; p < at.count(); ++p)
      std::copy_n(points.column(p), size_, at.points.column(p));
    priors.evaluate(at);
    quadratic_.prior_slopes.resize(size_);
    for (size_t p = 0; p < at.count(); ++p) {
      as_eigen(quadratic_.prior_slopes) +=
          as_eigen(at.gradients.column(p), size_) / static_cast<double>(at.count());
    }
    if (held_ < size_) quadratic_.prior_slopes[held_] = 0;

    const std::vector<size_t>& own = posterior_.parameters().own_places();
    std::vector<bool> known(size_, true);
    for (const size_t j : own) known[j] = false;
    SymmetricEntries& entries = quadratic_.prior_curvature;
    add_columns(priors, point, own, known, entries);
    // A heavy tail's is negative, and a Laplace prior's is all at its kink.
    for (size_t e = 0; e < entries.count(); ++e) {
      const size_t j = entries.rows[e];
      if (j != entries.columns[e]) continue;
      const Prior& prior = posterior_.parameters().prior(j);
      const bool kinked =
          prior.distribution == Distribution::kLaplace && j < model_.shape.coefficients();
      entries.values[e] =
          kinked ? std::pow(prior.root_curvature(0), 2) : std::abs(entries.values[e]);
    }
    drop_zeros(entries);
  }

  Posterior& posterior_;
  const Model& model_;
  const Probes& probes_;
  size_t size_;
  size_t held_;  // the dispersion's place if it is a scale, or else size_
  Vector steps_;
  Quadratic quadratic_;
};

}  // namespace

std::vector<size_t> scale_places(const Model& model) {
  std::vector<size_t> places;
  if (model.hierarchy.power != 0) places.push_back(model.hierarchy.dispersion);
  for (size_t j = model.shape.size(); j < model.dimension(); ++j) places.push_back(j);
  return places;
}

Quadratic measure_quadratic(Posterior& posterior, const Probes& probes, const Matrix& points,
                            double spread) {
  return QuadraticFitter(posterior, probes, spread).result(points);
}

}  // namespace bayesgpu
