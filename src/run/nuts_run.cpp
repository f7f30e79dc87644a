// NUTS, from its starts to its last draw.
#include <algorithm>
#include <limits>
#include <utility>

#include "run/sampling.h"
#include "run/starts.h"
#include "sampler/ensemble.h"

namespace bayesgpu {
namespace {

std::vector<Chain> make_chains(const Sampling& sampling, FitReport& report) {
  const FitSettings& settings = sampling.settings;
  const Survey& found = sampling.found;
  // A chain that starts away from the mode takes a full warm-up to find its way.
  const double misfit = settings.has_init() || found.peaks.size() > 1
                            ? std::numeric_limits<double>::infinity()
                            : found.gaussian.misfit;
  ChainSettings chain_settings{settings.seed, plan_warmup(misfit, settings.iter_warmup),
                               settings.iter_sampling, settings.adapt_delta, settings.max_depth};
  if (!found.walls.empty()) chain_settings.walls = std::make_shared<std::vector<Wall>>(found.walls);
  report.iter_warmup = chain_settings.warmup.iterations;

  const Matrix starts = chain_starts(settings, sampling.posterior, sampling.whitened, found.peaks);
  std::vector<Chain> chains;
  for (uint32_t id = 0; id < settings.chains; ++id) {
    chains.emplace_back(chain_settings, id, starts.copy_of_column(id));
  }
  return chains;
}

}  // namespace

void run_nuts(const Sampling& sampling, FitReport& report) {
  Ensemble ensemble(make_chains(sampling, report), sampling.context.workers);
  const uint32_t warmup = report.iter_warmup;
  const auto record = [&](size_t id, const Chain& chain) {
    if (chain.iterations() <= warmup) return;
    const TransitionStatistics& statistics = chain.statistics();
    if (statistics.divergent) ++report.divergences;
    if (statistics.tree_depth == sampling.settings.max_depth) ++report.saturated_trees;
    const Sample& sample = chain.sample();
    sampling.recorder.add(
        id, chain.iterations() - warmup - 1, sample.position, sample.log_density,
        {statistics.accept_stat, statistics.step_size, static_cast<double>(statistics.tree_depth),
         static_cast<double>(statistics.leapfrogs), statistics.divergent ? 1.0 : 0.0,
         sample.energy});
  };
  bool warming = true;
  while (ensemble.advance(sampling.whitened, record)) {
    ++report.passes;
    uint32_t slowest = std::numeric_limits<uint32_t>::max();
    for (const Chain& chain : ensemble.chains()) slowest = std::min(slowest, chain.iterations());
    if (warming && slowest >= warmup) {
      sampling.context.timeline.end_phase("warmup");
      warming = false;
    }
    sampling.show({slowest, warmup, warmup + sampling.settings.iter_sampling});
  }
  sampling.context.timeline.end_phase("sampling");
}

}  // namespace bayesgpu
