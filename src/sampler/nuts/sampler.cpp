// NUTS, from its starts to its last draw.
#include <algorithm>
#include <limits>
#include <utility>

#include "run/supervisor.h"
#include "sampler/costs.h"
#include "sampler/nuts/ensemble.h"
#include "sampler/nuts/mode_coordinates.h"
#include "sampler/starts.h"

namespace bayesgpu {
namespace {

void announce(const Sampling& sampling, uint32_t done) {
  if (!sampling.context.on_nuts) return;
  const double left = sampling.initial.warmup.iterations + sampling.settings.iter_sampling - done;
  sampling.context.on_nuts(left * Costs(sampling.rows.extent(), sampling.settings).leapfrogs(),
                           sampling.initial.refusal);
}

void begin_nuts(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  Initialisation& initial = sampling.initial;
  // A chain that starts away from the mode takes a full warm-up to find its way.
  const double misfit = settings.has_init() || initial.modes.size() > 1
                            ? std::numeric_limits<double>::infinity()
                            : initial.misfit;
  initial.warmup = plan_warmup(misfit, settings.iter_warmup);
  announce(sampling, 0);
  const Matrix starts =
      chain_starts(settings, sampling.posterior, sampling.whitened, initial.modes);
  ChainStates chains;
  chains.single = settings.is_single();
  for (uint32_t id = 0; id < settings.chains; ++id) {
    chains.nuts.push_back(first_state(starts.copy_of_column(id), settings.adapt_delta));
  }
  sampling.run_state.begin(initial, std::move(chains));
}

std::vector<Chain> make_chains(const Sampling& sampling) {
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
    chains.emplace_back(shared, id, sampling.run_state.chains().nuts[id]);
  }
  return chains;
}

}  // namespace

void run_nuts(const Sampling& sampling) {
  if (sampling.run_state.started()) {
    announce(sampling, sampling.run_state.slowest());
  } else {
    begin_nuts(sampling);
  }
  Ensemble ensemble(make_chains(sampling), sampling.context.workers);
  const uint32_t warmup = sampling.initial.warmup.iterations;
  const auto record = [&](size_t id, const Chain& chain) {
    if (chain.iterations() <= warmup) return;
    const TransitionStatistics& statistics = chain.statistics();
    const Sample& sample = chain.sample();
    sampling.recorder.add(
        id, chain.iterations() - warmup - 1, sample.position, sample.log_density,
        {statistics.accept_stat, statistics.step_size, static_cast<double>(statistics.tree_depth),
         static_cast<double>(statistics.leapfrogs), statistics.divergent ? 1.0 : 0.0,
         sample.energy});
  };
  uint64_t passes = sampling.run_state.chains().passes;
  const auto advance = [&] {
    const bool moved = ensemble.advance(sampling.whitened, record);
    if (moved) ++passes;
    return moved;
  };
  const auto chains = [&] {
    ChainStates current;
    for (const Chain& chain : ensemble.chains()) current.nuts.push_back(chain.state());
    current.passes = passes;
    return current;
  };
  const auto iterations = [&] {
    uint32_t slowest = std::numeric_limits<uint32_t>::max();
    for (const Chain& chain : ensemble.chains()) slowest = std::min(slowest, chain.iterations());
    return slowest;
  };
  supervise(sampling, {advance, chains, iterations});
}

}  // namespace bayesgpu
