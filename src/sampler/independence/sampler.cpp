#include "sampler/independence/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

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

struct IndependencePlan {
  Proposal proposal;
  uint32_t steps_per_draw = 1;
  WeightTail pilot_tail = {};
  std::optional<SubsamplingPlan> subsampling = {};

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.proposal, self.steps_per_draw, self.pilot_tail, self.subsampling);
    archive.require(self.steps_per_draw > 0);
  }
};

bool has_no_other_way(const FitSettings& settings) {
  return settings.remote && settings.remote->reloaded;
}

Refusal refusal_before_pilot(const Sampling& sampling, const ModeSearch& found) {
  if (sampling.initial.pooling) return Refusal::kHierarchical;
  if (found.modes.size() > 1) return Refusal::kSeveralModes;
  if (sampling.settings.algorithm == "independence") return Refusal::kNone;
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

IndependenceSettings step_settings(const Sampling& sampling, const IndependencePlan& plan,
                                   const SubsampledStep* subsampled) {
  IndependenceSettings settings{
      sampling.settings.seed, plan.steps_per_draw,
      sampling.initial.warmup.iterations + sampling.settings.iter_sampling};
  settings.subsampled = subsampled;
  const double cost = cost_per_draw(plan, Costs(sampling.rows.extent(), sampling.settings));
  size_t brief = 32 + static_cast<size_t>(kBatchCost * plan.steps_per_draw / cost);
  if (brief > kBlockPoints) brief -= brief % kBlockPoints;
  // A round trip to remote rows is dear, so there progress shows less often.
  settings.points_at_once =
      std::min({settings.points_at_once, kMaxBatchValues / plan.proposal.dimension() + 1,
                sampling.settings.remote ? settings.points_at_once : brief});
  return settings;
}

// The weights that say most about a run's tail, and the steps for each draw that they stand for. A
// run shorter than the pilot knows less of them than that did.
std::pair<const WeightTail&, uint32_t> telling_weights(const IndependencePlan& plan,
                                                       const IndependenceState& state) {
  if (plan.subsampling || state.weights.count() < kLongPilot) return {plan.pilot_tail, 1};
  return {state.weights, plan.steps_per_draw};
}

IndependenceReport report_on(const IndependencePlan& plan, const IndependenceState& state,
                             size_t rows) {
  double steps = 0;
  double moves = 0;
  double read = 0;
  uint64_t longest = 0;
  for (const IndependenceChain& chain : state.chains) {
    steps += static_cast<double>(chain.steps);
    moves += static_cast<double>(chain.moves);
    read += chain.rows_read + static_cast<double>(chain.ordinary_steps) * static_cast<double>(rows);
    longest = std::max(longest, chain.longest_rejections);
  }
  return {moves / steps, telling_weights(plan, state).first.pareto_k(),
          static_cast<int>(plan.steps_per_draw), static_cast<double>(longest), read / steps};
}

class SavedIndependence : public SamplerState {
 public:
  explicit SavedIndependence(IndependencePlan plan, IndependenceState state = {})
      : plan_(std::move(plan)), state_(std::move(state)) {}

  const char* name() const override { return "independence"; }
  size_t chains() const override { return state_.chains.size(); }
  Want want() const override { return Want::kValue; }
  bool has_exact_densities() const override { return !plan_.subsampling; }

  ChainPosition position(size_t id) const override {
    const IndependenceChain& chain = state_.chains[id];
    return {chain.position, chain.log_density, chain.steps / plan_.steps_per_draw};
  }

  SamplerDiagnostics diagnostics(size_t rows) const override {
    IndependenceReport report = report_on(plan_, state_, rows);
    if (plan_.subsampling) report.lp_error = plan_.subsampling->error;
    return {0, 0, report};
  }

  void save_plan(Writer& writer) const override { writer(plan_); }

  // The released layout starts with the chains of NUTS, left empty.
  void save_chains(Writer& writer) const override { writer(Vector(), state_); }

  SharedState load_chains(Reader& reader, uint64_t iterations) const override {
    Vector no_chains;
    IndependenceState state;
    reader(no_chains, state);
    for (const IndependenceChain& chain : state.chains) {
      reader.require(chain.steps == state.chains[0].steps &&
                     chain.steps <= iterations * plan_.steps_per_draw);
    }
    return std::make_shared<SavedIndependence>(plan_, std::move(state));
  }

  std::unique_ptr<Sampler> resume(const Sampling& sampling) const override;

 private:
  IndependencePlan plan_;
  IndependenceState state_;
};

class Independence : public Sampler {
 public:
  Independence(const Sampling& sampling, IndependencePlan plan, IndependenceState state,
               std::unique_ptr<Subsampling> subsampling)
      : sampling_(sampling),
        plan_(std::move(plan)),
        subsampling_(std::move(subsampling)),
        chains_(sampling.whitened, plan_.proposal,
                step_settings(sampling, plan_,
                              subsampling_ ? &step_.emplace(subsampling_->step()) : nullptr),
                std::move(state), sampling.context.workers) {
    sampling.context.timeline.end_phase("warmup");
  }

  bool advance() override {
    const uint32_t warmup = sampling_.initial.warmup.iterations;
    std::vector<std::vector<Draw>> draws(sampling_.settings.chains);
    const auto note = [&](size_t id, uint32_t iteration, const IndependenceChain& chain,
                          double accept_stat) {
      if (iteration < warmup) return;
      draws[id].push_back({iteration - warmup, chain.position, chain.log_density, accept_stat});
    };
    return !is_stuck() && chains_.advance(note, [&] { record(draws); });
  }

  SharedState state() const override {
    return std::make_shared<SavedIndependence>(plan_, chains_.state());
  }
  uint32_t iterations() const override { return chains_.iterations(); }
  uint64_t passes() const override { return chains_.passes(); }

  bool accept_draws() override {
    const auto [weights, steps] = telling_weights(plan_, chains_.state());
    if (!is_stuck() && !has_heavy_tail(weights, steps)) return true;
    sampling_.initial.refusal = is_stuck() ? Refusal::kStuck : Refusal::kHeavyTail;
    sampling_.initial.refused = report_on(plan_, chains_.state(), sampling_.rows.extent().rows);
    return false;
  }

 private:
  struct Draw {
    uint32_t iteration;
    Vector position;
    double log_density;
    double accept_stat;
  };

  // This takes longer than the steps did, so all threads share it. Every chain has as many.
  void record(const std::vector<std::vector<Draw>>& draws) const {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    constexpr size_t kDrawsPerTask = 16;
    const size_t each = draws[0].size();
    sampling_.context.workers.for_ranges(
        draws.size() * each, kDrawsPerTask, [&](size_t first, size_t end) {
          for (size_t d = first; d < end; ++d) {
            const Draw& draw = draws[d / each][d % each];
            sampling_.recorder.add(d / each, draw.iteration, draw.position, draw.log_density,
                                   {draw.accept_stat, kNone, 0, 0, 0, kNone});
          }
        });
  }

  bool is_stuck() const {
    const double too_long =
        plan_.steps_per_draw * std::max(kLongRepeat, kLongShare * sampling_.settings.iter_sampling);
    const std::vector<IndependenceChain>& chains = chains_.state().chains;
    return std::any_of(chains.begin(), chains.end(), [&](const IndependenceChain& chain) {
      return static_cast<double>(chain.longest_rejections) > too_long;
    });
  }

  const Sampling& sampling_;
  IndependencePlan plan_;
  std::unique_ptr<Subsampling> subsampling_;
  std::optional<SubsampledStep> step_;
  IndependenceChains chains_;
};

std::unique_ptr<Sampler> SavedIndependence::resume(const Sampling& sampling) const {
  return std::make_unique<Independence>(
      sampling, plan_, state_,
      plan_.subsampling ? Subsampling::restore(sampling, *plan_.subsampling) : nullptr);
}

}  // namespace

std::unique_ptr<Sampler> begin_independence(const Sampling& sampling, const ModeSearch& found) {
  const FitSettings& settings = sampling.settings;
  Initialisation& initial = sampling.initial;
  const auto refuse = [&](Refusal why) {
    initial.refusal = why;
    return nullptr;
  };
  if (const Refusal why = refusal_before_pilot(sampling, found); why != Refusal::kNone)
    return refuse(why);

  const bool automatic = settings.algorithm == "auto";
  const Costs costs(sampling.rows.extent(), settings);
  const Pilot pilot =
      run_pilot(sampling.whitened, found.gaussian, settings.seed,
                kLongPilot * costs.full_step() > kNegligibleCost, sampling.context.workers);
  initial.refused = {pilot.acceptance(), pilot.tail.pareto_k()};
  IndependencePlan plan{pilot.proposal, pilot.steps_per_draw(), pilot.tail};
  if (plan.steps_per_draw > (automatic ? kMaxSafeSteps : kMaxStepsPerDraw))
    return refuse(Refusal::kNotGaussian);
  if (automatic && has_heavy_tail(pilot.tail)) return refuse(Refusal::kHeavyTail);

  auto subsampling = Subsampling::try_for(sampling, pilot, costs);
  if (subsampling) {
    plan.subsampling = subsampling->plan();
    plan.steps_per_draw = subsampling->steps_per_draw();
  }
  initial.refused->steps_per_draw = static_cast<int>(plan.steps_per_draw);
  initial.warmup = {settings.iter_warmup.value_or(kIndependenceWarmup), {}};
  const double length = 1 + static_cast<double>(initial.warmup.iterations) / settings.iter_sampling;
  if (automatic && !has_no_other_way(settings) &&
      cost_per_draw(plan, costs) * length > costs.nuts(initial.misfit)) {
    return refuse(Refusal::kDearer);
  }

  initial.refused.reset();
  auto state = first_state(sampling.whitened, plan.proposal, independence_starts(sampling));
  return std::make_unique<Independence>(sampling, std::move(plan), std::move(state),
                                        std::move(subsampling));
}

SharedState load_independence(Reader& reader) {
  IndependencePlan plan;
  reader(plan);
  return std::make_shared<SavedIndependence>(std::move(plan));
}

}  // namespace bayesgpu
