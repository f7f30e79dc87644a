#include "sampler/independence/subsampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "native/remainders.h"

namespace bayesgpu {
namespace {

// It costs lp__ its exactness, so it must save half of the time, and a time that one notices.
constexpr double kLeastSaving = 2;
constexpr double kNoticeable = 1.25e8;

constexpr double kMaxRounding = 1e-6;  // in the log density, at one sd
constexpr size_t kTrialSteps = 127;
constexpr double kRowsInTests = 200;

Matrix directions_of(const Factor& factor, size_t dimension) {
  Matrix directions(dimension, dimension);
  for (size_t j = 0; j < dimension; ++j) directions(j, j) = 1;
  factor.solve_transposed(directions);
  return directions;
}

// The bounds need the rows at hand, and coefficients that are linear in the whitened point.
bool can_be_bounded(const Sampling& sampling) {
  const Data* data = sampling.rows.view();
  return data != nullptr && third_derivative_bound(data->family) != nullptr && !data->sparse &&
         data->rows > 0 && sampling.initial.mode.factor->is_dense() &&
         sampling.posterior.parameters().logarithms().empty();
}

}  // namespace

Subsampling::Subsampling(const Sampling& sampling, Likelihood& exact)
    : expansion_(exact, sampling.initial.mode.point, sampling.context.workers),
      posterior_(expansion_, sampling.posterior.model(), sampling.context.workers),
      whitened_(posterior_, sampling.initial.mode, &sampling.context.workers),
      directions_(directions_of(*sampling.initial.mode.factor, posterior_.dimension())) {}

std::unique_ptr<Subsampling> Subsampling::expand(const Sampling& sampling) {
  const auto host = sampling.rows.exact();
  return std::make_unique<Subsampling>(
      sampling, sampling.settings.is_single() ? *host : sampling.posterior.likelihood());
}

void Subsampling::bound_rows(const Sampling& sampling) {
  remainders_.reset();
  const Data& data = *sampling.rows.view();
  remainders_ = native::make_remainders(data, third_derivative_bound(data.family),
                                        {sampling.initial.mode.point, directions_, plan_.radius},
                                        sampling.context.workers);
}

std::unique_ptr<Subsampling> Subsampling::restore(const Sampling& sampling,
                                                  const SubsamplingPlan& plan) {
  if (!can_be_bounded(sampling)) throw FormatError("it is of another model");
  auto subsampling = expand(sampling);
  subsampling->plan_ = plan;
  subsampling->bound_rows(sampling);
  return subsampling;
}

std::unique_ptr<Subsampling> Subsampling::try_for(const Sampling& sampling, const Pilot& pilot,
                                                  const Costs& costs) {
  const FitSettings& settings = sampling.settings;
  if (!can_be_bounded(sampling)) return nullptr;
  const double draws = static_cast<double>(settings.chains) * settings.iter_sampling;
  const double full = draws * pilot.steps_per_draw() * costs.full_step();
  const double least = draws * pilot.steps_per_draw() * costs.subsampled_step(0);
  if (!settings.always_subsample &&
      full < std::max(kNoticeable, costs.bounding_rows() + kLeastSaving * least)) {
    return nullptr;
  }

  auto subsampling = expand(sampling);
  if (!(subsampling->expansion_.rounding(subsampling->directions_) < kMaxRounding)) return nullptr;
  SubsamplingPlan& plan = subsampling->plan_;
  plan.max_rows = settings.always_subsample ? kRowsInTests : costs.rows_worth_reading();

  // The wide region holds nearly all of the t's proposals, and the narrow one the Gaussian's. A row
  // of high leverage can make the wide one's bounds useless.
  const double typical = std::sqrt(static_cast<double>(sampling.posterior.dimension()));
  for (const double radius : {4 * (typical + 2), typical + 4}) {
    plan.radius = radius;
    subsampling->bound_rows(sampling);
    subsampling->try_out(pilot, costs, settings.seed);
    const double cost = draws * plan.cost_per_draw;
    if (settings.always_subsample ? plan.cost_per_draw < costs.subsampled_step(kRowsInTests)
                                  : kLeastSaving * cost < full) {
      return subsampling;
    }
  }
  return settings.always_subsample ? std::move(subsampling) : nullptr;
}

// Steps between the pilot's points, of both kinds.
void Subsampling::try_out(const Pilot& pilot, const Costs& costs, uint32_t seed) {
  Evaluation expanded(Want::kValue, pilot.points);
  whitened_.evaluate(expanded);
  const auto error_at = [&](size_t p) { return pilot.log_densities[p] - expanded.values[p]; };
  const auto chance = [](double log_ratio) { return std::exp(std::min(log_ratio, 0.0)); };
  double cost = 0;
  double ordinary_moves = 0;
  double subsampled_moves = 0;
  for (uint32_t p = 0; p < kTrialSteps; ++p) {
    const Vector from = pilot.points.copy_of_column(p);
    const Vector to = pilot.points.copy_of_column(p + 1);
    const bool subsampled = step().suits(from, to);
    cost += subsampled ? costs.subsampled_step(remainders_->rows_to_read(from, to))
                       : costs.ordinary_step();
    if (pilot.weights[p] == 0 || pilot.weights[p + 1] == 0) continue;
    const double log_ratio = std::log(pilot.weights[p + 1] / pilot.weights[p]);
    const Random random{seed, std::numeric_limits<uint32_t>::max(), 2};
    const double noise = subsampled ? remainders_->log_correction(from, to, random, p) -
                                          (error_at(p + 1) - error_at(p))
                                    : 0;
    ordinary_moves += pilot.weights[p] * chance(log_ratio);
    subsampled_moves += pilot.weights[p] * chance(log_ratio + noise);
    posterior_.workers().check_interrupt();
  }
  steps_per_draw_ = pilot.steps_per_draw(std::min(1.0, subsampled_moves / ordinary_moves));
  plan_.cost_per_draw = steps_per_draw_ * cost / kTrialSteps;

  double mean = 0;
  double squares = 0;
  for (size_t p = 0; p < expanded.count(); ++p) {
    if (pilot.weights[p] == 0) continue;
    const double share = pilot.weights[p] / static_cast<double>(expanded.count());
    mean += share * error_at(p);
    squares += share * error_at(p) * error_at(p);
  }
  plan_.error = std::sqrt(std::max(squares - mean * mean, 0.0));
}

}  // namespace bayesgpu
