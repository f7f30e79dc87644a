// The independence sampler: whether to use it, its run, and whether to trust the result.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "run/shortcut.h"
#include "run/starts.h"

namespace bayesgpu {
namespace {

// Chains start at the mode, and one kept draw is all but independent of the last.
constexpr uint32_t kIndependenceWarmup = 10;

// A pilot that asks for more has seen weights so uneven that it has probably missed worse.
constexpr uint32_t kMaxSafeSteps = 15;

constexpr double kNegligibleCost = 2e7;
constexpr double kBatchCost = 2e8;  // so that progress shows
constexpr size_t kMaxBatchValues = size_t{1} << 19;

// A chain is stuck if it repeats a kept draw this often, and for this share of its length.
constexpr double kLongRepeat = 10;
constexpr double kLongShare = 0.005;

Refusal refusal_before_pilot(const Sampling& sampling) {
  const Survey& found = sampling.found;
  if (found.peaks.size() > 1) return Refusal::kSeveralModes;
  if (sampling.settings.algorithm == Algorithm::kIndependence) return Refusal::kNone;
  if (!found.log_concave) return Refusal::kNotLogConcave;
  const bool usable =
      std::isfinite(found.gaussian.misfit) && found.gaussian.mode.factor->is_dense();
  return usable ? Refusal::kNone : Refusal::kNotGaussian;
}

Matrix independence_starts(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  if (!settings.has_init()) return {sampling.posterior.dimension(), settings.chains};
  return chain_starts(settings, sampling.posterior, sampling.whitened, sampling.found.peaks);
}

void summarise(const IndependenceSampler& sampler, size_t rows, IndependenceReport& report) {
  double steps = 0;
  double moves = 0;
  double read = 0;
  uint64_t longest = 0;
  for (const IndependenceChain& chain : sampler.chains()) {
    steps += static_cast<double>(chain.steps);
    moves += static_cast<double>(chain.moves);
    read += chain.rows_read + static_cast<double>(chain.ordinary_steps) * static_cast<double>(rows);
    longest = std::max(longest, chain.longest_rejections);
  }
  report.acceptance = moves / steps;
  report.rows_per_step = read / steps;
  report.longest_rejection_run = static_cast<double>(longest);
}

Refusal draw_all(const Sampling& sampling, const Pilot& pilot, IndependenceSettings plan,
                 FitReport& report, IndependenceReport& figures) {
  const FitSettings& settings = sampling.settings;
  const uint32_t warmup = settings.iter_warmup.value_or(kIndependenceWarmup);
  plan.iterations = warmup + settings.iter_sampling;
  IndependenceSampler sampler(sampling.whitened, pilot.proposal, plan,
                              independence_starts(sampling), sampling.context.workers);
  const auto record = [&](size_t id, uint32_t iteration, const IndependenceChain& chain,
                          double accept_stat) {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    if (iteration < warmup) return;
    sampling.recorder.add(id, iteration - warmup, chain.position, chain.log_density,
                          {accept_stat, kNone, 0, 0, 0, kNone});
  };
  const double too_long =
      plan.steps_per_draw * std::max(kLongRepeat, kLongShare * settings.iter_sampling);
  bool stuck = false;
  while (!stuck && sampler.advance(record)) {
    summarise(sampler, sampling.data.rows, figures);
    stuck = figures.longest_rejection_run > too_long;
    sampling.show({sampler.iterations(), warmup, plan.iterations});
  }
  sampling.context.timeline.end_phase("sampling");
  // A run shorter than the pilot knows less of the weights than that did.
  const bool weighed = plan.thinned == nullptr && sampler.weights().count() >= kLongPilot;
  const WeightTail& weights = weighed ? sampler.weights() : pilot.tail;
  figures.pareto_k = weights.pareto_k();
  if (stuck) return Refusal::kStuck;
  if (has_heavy_tail(weights, weighed ? plan.steps_per_draw : 1)) return Refusal::kHeavyTail;
  report.algorithm = Algorithm::kIndependence;
  report.iter_warmup = warmup;
  report.passes = sampler.passes();
  return Refusal::kNone;
}

}  // namespace

Refusal run_independence(const Sampling& sampling, FitReport& report) {
  const FitSettings& settings = sampling.settings;
  const bool automatic = settings.algorithm == Algorithm::kAuto;
  const Approximation& gaussian = sampling.found.gaussian;
  if (const Refusal refusal = refusal_before_pilot(sampling); refusal != Refusal::kNone) {
    return refusal;
  }

  const Costs costs(sampling.data, settings);
  const Pilot pilot =
      run_pilot(sampling.whitened, gaussian, settings.seed,
                kLongPilot * costs.full_step() > kNegligibleCost, sampling.context.workers);
  IndependenceReport& figures = report.independence.emplace();
  figures.acceptance = pilot.acceptance();
  figures.pareto_k = pilot.tail.pareto_k();
  IndependenceSettings plan{settings.seed, pilot.steps_per_draw()};
  if (plan.steps_per_draw > (automatic ? kMaxSafeSteps : kMaxStepsPerDraw))
    return Refusal::kNotGaussian;
  if (automatic && has_heavy_tail(pilot.tail)) return Refusal::kHeavyTail;

  double cost = plan.steps_per_draw * costs.full_step();
  const std::unique_ptr<Shortcut> shortcut = Shortcut::plan(sampling, pilot, costs);
  std::optional<ThinnedStep> thinned;
  if (shortcut) {
    plan.thinned = &thinned.emplace(shortcut->step());
    plan.steps_per_draw = shortcut->steps_per_draw();
    cost = shortcut->cost_per_draw();
  }
  figures.steps_per_draw = static_cast<int>(plan.steps_per_draw);
  const double warmup = settings.iter_warmup.value_or(kIndependenceWarmup);
  if (automatic && cost * (1 + warmup / settings.iter_sampling) > costs.nuts(gaussian.misfit)) {
    return Refusal::kDearer;
  }
  sampling.context.timeline.end_phase("warmup");

  plan.points_at_once =
      std::min({plan.points_at_once, kMaxBatchValues / pilot.points.rows() + 1,
                32 + static_cast<size_t>(kBatchCost * plan.steps_per_draw / cost)});
  const Refusal refusal = draw_all(sampling, pilot, plan, report, figures);
  if (shortcut && refusal == Refusal::kNone) figures.lp_error = shortcut->error();
  return refusal;
}

}  // namespace bayesgpu
