#include "run/modes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "run/verify.h"
#include "sampler/newton.h"
#include "sampler/propriety.h"
#include "support/errors.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr double kShifts[] = {1, -1, 2, -2, 0.5, -0.5};  // of the intercept, in spreads
constexpr uint32_t kMinRandomStarts = 4;
constexpr uint32_t kMaxRandomStarts = 32;
constexpr double kSmallShare = 0.01;  // of the spread: the start of a coefficient that is positive
constexpr double kDistinct = 2;       // modes are this many standard deviations apart
constexpr double kVanished = 14;  // a fall in log(sigma) by this much is no fit, but a spike
constexpr int kMaxShrinks = 60;

bool all_finite(const double* values, size_t count) {
  return std::all_of(values, values + count, [](double x) { return std::isfinite(x); });
}

bool is_feasible(Density& density, const Vector& point) {
  Evaluation here(Want::kGradient, Matrix(point));
  density.evaluate(here);
  return std::isfinite(here.values[0]) && all_finite(here.gradients.column(0), point.size());
}

// The natural parameters whose linear predictors are nearest to the guess's level.
Vector least_squares(const Model& model, Data data, const Guess& guess, Workers& workers) {
  const Vector level(data.user_row(data.rows - 1) + 1, guess.level);
  data.family = {"gaussian", "identity"};
  data.response = level.data();
  Model plain = model;
  plain.shape = data.shape();
  plain.priors.assign(data.columns(), Prior{});
  HostLikelihood likelihood(data, workers);
  Posterior posterior(likelihood, plain, workers);
  const Vector coefficients = find_mode(posterior, Vector(data.columns())).point;
  Vector natural = guess.natural;
  std::copy(coefficients.begin(), coefficients.end(), natural.begin());
  return natural;
}

Vector first_point(Posterior& posterior, const Data& data, const Guess& guess, const Vector& init,
                   Workers& workers) {
  const Parameters& parameters = posterior.parameters();
  const double least = kSmallShare * guess.spread;
  Vector point = parameters.from_natural(guess.natural, least);
  if (is_feasible(posterior, point)) return point;
  if (!init.empty()) {
    Vector user = parameters.to_user(point.data());
    for (size_t j = 0; j < user.size(); ++j) user[j] = std::isnan(init[j]) ? user[j] : init[j];
    point = parameters.from_user(std::move(user));
  } else if (data.rows > 0 && data.family.predictors == 1 && !data.family.ordinal) {
    point = parameters.from_natural(least_squares(posterior.model(), data, guess, workers), least);
  }
  if (is_feasible(posterior, point)) return point;
  throw ModelError("No starting values were found at which every row is possible.");
}

// The first starts move the intercept alone, which finds clusters. The rest move every coefficient,
// in opposite pairs.
Vector dispersed_natural(const Model& model, const Guess& guess, Vector natural, uint32_t start,
                         uint32_t seed) {
  constexpr auto kShiftCount = static_cast<uint32_t>(std::size(kShifts));
  if (start < kShiftCount && model.intercept) {
    natural[0] += kShifts[start] * guess.spread;
  } else {
    const double sd = (start % 2 == 0 ? 2 : -2) * guess.spread /
                      std::sqrt(static_cast<double>(model.shape.columns));
    const Random random{seed, start / 2, 2};
    for (size_t j = 0; j < model.shape.coefficients(); ++j) {
      natural[j] += sd * random.normal(Purpose::kStart, j);
    }
  }
  // A narrow Cauchy is drawn to the nearest cluster, where a wide bell would cover them all.
  if (guess.heavy_tails) {
    natural[model.shape.coefficients()] /= 10;
    natural.back() = 1;
  }
  return natural;
}

Mode climb_from_afar(Posterior& posterior, const Guess& guess, const Vector& home, uint32_t start,
                     uint32_t seed) {
  Vector natural = home;
  posterior.parameters().to_natural(natural.data());
  Vector offset = posterior.parameters().from_natural(
      dispersed_natural(posterior.model(), guess, std::move(natural), start, seed),
      kSmallShare * guess.spread);
  for (size_t j = 0; j < offset.size(); ++j) offset[j] -= home[j];
  Vector point = feasible_sums(posterior, Matrix(home), Matrix(std::move(offset))).values();
  if (posterior.model().shape.auxiliaries > 0) {
    HeldAuxiliaries held(posterior);
    point = find_mode(held, std::move(point)).point;
  }
  return find_mode(posterior, std::move(point));
}

double log_mass(const Mode& mode) { return mode.log_density - mode.factor->log_determinant(); }

bool is_peak(const Mode& mode) { return mode.converged && std::isfinite(log_mass(mode)); }

bool is_near(const Mode& mode, Vector point) {
  for (size_t j = 0; j < point.size(); ++j) point[j] -= mode.point[j];
  const Vector whitened = mode.factor->multiply_transposed(point);
  return dot(whitened, whitened) < kDistinct * kDistinct;
}

// Replaces `best` if it finds a mode with more mass. A peak is listed if another sample could well
// have favoured it: the difference of two log likelihoods varies as the root of the rows.
std::vector<Peak> find_peaks(Posterior& posterior, Mode& best, const Guess& guess,
                             const SurveySettings& settings, double total_weight) {
  std::vector<Peak> peaks;  // with the log mass as the share, until the end
  if (is_peak(best)) peaks.push_back({best.point, log_mass(best)});
  const Vector home = best.point;
  const uint32_t starts = static_cast<uint32_t>(std::size(kShifts)) +
                          std::clamp(settings.chains, kMinRandomStarts, kMaxRandomStarts);
  for (uint32_t start = 0; start < starts; ++start) {
    Mode mode = climb_from_afar(posterior, guess, home, start, settings.seed);
    const auto is_this = [&](const Peak& peak) { return is_near(mode, peak.point); };
    if (!is_peak(mode) || std::any_of(peaks.begin(), peaks.end(), is_this)) continue;
    peaks.push_back({mode.point, log_mass(mode)});
    if (!is_peak(best) || log_mass(mode) > log_mass(best)) best = std::move(mode);
  }

  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const Peak& a, const Peak& b) { return a.share > b.share; });
  const double top = log_mass(best);
  const double reach = std::max(30.0, 3 * std::sqrt(total_weight));
  while (!peaks.empty() && peaks.back().share < top - reach) peaks.pop_back();
  double total = 0;
  for (Peak& peak : peaks) total += peak.share = std::exp(peak.share - top);
  for (Peak& peak : peaks) peak.share /= total;
  return peaks;
}

void check_proper(CurvedDensity& density, const Model& model, const Mode& mode) {
  const std::vector<Prior>& priors = model.priors;
  const auto is_flat = [](const Prior& prior) { return prior.distribution == Distribution::kFlat; };
  if (std::none_of(priors.begin(), priors.end(), is_flat)) return;
  if (is_endless(density, mode)) throw ImproperError("The posterior is improper.");
}

// For a density that rises without end as sigma falls, though there is little mass there.
Survey survey_with_held_noise(Posterior& posterior, const Vector& start, uint32_t seed) {
  HeldAuxiliaries held(posterior);
  Approximation gaussian = approximate(held, find_mode(held, start), seed);
  check_proper(held, posterior.model(), gaussian.mode);
  gaussian.misfit = std::numeric_limits<double>::infinity();
  std::vector<Peak> peaks{{gaussian.mode.point, 1}};
  return {std::move(gaussian), std::move(peaks)};
}

}  // namespace

Matrix feasible_sums(Density& density, const Matrix& anchors, Matrix offsets) {
  Evaluation sums(Want::kGradient, anchors);
  for (int shrinks = 0; shrinks <= kMaxShrinks; ++shrinks) {
    sums.points = anchors;
    sums.points += offsets;
    density.evaluate(sums);
    bool done = true;
    for (size_t p = 0; p < sums.count(); ++p) {
      if (std::isfinite(sums.values[p]) && all_finite(sums.gradients.column(p), anchors.rows())) continue;
      done = false;
      // An anchor may lie on a boundary, where only one side is allowed.
      const double factor = shrinks + 1 < kMaxShrinks ? -0.5 : 0;
      for (size_t j = 0; j < anchors.rows(); ++j) offsets(j, p) *= factor;
    }
    if (done) break;
  }
  return std::move(sums.points);
}

Survey survey(Posterior& posterior, const Data& data, const Guess& guess,
              const SurveySettings& settings, Workers& workers) {
  const Vector start = first_point(posterior, data, guess, settings.init, workers);
  if (guess.interpolates) return survey_with_held_noise(posterior, start, settings.seed);

  Mode best = find_mode(posterior, start);
  const std::vector<Prior>& priors = posterior.model().priors;
  const auto coefficients = static_cast<std::ptrdiff_t>(posterior.model().shape.coefficients());
  const bool log_concave =
      guess.log_concave && std::all_of(priors.begin(), priors.begin() + coefficients,
                                       [](const Prior& prior) { return prior.is_log_concave(); });
  std::vector<Peak> peaks;
  if (!log_concave && data.rows > 0 && coefficients > 0) {
    peaks = find_peaks(posterior, best, guess, settings, data.total_weight());
  }
  if (guess.heavy_tails && !best.converged) {
    const size_t sigma = posterior.model().shape.coefficients();
    if (best.point[sigma] < start[sigma] - kVanished) {
      return survey_with_held_noise(posterior, start, settings.seed);
    }
  }
  Approximation gaussian = approximate(posterior, std::move(best), settings.seed);
  check_proper(posterior, posterior.model(), gaussian.mode);
  if (!std::isfinite(gaussian.mode.factor->log_determinant())) {
    throw ModelError("The posterior's curvature is too large or too small to compute.");
  }
  if (peaks.size() < 2) peaks = {{gaussian.mode.point, 1}};
  return {std::move(gaussian), std::move(peaks)};
}

}  // namespace bayesgpu
