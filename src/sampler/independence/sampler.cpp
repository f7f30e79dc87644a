// The independence sampler: whether to use it, its run, and whether to trust the result.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "run/summary.h"
#include "run/supervisor.h"
#include "sampler/independence/subsampling.h"
#include "sampler/starts.h"

namespace bayesgpu {
namespace {

// Chains start at the mode, and one kept draw is all but independent of the last.
constexpr uint32_t kIndependenceWarmup = 10;

// A pilot that asks for more has seen weights so uneven that it has probably missed worse.
constexpr uint32_t kMaxSafeSteps = 15;

constexpr double kNegligibleCost = 2e7;
constexpr double kBatchCost = 2e8;    // so that progress shows
constexpr size_t kBlockPoints = 128;  // a device takes as long for fewer
constexpr size_t kMaxBatchValues = size_t{1} << 19;

// A chain is stuck if it repeats a kept draw this often, and for this share of its length.
constexpr double kLongRepeat = 10;
constexpr double kLongShare = 0.005;

bool has_no_other_way(const FitSettings& settings) {
  return settings.remote && settings.remote->reloaded;
}

Refusal refusal_before_pilot(const Sampling& sampling, const ModeSearch& found) {
  if (sampling.initial.pooling) return Refusal::kHierarchical;
  if (found.modes.size() > 1) return Refusal::kSeveralModes;
  if (sampling.settings.algorithm == Algorithm::kIndependence) return Refusal::kNone;
  if (!found.log_concave && !has_no_other_way(sampling.settings)) return Refusal::kNotLogConcave;
  const bool usable =
      std::isfinite(found.gaussian.misfit) && found.gaussian.mode.factor->is_dense();
  return usable ? Refusal::kNone : Refusal::kNotGaussian;
}

double cost_per_draw(const IndependencePlan& plan, const Costs& costs) {
  return plan.subsampling ? plan.subsampling->cost_per_draw
                          : plan.steps_per_draw * costs.full_step();
}

Matrix independence_starts(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  if (!settings.has_init()) return {sampling.posterior.dimension(), settings.chains};
  return chain_starts(settings, sampling.posterior, sampling.whitened, sampling.initial.modes);
}

// Unless it refuses, it begins the run state, and may leave a subsampling that is ready.
Refusal begin_independence(const Sampling& sampling, const ModeSearch& found,
                           std::unique_ptr<Subsampling>& subsampling) {
  const FitSettings& settings = sampling.settings;
  const bool automatic = settings.algorithm == Algorithm::kAuto;
  if (const Refusal refusal = refusal_before_pilot(sampling, found); refusal != Refusal::kNone) {
    return refusal;
  }

  const Costs costs(sampling.rows.extent(), settings);
  const Pilot pilot =
      run_pilot(sampling.whitened, found.gaussian, settings.seed,
                kLongPilot * costs.full_step() > kNegligibleCost, sampling.context.workers);
  Initialisation& initial = sampling.initial;
  initial.refused = {pilot.acceptance(), pilot.tail.pareto_k()};
  IndependencePlan plan{pilot.proposal, pilot.steps_per_draw(), pilot.tail};
  if (plan.steps_per_draw > (automatic ? kMaxSafeSteps : kMaxStepsPerDraw))
    return Refusal::kNotGaussian;
  if (automatic && has_heavy_tail(pilot.tail)) return Refusal::kHeavyTail;

  subsampling = Subsampling::try_for(sampling, pilot, costs);
  if (subsampling) {
    plan.subsampling = subsampling->plan();
    plan.steps_per_draw = subsampling->steps_per_draw();
  }
  initial.refused->steps_per_draw = static_cast<int>(plan.steps_per_draw);
  initial.warmup = {settings.iter_warmup.value_or(kIndependenceWarmup), {}};
  const double length = 1 + static_cast<double>(initial.warmup.iterations) / settings.iter_sampling;
  if (automatic && !has_no_other_way(settings) &&
      cost_per_draw(plan, costs) * length > costs.nuts(initial.misfit)) {
    return Refusal::kDearer;
  }

  ChainStates chains;
  chains.single = settings.is_single();
  chains.independence =
      first_state(sampling.whitened, plan.proposal, independence_starts(sampling));
  initial.refused.reset();
  initial.independence = std::move(plan);
  sampling.run_state.begin(initial, std::move(chains));
  return Refusal::kNone;
}

bool is_stuck(const Sampling& sampling, const IndependenceState& state) {
  const double too_long = sampling.initial.independence->steps_per_draw *
                          std::max(kLongRepeat, kLongShare * sampling.settings.iter_sampling);
  return std::any_of(state.chains.begin(), state.chains.end(), [&](const IndependenceChain& chain) {
    return static_cast<double>(chain.longest_rejections) > too_long;
  });
}

void draw_all(const Sampling& sampling, const SubsampledStep* subsampled) {
  const IndependencePlan& plan = *sampling.initial.independence;
  const uint32_t warmup = sampling.initial.warmup.iterations;
  IndependenceSettings settings{sampling.settings.seed, plan.steps_per_draw,
                                warmup + sampling.settings.iter_sampling};
  settings.subsampled = subsampled;
  const double cost = cost_per_draw(plan, Costs(sampling.rows.extent(), sampling.settings));
  size_t brief = 32 + static_cast<size_t>(kBatchCost * plan.steps_per_draw / cost);
  if (brief > kBlockPoints) brief -= brief % kBlockPoints;
  // A round trip to remote rows is dear, so there progress shows less often.
  settings.points_at_once =
      std::min({settings.points_at_once, kMaxBatchValues / plan.proposal.dimension() + 1,
                sampling.settings.remote ? settings.points_at_once : brief});
  const uint64_t passes = sampling.run_state.chains().passes;
  IndependenceSampler sampler(sampling.whitened, plan.proposal, settings,
                              sampling.run_state.chains().independence, sampling.context.workers);
  const auto record = [&](size_t id, uint32_t iteration, const IndependenceChain& chain,
                          double accept_stat) {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    if (iteration < warmup) return;
    sampling.recorder.add(id, iteration - warmup, chain.position, chain.log_density,
                          {accept_stat, kNone, 0, 0, 0, kNone});
  };
  supervise(sampling,
            {[&] { return !is_stuck(sampling, sampler.state()) && sampler.advance(record); },
             [&] {
               return ChainStates{{}, sampler.state(), passes + sampler.passes()};
             },
             [&] { return sampler.iterations(); }});
}

}  // namespace

Refusal run_independence(const Sampling& sampling, const ModeSearch* found) {
  std::unique_ptr<Subsampling> subsampling;
  Initialisation& initial = sampling.initial;
  if (found != nullptr) {
    const Refusal refusal = begin_independence(sampling, *found, subsampling);
    if (refusal != Refusal::kNone) return refusal;
  } else if (initial.independence->subsampling) {
    subsampling = Subsampling::restore(sampling, *initial.independence->subsampling);
  }
  sampling.context.timeline.end_phase("warmup");
  std::optional<SubsampledStep> subsampled;
  draw_all(sampling, subsampling ? &subsampled.emplace(subsampling->step()) : nullptr);

  const IndependenceState& state = sampling.run_state.chains().independence;
  const auto [weights, steps] = telling_weights(*initial.independence, state);
  const bool stuck = is_stuck(sampling, state);
  if (!stuck && !has_heavy_tail(weights, steps)) return Refusal::kNone;
  initial.refused = independence_report(*initial.independence, state, sampling.rows.extent().rows);
  initial.independence.reset();
  sampling.run_state.clear();
  return stuck ? Refusal::kStuck : Refusal::kHeavyTail;
}

}  // namespace bayesgpu
