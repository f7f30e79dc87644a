#include "model/hierarchy.h"

#include <algorithm>
#include <cmath>

#include "model/covariance.h"

namespace bayesgpu {
namespace {

// Calls `visit(term, its first effect in a level, its first hyperparameter)`.
template <class Visit>
void for_each_term(const Pool& pool, Visit visit) {
  size_t effect = 0;
  size_t hyper = pool.first_hyper;
  for (const GroupTerm& term : pool.terms) {
    visit(term, effect, hyper);
    effect += term.width;
    hyper += term.hypers();
  }
}

// Calls `visit(place)` for each of the horseshoe's scales.
template <class Visit>
void for_each_scale(const Hierarchy& hierarchy, Visit visit) {
  if (!hierarchy.horseshoe) return;
  visit(hierarchy.horseshoe->first_hyper);
  visit(hierarchy.horseshoe->first_hyper + 1);
  for (const Pool& pool : hierarchy.pools) {
    for (size_t j = 0; pool.is_horseshoe() && j < pool.levels; ++j) visit(pool.first_hyper + j);
  }
}

// `effects` are the term's own in the first level.
void move_intercepts(const Pool& pool, const GroupTerm& term, double sign, double* effects) {
  for (size_t i = 1; i < term.centres.size(); ++i) {
    for (size_t level = 0; level < pool.levels; ++level) {
      effects[level * pool.width] += sign * term.centres[i] * effects[level * pool.width + i];
    }
  }
}

// Of the logarithm of a half Student t.
PriorTerms log_half_t(double x, double df) {
  const double square = std::exp(2 * x);
  return {x - (df + 1) / 2 * std::log1p(square / df), 1 - (df + 1) * square / (df + square)};
}

double horseshoe_log_prior(const Hierarchy& hierarchy, const Horseshoe& prior, const double* point,
                           double log_sigma, double* gradient, double& sigma_slope) {
  const size_t global = prior.first_hyper;
  double value = 0;
  for_each_scale(hierarchy, [&](size_t place) {
    PriorTerms terms{};
    if (place == global) {
      terms = log_half_t(point[place] - log_sigma - std::log(prior.global_scale), 1);
      sigma_slope -= terms.slope;
    } else if (place == global + 1) {
      // Its square is inverse gamma.
      const double x = point[place] - std::log(prior.slab_scale);
      terms = {-prior.slab_df * (x + std::exp(-2 * x) / 2), prior.slab_df * std::expm1(-2 * x)};
    } else {
      terms = log_half_t(point[place], prior.local_df);
    }
    value += terms.value;
    if (gradient != nullptr) gradient[place] += terms.slope;
  });
  return value;
}

// 1 / (global local)^2 + 1 / slab^2, in the natural units. The last term is given.
double horseshoe_precision(const Pool& pool, size_t level, const double* point, double log_global,
                           double of_slab) {
  const double own = std::exp(-2 * (log_global + point[pool.first_hyper + level]));
  return (own + of_slab) / (pool.scales[level] * pool.scales[level]);
}

// Minus half of b' P b over a pool's levels. Adds to the slopes in the effects and the precisions.
double pool_log_density(const Pool& pool, const Precisions& at, const double* effects,
                        double* gradient, Vector& slopes) {
  const size_t width = pool.width;
  const Vector product =
      pool.structure ? pool.structure->times(effects, pool.levels, width) : Vector();
  const double* tied = pool.structure ? product.data() : effects;
  double value = 0;
  for (size_t a = 0; a < width; ++a) {
    for (size_t b = 0; b < width; ++b) {
      const double* precision = &at.values[a * width + b];
      double shared = 0;
      for (size_t j = 0; j < pool.levels; ++j) {
        const double slope = -effects[j * width + a] * tied[j * width + b] / 2;
        gradient[j * width + a] -= precision[j * at.step] * tied[j * width + b];
        value += precision[j * at.step] * slope;
        if (at.step > 0) slopes[j] = slope;
        shared += slope;
      }
      if (at.step == 0) slopes[a * width + b] = shared;
    }
  }
  return value;
}

// Beyond the flat priors of its pools' own terms.
double bym2_log_prior(const Hierarchy& hierarchy, const Bym2& prior, const double* point,
                      double* gradient) {
  const size_t first = hierarchy.pools[prior.independent].first_hyper;
  const size_t second = hierarchy.pools[prior.spatial].first_hyper;
  const double sd = std::hypot(std::exp(point[first]), std::exp(point[second]));
  const double odds = std::exp(2 * (point[second] - point[first]));
  const double share = odds / (1 + odds);
  const PriorTerms of_sd = prior.sd.at(sd);
  const PriorTerms of_odds = prior.share.at(odds);
  const double along = of_sd.slope * sd + 1;
  const double across = 2 * (of_odds.slope * odds + 1);
  gradient[first] += along * (1 - share) - across - 1;
  gradient[second] += along * share + across - 1;
  return of_sd.value + of_odds.value + std::log(sd * odds) - point[first] - point[second];
}

void add_spatial(const Hierarchy& hierarchy, const Bym2& prior, double sign, double* point) {
  const Pool& spatial = hierarchy.pools[prior.spatial];
  for (size_t j = 0; j < spatial.levels; ++j)
    point[hierarchy.pools[prior.independent].first + j] += sign * point[spatial.first + j];
}

}  // namespace

bool Hierarchy::has_tied_levels() const {
  return std::any_of(pools.begin(), pools.end(),
                     [](const Pool& pool) { return pool.basis || pool.structure; });
}

Precisions Hierarchy::precisions(const Pool& pool, const double* point) const {
  Precisions result;
  if (horseshoe && pool.is_horseshoe()) {
    const double* shared = point + horseshoe->first_hyper;
    const double slab = std::exp(-2 * shared[1]);
    LogProduct determinant;
    result = {Vector(pool.levels), 1};
    for (size_t j = 0; j < pool.levels; ++j) {
      result.values[j] = horseshoe_precision(pool, j, point, shared[0], slab);
      determinant.times(result.values[j]);
    }
    result.log_root = determinant.value() / 2;
    return result;
  }
  result.values.resize(pool.width * pool.width);
  for_each_term(pool, [&](const GroupTerm& term, size_t effect, size_t hyper) {
    const Covariance covariance(term.width, point + hyper, &pool.scales[effect]);
    for (size_t i = 0; i < term.width; ++i) {
      for (size_t j = 0; j < term.width; ++j) {
        result.values[(effect + i) * pool.width + effect + j] = covariance.precision(i, j);
      }
    }
    result.log_root += static_cast<double>(pool.levels) * covariance.log_root();
  });
  return result;
}

void Hierarchy::pull_back(const Pool& pool, const double* point, const Precisions& at,
                          const Vector& slopes, double root_slope, double* gradient) const {
  if (horseshoe && pool.is_horseshoe()) {
    const size_t global = horseshoe->first_hyper;
    const double slab = std::exp(-2 * point[global + 1]);
    for (size_t j = 0; j < pool.levels; ++j) {
      const double of_all = -2 * slopes[j] * at.values[j] - root_slope;
      const double of_slab = of_all * slab / (at.values[j] * pool.scales[j] * pool.scales[j]);
      gradient[pool.first_hyper + j] += of_all - of_slab;
      gradient[global] += of_all - of_slab;
      gradient[global + 1] += of_slab;
    }
  }
  for_each_term(pool, [&](const GroupTerm& term, size_t effect, size_t hyper) {
    Covariance(term.width, point + hyper, &pool.scales[effect])
        .pull_back(&slopes[effect * (pool.width + 1)], pool.width,
                   root_slope * static_cast<double>(pool.levels), gradient + hyper);
  });
}

double Hierarchy::hyper_log_prior(const Pool& pool, const double* point) const {
  const double log_sigma = power < 0 ? point[dispersion] : 0;
  double value = 0;
  for_each_term(pool, [&](const GroupTerm& term, size_t /*effect*/, size_t hyper) {
    Vector slopes(term.hypers());
    double sigma_slope = 0;
    value += term_log_prior(term, point + hyper, log_sigma, slopes.data(), sigma_slope);
  });
  return value;
}

double Hierarchy::horseshoe_log_density(const double* point) const {
  double sigma_slope = 0;
  double value = horseshoe_log_prior(*this, horseshoe.value(), point,
                                     power < 0 ? point[dispersion] : 0, nullptr, sigma_slope);
  for (const Pool& pool : pools) {
    if (!pool.is_horseshoe()) continue;
    const Precisions at = precisions(pool, point);
    value += at.log_root;
    for (size_t j = 0; j < pool.levels; ++j)
      value -= at.values[j] * point[pool.first + j] * point[pool.first + j] / 2;
  }
  return value;
}

double Hierarchy::local_log_density(const Pool& pool, size_t level, const double* point) const {
  const Horseshoe& prior = horseshoe.value();
  const double* shared = point + prior.first_hyper;
  const double precision =
      horseshoe_precision(pool, level, point, shared[0], std::exp(-2 * shared[1]));
  const double coefficient = point[pool.first + level];
  return log_half_t(point[pool.first_hyper + level], prior.local_df).value +
         (std::log(precision) - precision * coefficient * coefficient) / 2;
}

double Hierarchy::log_prior(const double* point, double* gradient) const {
  const bool has_sigma = power < 0;
  const double log_sigma = has_sigma ? point[dispersion] : 0;
  double sigma_slope = 0;
  double value = 0;
  if (horseshoe)
    value = horseshoe_log_prior(*this, *horseshoe, point, log_sigma, gradient, sigma_slope);
  for (const Pool& pool : pools) {
    const Precisions at = precisions(pool, point);
    Vector slopes(at.values.size());
    value +=
        at.log_root + pool_log_density(pool, at, point + pool.first, gradient + pool.first, slopes);
    pull_back(pool, point, at, slopes, 1, gradient);
    for_each_term(pool, [&](const GroupTerm& term, size_t /*effect*/, size_t hyper) {
      value += term_log_prior(term, point + hyper, log_sigma, gradient + hyper, sigma_slope);
    });
  }
  for (const Bym2& prior : bym2) value += bym2_log_prior(*this, prior, point, gradient);
  if (has_sigma) gradient[dispersion] += sigma_slope;
  return value;
}

void Hierarchy::to_user(double* point) const {
  for_each_scale(*this, [&](size_t place) { point[place] = std::exp(point[place]); });
  for (const Pool& pool : pools) {
    for_each_term(pool, [&](const GroupTerm& term, size_t effect, size_t hyper) {
      term_to_user(term, point + hyper);
      move_intercepts(pool, term, -1, point + pool.first + effect);
    });
  }
  for (const Bym2& prior : bym2) {
    double& sd = point[pools[prior.independent].first_hyper];
    double& share = point[pools[prior.spatial].first_hyper];
    sd = std::hypot(sd, share);
    share = std::pow(share / sd, 2);
    add_spatial(*this, prior, 1, point);
  }
}

void Hierarchy::from_user(double* point) const {
  for (const Bym2& prior : bym2) {
    double& first = point[pools[prior.independent].first_hyper];
    double& second = point[pools[prior.spatial].first_hyper];
    const double share = std::min(second, 1 - 1e-16);
    second = first * std::sqrt(share);
    first *= std::sqrt(1 - share);
    add_spatial(*this, prior, -1, point);
  }
  for_each_scale(*this, [&](size_t place) { point[place] = std::log(point[place]); });
  for (const Pool& pool : pools) {
    for_each_term(pool, [&](const GroupTerm& term, size_t effect, size_t hyper) {
      term_from_user(term, point + hyper);
      move_intercepts(pool, term, 1, point + pool.first + effect);
    });
  }
}

}  // namespace bayesgpu
