#include "sampler/nuts/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "sampler/costs.h"
#include "sampler/nuts/ensemble.h"
#include "sampler/nuts/mode_coordinates.h"
#include "sampler/nuts/trial.h"
#include "sampler/starts.h"
#include "sampler/trace.h"
#include "support/pareto.h"

namespace bayesgpu {
namespace {

void announce(const Sampling& sampling, uint32_t done) {
  if (!sampling.context.on_nuts) return;
  const double left = sampling.initial.warmup.iterations + sampling.settings.iter_sampling - done;
  sampling.context.on_nuts(left * Costs(sampling.rows.extent(), sampling.settings).leapfrogs(),
                           sampling.initial.refusal);
}

std::vector<Chain> make_chains(const Sampling& sampling,
                               const std::vector<NutsChainState>& states) {
  const FitSettings& settings = sampling.settings;
  const Initialisation& initial = sampling.initial;
  ChainSettings shared{settings.seed, initial.warmup, settings.iter_sampling, settings.adapt_delta,
                       settings.max_depth};
  if (!initial.constraints.empty())
    shared.constraints = std::make_shared<std::vector<Constraint>>(initial.constraints);
  if (initial.modes.size() > 1 && settings.mode_jumps) {
    shared.modes = std::make_shared<ModeList>(mode_coordinates(sampling));
  }
  std::vector<Chain> chains;
  for (uint32_t id = 0; id < settings.chains; ++id) {
    chains.emplace_back(shared, id, states[id]);
  }
  return chains;
}

struct SavedNuts : SamplerState {
  std::vector<NutsChainState> states;
  std::optional<Trial> trial;

  const char* name() const override { return "nuts"; }
  size_t chains() const override { return states.size(); }
  Want want() const override { return Want::kGradient; }

  ChainPosition position(size_t id) const override {
    return {states[id].position, states[id].log_density, states[id].iterations};
  }

  SamplerDiagnostics diagnostics(size_t /*rows*/) const override {
    SamplerDiagnostics sums;
    for (const NutsChainState& chain : states) {
      sums.divergences += chain.divergences;
      sums.saturated_trees += chain.saturated_trees;
    }
    if (trial) sums.steps_per_draw = trial->trajectories_per_draw;
    return sums;
  }

  // The released layout ends with a field of the independence sampler's, left empty.
  void save_chains(Writer& writer) const override { writer(states, trial, WeightTail()); }

  SharedState load_chains(Reader& reader, uint64_t iterations) const override {
    auto loaded = std::make_shared<SavedNuts>();
    WeightTail no_weights;
    reader(loaded->states, loaded->trial, no_weights);
    for (const auto& chain : loaded->states) reader.require(chain.iterations <= iterations);
    return loaded;
  }

  std::unique_ptr<Sampler> resume(const Sampling& sampling) const override;
};

class Nuts : public Sampler {
 public:
  Nuts(const Sampling& sampling, const std::vector<NutsChainState>& states,
       std::optional<Trial> trial)
      : sampling_(sampling),
        warmup_(sampling.initial.warmup.iterations),
        ensemble_(make_chains(sampling, states), sampling.context.workers),
        trial_(std::move(trial)) {
    if (!trial_) return;
    if (trial_->traces.empty()) {
      ensemble_.release(trial_->trajectories_per_draw);
    } else {
      ensemble_.hold_at(warmup_);
    }
  }

  bool advance() override {
    if (trial_ && !trial_->traces.empty() && iterations() == warmup_) judge(*trial_);
    const auto on_iteration = [&](size_t id, const Chain& chain) { record(id, chain); };
    if (!ensemble_.advance(sampling_.whitened, on_iteration)) return false;
    ++passes_;
    if (warming_ && iterations() >= warmup_) {
      sampling_.context.timeline.end_phase("warmup");
      warming_ = false;
    }
    return true;
  }

  SharedState state() const override {
    auto saved = std::make_shared<SavedNuts>();
    for (const Chain& chain : ensemble_.chains()) saved->states.push_back(chain.state());
    saved->trial = trial_;
    return saved;
  }

  uint32_t iterations() const override {
    uint32_t slowest = std::numeric_limits<uint32_t>::max();
    for (const Chain& chain : ensemble_.chains()) slowest = std::min(slowest, chain.iterations());
    return slowest;
  }

  uint64_t passes() const override { return passes_; }

 private:
  void judge(Trial& trial) {
    constexpr double kMargin = 1.25;  // a short run misses some of a slow parameter's spread
    const double each = kMargin * iterations_per_effective_draw(
                                      trial.traces, warmup_ - sampling_.initial.warmup.adapting(),
                                      sampling_.context.workers);
    trial = {{}, static_cast<uint32_t>(std::ceil(steps_per_draw(each, kMostTrajectoriesPerDraw)))};
    ensemble_.release(trial.trajectories_per_draw);
  }

  void record(size_t id, const Chain& chain) {
    if (chain.iterations() <= sampling_.initial.warmup.adapting()) return;
    if (trial_ && chain.iterations() <= warmup_) {
      Matrix point(chain.sample().position);
      sampling_.whitened.restore(point);
      add_to_trace(sampling_.posterior, point.column(0), trial_->traces.at(id));
      return;
    }
    const TransitionStatistics& statistics = chain.statistics();
    const Sample& sample = chain.sample();
    sampling_.recorder.add(
        id, chain.iterations() - warmup_ - 1, sample.position, sample.log_density,
        {statistics.accept_stat, statistics.step_size, static_cast<double>(statistics.tree_depth),
         static_cast<double>(statistics.leapfrogs), statistics.divergent ? 1.0 : 0.0,
         sample.energy});
  }

  const Sampling& sampling_;
  uint32_t warmup_;
  Ensemble ensemble_;
  std::optional<Trial> trial_;
  uint64_t passes_ = 0;
  bool warming_ = true;
};

std::unique_ptr<Sampler> SavedNuts::resume(const Sampling& sampling) const {
  uint32_t slowest = states[0].iterations;
  for (const NutsChainState& chain : states) slowest = std::min(slowest, chain.iterations);
  announce(sampling, slowest);
  return std::make_unique<Nuts>(sampling, states, trial);
}

}  // namespace

std::unique_ptr<Sampler> begin_nuts(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  Initialisation& initial = sampling.initial;
  // A chain that starts away from the mode takes a full warm-up to find its way.
  const double misfit = settings.has_init() || initial.modes.size() > 1
                            ? std::numeric_limits<double>::infinity()
                            : initial.misfit;
  initial.warmup = plan_warmup(misfit, settings.iter_warmup, initial.pooling.has_value());
  announce(sampling, 0);
  const Matrix starts =
      chain_starts(settings, sampling.posterior, sampling.whitened, initial.modes);
  std::vector<NutsChainState> states;
  for (uint32_t id = 0; id < settings.chains; ++id) {
    states.push_back(first_state(starts.copy_of_column(id), settings.adapt_delta));
  }
  std::optional<Trial> trial;
  if (initial.warmup.adapting() < initial.warmup.iterations)
    trial = Trial{std::vector<Vector>(settings.chains)};
  return std::make_unique<Nuts>(sampling, states, std::move(trial));
}

SharedState load_nuts(Reader& /*reader*/) { return std::make_shared<SavedNuts>(); }

}  // namespace bayesgpu
