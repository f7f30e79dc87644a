#include "run/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <sstream>
#include <utility>

#include "model/collinearity.h"
#include "model/whitened.h"
#include "native/native_likelihood.h"
#include "run/recorder.h"
#include "run/verify.h"
#include "sampler/approximation.h"
#include "sampler/ensemble.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

std::unique_ptr<Likelihood> load(const Data& data, const FitSettings& settings,
                                 const FitContext& context) {
  if (!settings.device) return native::make_likelihood(data, context.workers);
  self_test(data, *settings.device, context.workers);
  context.timeline.end_phase("device");
  return opencl::make_likelihood(data, *settings.device, context.workers, context.timeline);
}

double checked_noise(Likelihood& likelihood, const Data& data, const Matrix& points,
                     Workers& workers) {
  const double noise = rounding_noise(likelihood, data, points, workers);
  if (noise <= kMaxRoundingNoise) return noise;
  std::ostringstream message;
  message.precision(2);
  message << "single precision put errors with an sd of " << noise << " in the log density, and "
          << kMaxRoundingNoise << " is the limit";
  throw PrecisionError(message.str());
}

std::vector<std::vector<size_t>> find_collinear(Likelihood& likelihood, const Data& data,
                                                Workers& workers) {
  // With fewer rows than columns, every column is a combination of others, and that is no news.
  if (data.predictors.size() < 2 || data.rows < data.columns()) return {};
  auto sets = collinear_sets(likelihood, workers);
  if (sets.empty() || likelihood.resolution() <= kDoubleResolution) return sets;
  // Single precision also flags columns that are merely close.
  HostLikelihood host(data, workers);
  return collinear_sets(host, workers);
}

bool has_init(const FitSettings& settings) {
  return settings.init_radius || settings.init.columns() > 0;
}

Vector start_of(uint32_t chain, const FitSettings& settings, const Posterior& posterior,
                const Whitened& whitened) {
  const size_t dimension = posterior.dimension();
  Vector start = dispersed_start(dimension, settings.seed, chain);
  if (!has_init(settings)) return start;

  Matrix point(start);
  whitened.unwhiten(point);
  Vector parameters = posterior.to_user(point.column(0));
  for (size_t j = 0; j < dimension; ++j) {
    if (settings.init.columns() > 0 && !std::isnan(settings.init(j, chain))) {
      parameters[j] = settings.init(j, chain);
    } else if (settings.init_radius) {
      const double u = Random{settings.seed, chain, 1}.uniform(Purpose::kStart, j);
      parameters[j] = *settings.init_radius * (2 * u - 1);
    }
  }
  return whitened.whiten(posterior.from_user(parameters));
}

// Returns the number of passes.
size_t run_chains(Ensemble& ensemble, Whitened& whitened, const ChainSettings& settings,
                  Recorder& recorder, const FitContext& context) {
  const uint32_t warmup = settings.warmup.iterations;
  size_t passes = 0;
  bool warming = true;
  const auto record = [&](size_t id, const Chain& chain) {
    if (chain.iterations() > warmup) recorder.add(id, chain.iterations() - warmup - 1, chain);
  };
  while (ensemble.advance(whitened, record)) {
    ++passes;
    uint32_t slowest = std::numeric_limits<uint32_t>::max();
    for (const Chain& chain : ensemble.chains()) slowest = std::min(slowest, chain.iterations());
    if (warming && slowest >= warmup) {
      context.timeline.end_phase("warmup");
      warming = false;
    }
    if (context.on_progress)
      context.on_progress({slowest, warmup, warmup + settings.iter_sampling});
  }
  return passes;
}

}  // namespace

FitReport fit(const Data& data, const Prior& prior, const FitSettings& settings, DrawStore store,
              const FitContext& context) {
  Workers& workers = context.workers;
  FitReport report;
  const std::unique_ptr<Likelihood> likelihood = load(data, settings, context);
  context.timeline.end_phase("data");

  report.collinear = find_collinear(*likelihood, data, workers);
  Posterior posterior(*likelihood, data, prior, workers);
  const Approximation gaussian = approximate(posterior, settings.seed);
  Whitened whitened(posterior, gaussian.mode);
  // A first look, so that a hopeless run does not begin. The draws themselves decide, below.
  const bool single = settings.device && settings.device->single;
  if (single) checked_noise(*likelihood, data, gaussian.pilot, workers);
  context.timeline.end_phase("mode");

  // The user's starts may be anywhere, and the way in takes a full warm-up.
  const double misfit =
      has_init(settings) ? std::numeric_limits<double>::infinity() : gaussian.misfit;
  const ChainSettings chain_settings{settings.seed, plan_warmup(misfit, settings.iter_warmup),
                                     settings.iter_sampling, settings.adapt_delta,
                                     settings.max_depth};
  std::vector<Chain> chains;
  for (uint32_t id = 0; id < settings.chains; ++id) {
    chains.emplace_back(chain_settings, id, start_of(id, settings, posterior, whitened));
  }
  Ensemble ensemble(std::move(chains));
  Recorder recorder(settings, store, posterior, whitened);
  report.iter_warmup = chain_settings.warmup.iterations;
  report.passes = run_chains(ensemble, whitened, chain_settings, recorder, context);
  report.divergences = recorder.divergences();
  report.saturated_trees = recorder.saturated_trees();
  context.timeline.end_phase("sampling");

  if (single) {
    const Matrix draws = recorder.spaced_draws(gaussian.pilot.columns());
    report.rounding_noise = checked_noise(*likelihood, data, draws, workers);
  }
  report.convergence = diagnose(
      {store.draws, settings.kept_draws(), settings.chains, posterior.dimension() + 1}, workers);
  context.timeline.end_phase("diagnostics");
  return report;
}

}  // namespace bayesgpu
