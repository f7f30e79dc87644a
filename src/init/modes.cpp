#include "init/modes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "init/feasible.h"
#include "init/newton.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr double kShifts[] = {1, -1, 2, -2, 0.5, -0.5};  // of the intercept, in spreads
constexpr auto kShiftCount = static_cast<uint32_t>(std::size(kShifts));
constexpr uint32_t kMinRandomStarts = 4;
constexpr uint32_t kMaxRandomStarts = 32;
constexpr double kDistinct = 2;        // modes are this many standard deviations apart
constexpr double kNegligible = 7;      // in log mass: about a thousandth
constexpr double kClusterLoss = 1.5;   // in log likelihood, for each row; a few outliers lose more
constexpr double kRowsPerColumn = 20;  // with fewer, a Student t has modes on chance subsets
constexpr double kVanished = 14;       // a fall in log(sigma)
constexpr double kFirm = 1000;         // a factor in the priors' scale
constexpr double kNoConflict = 2;      // in log density

// The first starts move the intercept alone, which finds clusters. The rest move every coefficient,
// in opposite pairs.
Vector dispersed(const Model& model, const Guess& guess, Vector natural, uint32_t start,
                 uint32_t seed) {
  if (start < kShiftCount && model.intercept) {
    natural[0] += kShifts[start] * guess.spread;
    return natural;
  }
  const double sd = (start % 2 == 0 ? 2 : -2) * guess.spread /
                    std::sqrt(static_cast<double>(model.shape.columns));
  const Random random{seed, start / 2, 2};
  for (size_t j = 0; j < model.shape.coefficients(); ++j) {
    natural[j] += sd * random.normal(Purpose::kStart, j);
  }
  return natural;
}

// A narrow prior with heavy tails can keep a mode of its own, against the data.
Vector at_prior_locations(const Parameters& parameters, size_t coefficients, Vector natural) {
  const auto is_heavy = [&](size_t j) {
    return j < coefficients && parameters.prior(j).distribution == Distribution::kStudent;
  };
  for (size_t j = 0; j < coefficients; ++j) {
    if (is_heavy(j) && !parameters.is_anchor(j)) natural[j] = parameters.prior(j).location;
  }
  for (const Parameters::Anchor& anchor : parameters.anchors()) {
    if (!is_heavy(anchor.index)) continue;
    natural[anchor.index] +=
        parameters.prior(anchor.index).location - parameters.anchored(anchor, natural.data());
  }
  return natural;
}

// The coefficients move first, and then everything.
Mode climb_from(Vector natural, Posterior& posterior, const Guess& guess, const Vector& home,
                bool hold_auxiliaries) {
  const Shape& shape = posterior.model().shape;
  // A narrow Cauchy is drawn to the nearest cluster, where a wide bell would cover them all.
  if (guess.heavy_tails && !hold_auxiliaries) {
    natural[shape.coefficients()] /= 10;
    natural.back() = 1;
  }
  Vector offset =
      posterior.parameters().from_natural(std::move(natural), guess.small_coefficient());
  for (size_t j = 0; j < offset.size(); ++j) offset[j] -= home[j];
  HeldAuxiliaries held(posterior);
  Mode mode =
      find_mode(held, feasible_sums(posterior, Matrix(home), Matrix(std::move(offset))).values());
  if (hold_auxiliaries || shape.auxiliaries == 0) return mode;
  return find_mode(posterior, std::move(mode.point));
}

bool has_location(const Prior& prior) {
  return prior.distribution != Distribution::kFlat && !prior.is_positive();
}

// How far the coefficients' log prior is below its top.
double prior_deficit(const Parameters& parameters, size_t coefficients, const Vector& natural) {
  double deficit = 0;
  for (size_t j = 0; j < coefficients; ++j) {
    if (parameters.is_anchor(j) || !has_location(parameters.prior(j))) continue;
    deficit -= parameters.prior(j).at(natural[j]).value;
  }
  for (const Parameters::Anchor& anchor : parameters.anchors()) {
    const Prior& prior = parameters.prior(anchor.index);
    if (has_location(prior)) deficit -= prior.at(parameters.anchored(anchor, natural.data())).value;
  }
  return deficit;
}

// From the mode that there would be if the coefficients' priors were this many times as firm.
Mode climb_through(double firmness, Posterior& posterior, const Vector& home) {
  Model altered = posterior.model();
  for (size_t j = 0; j < altered.shape.coefficients(); ++j) {
    if (has_location(altered.priors[j])) altered.priors[j].rate *= firmness;
  }
  Posterior other(posterior.likelihood(), altered, posterior.workers());
  const bool usable = is_feasible(other, home);
  return find_mode(posterior, usable ? find_mode(other, home).point : home);
}

double log_mass(const Mode& mode) { return mode.log_density - mode.factor->log_determinant(); }

bool is_usable(const Mode& mode) { return mode.converged && std::isfinite(log_mass(mode)); }

bool is_near(const Mode& mode, Vector point) {
  for (size_t j = 0; j < point.size(); ++j) point[j] -= mode.point[j];
  const Vector whitened = mode.factor->multiply_transposed(point);
  return dot(whitened, whitened) < kDistinct * kDistinct;
}

}  // namespace

bool is_spike(const Model& model, const Guess& guess, const Vector& from, const Vector& to) {
  const size_t sigma = model.shape.coefficients();
  return guess.heavy_tails && to[sigma] < from[sigma] - kVanished;
}

std::vector<WeightedMode> list_modes(Posterior& posterior, Mode& best, const Guess& guess,
                                     const MultistartSettings& search) {
  const Model& model = posterior.model();
  std::vector<WeightedMode> modes;  // with the log mass as the share, until the end
  if (is_usable(best)) modes.push_back({best.point, log_mass(best)});
  const Vector home = best.point;
  Vector natural = home;
  posterior.parameters().to_natural(natural.data());
  const auto consider = [&](Mode mode) {
    const auto is_this = [&](const WeightedMode& weighted) {
      return is_near(mode, weighted.point);
    };
    if (!is_usable(mode) || is_spike(model, guess, home, mode.point) ||
        std::any_of(modes.begin(), modes.end(), is_this)) {
      return;
    }
    modes.push_back({mode.point, log_mass(mode)});
    if (!is_usable(best) || log_mass(mode) > log_mass(best)) best = std::move(mode);
  };
  const uint32_t starts =
      kShiftCount + std::clamp(search.chains, kMinRandomStarts, kMaxRandomStarts);
  for (uint32_t start = 0; !search.log_concave && start <= starts; ++start) {
    Vector away = start < starts ? dispersed(model, guess, natural, start, search.seed)
                                 : at_prior_locations(posterior.parameters(),
                                                      model.shape.coefficients(), natural);
    consider(climb_from(std::move(away), posterior, guess, home, search.hold_auxiliaries));
  }
  // Where the priors and the data conflict, a dispersion gives each a mode: it is small where the
  // data is fitted, and large where the data is put down to noise.
  const double deficit = prior_deficit(posterior.parameters(), model.shape.coefficients(), natural);
  if (model.shape.auxiliaries > 0 && !model.ordinal && !search.hold_auxiliaries && deficit > 0) {
    consider(climb_through(1 / kFirm, posterior, home));
    if (deficit > kNoConflict) consider(climb_through(kFirm, posterior, home));
  }

  std::stable_sort(modes.begin(), modes.end(),
                   [](const WeightedMode& a, const WeightedMode& b) { return a.share > b.share; });
  const double top = log_mass(best);
  const bool shows_clusters =
      guess.heavy_tails &&
      search.total_weight >= kRowsPerColumn * static_cast<double>(model.shape.columns);
  const double reach =
      std::max(kNegligible, shows_clusters ? kClusterLoss * search.total_weight : 0);
  while (!modes.empty() && modes.back().share < top - reach) modes.pop_back();
  double total = 0;
  for (WeightedMode& weighted : modes) total += weighted.share = std::exp(weighted.share - top);
  for (WeightedMode& weighted : modes) weighted.share /= total;
  return modes;
}

}  // namespace bayesgpu
