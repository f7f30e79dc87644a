#include "init/search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "init/constraints.h"
#include "init/feasible.h"
#include "init/newton.h"
#include "init/propriety.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

// The natural parameters whose linear predictors are nearest to the guess's level.
Vector least_squares(const Model& model, Rows& rows, const Guess& guess, Workers& workers) {
  const auto likelihood = rows.squared_distance(guess.level);
  Model plain = model;
  plain.shape = likelihood->shape();
  plain.priors.assign(plain.shape.columns, Prior{});
  Posterior posterior(*likelihood, plain, workers);
  const Vector coefficients = find_mode(posterior, Vector(plain.shape.columns)).point;
  Vector natural = guess.natural;
  std::copy(coefficients.begin(), coefficients.end(), natural.begin());
  return natural;
}

Vector first_point(Posterior& posterior, Rows& rows, const Guess& guess, const Vector& init,
                   Workers& workers) {
  const Parameters& parameters = posterior.parameters();
  const double least = guess.small_coefficient();
  Vector point = parameters.from_natural(guess.natural, least);
  if (is_feasible(posterior, point)) return point;
  const Model& model = posterior.model();
  if (init.empty() && rows.extent().rows > 0 && model.shape.predictors == 1 && !model.ordinal &&
      rows.sample().owners == nullptr) {
    point = parameters.from_natural(least_squares(model, rows, guess, workers), least);
  }
  return feasible_by_init(posterior, point, init);
}

// A few rows can mislead, so their mode is only taken where it leads to the whole data's.
Mode climb(Posterior& posterior, const Vector& start, const Guess& guess, Subsample* subsample) {
  if (subsample == nullptr) return find_mode(posterior, start);
  const Vector head_start = subsample->mode(posterior.model(), start, guess);
  Evaluation both(Want::kValue, start.size(), 2);
  std::copy(start.begin(), start.end(), both.points.column(0));
  std::copy(head_start.begin(), head_start.end(), both.points.column(1));
  posterior.evaluate(both);
  if (both.values[1] > both.values[0]) {
    Mode mode = find_mode(posterior, head_start);
    if (mode.converged && std::isfinite(mode.factor->log_determinant())) return mode;
  }
  return find_mode(posterior, start);
}

bool is_log_concave(const Model& model, const Guess& guess) {
  const auto end = model.priors.begin() + static_cast<std::ptrdiff_t>(model.shape.coefficients());
  return end == model.priors.begin() ||
         (guess.log_concave &&
          std::all_of(model.priors.begin(), end, std::mem_fn(&Prior::is_log_concave)));
}

// Levels that are fully separated lose nothing if thresholds and slopes all grow together, which is
// no straight line in the logarithms of the gaps.
bool has_endless_gaps(Posterior& posterior, const Mode& mode) {
  if (!posterior.model().ordinal || posterior.model().shape.auxiliaries < 2) return false;
  Vector natural = mode.point;
  posterior.parameters().to_natural(natural.data());
  for (double& value : natural) value *= 1e4;
  Evaluation grown(Want::kValue,
                   Matrix(posterior.parameters().from_natural(std::move(natural), 1)));
  posterior.evaluate(grown);
  return grown.values[0] > mode.log_density;
}

void check_proper(Posterior& posterior, CurvedDensity& searched, const Mode& mode) {
  const std::vector<Prior>& priors = posterior.model().priors;
  const auto is_flat = [](const Prior& prior) { return prior.distribution == Distribution::kFlat; };
  if (std::any_of(priors.begin(), priors.end(), is_flat) &&
      (is_endless(searched, mode) || has_endless_gaps(posterior, mode))) {
    throw ImproperError("The posterior is improper.");
  }
  if (!std::isfinite(mode.factor->log_determinant())) {
    throw ModelError("The posterior's curvature is too large or too small to compute.");
  }
}

}  // namespace

Vector feasible_by_init(Posterior& posterior, Vector point, const Vector& init) {
  if (!init.empty()) {
    Vector user = posterior.parameters().to_user(point.data());
    for (size_t j = 0; j < init.size(); ++j) user[j] = std::isnan(init[j]) ? user[j] : init[j];
    point = posterior.parameters().from_user(std::move(user));
  }
  if (is_feasible(posterior, point)) return point;
  throw ModelError("No starting values were found at which every row is possible.");
}

ModeSearch search_modes(Likelihood& likelihood, const Model& model, Rows& rows, const Guess& guess,
                        const SearchSettings& settings, Workers& workers) {
  LogBarrier barrier(likelihood);
  Posterior posterior(barrier, model, workers);
  const bool bounded = guess.side != 0 && rows.extent().rows > 0;
  const Vector start = first_point(posterior, rows, guess, settings.init, workers);
  HeldAuxiliaries held(posterior);
  const bool log_concave = is_log_concave(model, guess);
  bool hold = guess.few_rows;
  Mode best = bounded ? find_barrier_mode(posterior, barrier, rows, guess.side, start)
              : hold  ? find_mode(held, start)
                      : climb(posterior, start, guess, log_concave ? settings.subsample : nullptr);
  if (!best.converged && is_spike(model, guess, start, best.point)) {
    hold = true;
    best = find_mode(held, start);
  }

  std::vector<WeightedMode> modes;
  if (rows.extent().rows > 0) {
    modes = list_modes(posterior, best, guess,
                       {settings.seed, settings.chains, rows.extent().weight, hold, log_concave});
  }
  CurvedDensity& searched = hold ? static_cast<CurvedDensity&>(held) : posterior;
  Approximation gaussian = approximate(searched, std::move(best), settings.seed);
  Mode& mode = gaussian.mode;
  check_proper(posterior, searched, mode);
  if (hold) mode.scaling = NoiseScaling::at(posterior, mode.point, *mode.factor);
  if (hold || !barrier.constraints().empty())
    gaussian.misfit = std::numeric_limits<double>::infinity();
  std::vector<Constraint> constraints;
  if (bounded) constraints = constraints_in_reach(posterior, barrier, rows, guess.side, mode);
  if (modes.size() < 2) modes = {{mode.point, 1}};
  return {std::move(gaussian), std::move(modes), std::move(constraints)};
}

}  // namespace bayesgpu
