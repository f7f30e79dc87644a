#include "init/pooled_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "init/feasible.h"
#include "init/laplace_search.h"
#include "init/newton.h"
#include "model/bordered_curvature.h"
#include "model/low_rank.h"
#include "multilevel/linearise.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr int kMaxRounds = 20;
constexpr int kMaxClimbingSteps = 100;
constexpr double kSettledGain = 0.1;  // in log density

// So many coordinates make warm-up dear, and leave it little to adapt.
constexpr size_t kManyEffects = 1000;

// Of a logarithm. It never gets less, and a climb moves it by at most 1 at a time.
constexpr double kLeastCurvature = 0.5;

Vector first_pooled_point(Posterior& posterior, const Guess& guess, const Vector& init) {
  const Parameters& parameters = posterior.parameters();
  const Hierarchy& hierarchy = posterior.model().hierarchy;
  Vector point = parameters.from_natural(guess.natural, guess.small_coefficient());
  point.resize(posterior.dimension());
  for (const Pool& pool : hierarchy.pools) {
    const double* scale = pool.scales.data();
    double* hypers = &point[pool.first_hyper];
    for (const GroupTerm& term : pool.terms) {
      for (size_t i = 0; i < term.width; ++i) hypers[i] = std::log(guess.spread / 4 / *scale++);
      hypers += term.hypers();
    }
  }
  if (const auto& prior = hierarchy.horseshoe) {
    const double log_sigma = hierarchy.power < 0 ? point[hierarchy.dispersion] : 0;
    point[prior->first_hyper] = std::log(prior->global_scale) + log_sigma;
    point[prior->first_hyper + 1] = std::log(prior->slab_scale);
  }
  if (is_feasible(posterior, point)) return point;
  return feasible_by_init(posterior, point, init);
}

// Of the pooled density, roughly. It is 1 for the normals and the horseshoe's local scales.
Vector pooled_diagonal(Posterior& posterior, Pooled& pooled, const Pooling& pooling,
                       const Vector& point, const Vector& model_point) {
  const Model& model = posterior.model();
  std::vector<bool> known(point.size());
  for (const size_t j : pooling.head) known[j] = true;
  for (const Pool& pool : model.hierarchy.pools) {
    for (size_t e = 0; e < pool.size(); ++e) {
      known[pool.first + e] = true;
      if (pool.is_horseshoe()) known[pool.first_hyper + e] = true;
    }
  }
  Vector diagonal(point.size(), 1.0);
  Vector of_rows;
  for (size_t j = 0; j < point.size(); ++j) {
    if (known[j]) continue;
    if (j < model.shape.coefficients() && !model.priors[j].is_positive()) {
      if (of_rows.empty()) of_rows = likelihood_diagonal(posterior, model_point);
      diagonal[j] =
          of_rows[j] + std::pow(posterior.parameters().prior(j).root_curvature(point[j]), 2);
      continue;
    }
    const double bend = bend_along(pooled, point, {j}, 0.01)[j];
    diagonal[j] = std::max(std::abs(bend), kLeastCurvature);
  }
  return diagonal;
}

// Where the data does not bound the head, one of its whitened axes is a ridge.
void check_head(const Model& model, const Pooling& pooling, Pooled& pooled, const Mode& mode) {
  constexpr double kLeap = 100;
  const auto is_flat = [&](size_t j) {
    return model.priors[j].distribution == Distribution::kFlat;
  };
  if (std::none_of(pooling.head.begin(), pooling.head.end(), is_flat)) return;
  Evaluation ends(Want::kValue, mode.point.size(), 2);
  for (const size_t j : pooling.head) {
    for (size_t p = 0; p < 2; ++p) {
      std::copy(mode.point.begin(), mode.point.end(), ends.points.column(p));
      ends.points(j, p) += p == 0 ? -kLeap : kLeap;
    }
    pooled.evaluate(ends);
    if (ends.values[0] > mode.log_density - 1 || ends.values[1] > mode.log_density - 1) {
      throw ImproperError("The posterior is improper.");
    }
  }
}

// Where the effects leave nothing but rounding, sigma falls until it is that.
void check_residual(const Model& model, const Guess& guess, const Vector& point) {
  const double rounding = 1e-14 * std::max(guess.spread, std::abs(guess.level));
  if (model.linear && model.shape.auxiliaries > 0 &&
      std::exp(point[model.shape.coefficients()]) < rounding) {
    throw ExactFitError("The model fits every row exactly.");
  }
}

}  // namespace

// The pooled density's mode is that of Laplace's approximation to the hyperparameters' own, if the
// pooling is taken there. So the two are found in turns, unless levels are tied together, which a
// pooling ignores.
ModeSearch pooled_search(Posterior& posterior, const Rows& rows, const Guess& guess,
                         const SearchSettings& settings, Workers& workers, Pooling& pooling) {
  const Model& model = posterior.model();
  Vector point = first_pooled_point(posterior, guess, settings.init);
  const bool is_mode =
      model.hierarchy.has_tied_levels() && climb_laplace(posterior, rows, guess.spread, point);
  Mode mode{};
  for (int round = 0; round < kMaxRounds && !mode.converged; ++round) {
    pooling = linearise(posterior, point, guess.spread);
    Pooled pooled(posterior, pooling, workers);
    mode.point = point;
    pooled.from_model(mode.point.data());
    const Vector diagonal = pooled_diagonal(posterior, pooled, pooling, mode.point, point);
    mode.factor = diagonal_factor(diagonal, workers);
    if (!std::isfinite(mode.factor->log_determinant()))
      throw ImproperError("The posterior is improper.");
    Vector reach(point.size(), std::numeric_limits<double>::infinity());
    for (size_t j = model.shape.coefficients(); j < reach.size(); ++j) {
      if (!model.ordinal || j >= model.shape.size()) reach[j] = std::sqrt(diagonal[j]);
    }
    Whitened whitened(pooled, mode);
    const Climb top = climb_from_zero(whitened, reach, is_mode ? 0 : kMaxClimbingSteps);
    Matrix moved(top.point);
    whitened.unwhiten(moved);
    mode = {moved.values(), mode.factor, top.log_density, top.gain < kSettledGain};
    point = mode.point;
    pooled.to_model(point.data());
    check_residual(model, guess, point);
  }

  Pooled pooled(posterior, pooling, workers);
  check_head(model, pooling, pooled, mode);
  const bool plain = mode.converged && !model.hierarchy.horseshoe &&
                     !model.hierarchy.has_tied_levels() && model.hierarchy.effects >= kManyEffects;
  Whitened whitened(pooled, mode);
  if (!plain) mode.factor = with_extreme_directions(whitened);
  Matrix pilot = pilot_points(point.size(), settings.seed);
  whitened.restore(pilot);
  const double misfit = plain ? kNearlyGaussian : std::numeric_limits<double>::infinity();
  return {{std::move(mode), std::move(pilot), {}, misfit}, {{point, 1}}, {}, plain};
}

}  // namespace bayesgpu
