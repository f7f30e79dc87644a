#include "run/fit.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <sstream>
#include <utility>

#include "model/collinearity.h"
#include "model/whitened.h"
#include "native/native_likelihood.h"
#include "run/recorder.h"
#include "run/starts.h"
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

double checked_noise(Posterior& posterior, const Data& data, Matrix points, Workers& workers) {
  for (size_t p = 0; p < points.columns(); ++p) posterior.parameters().to_natural(points.column(p));
  const double noise = rounding_noise(posterior.likelihood(), data, points, workers);
  if (noise <= kMaxRoundingNoise) return noise;
  std::ostringstream message;
  message.precision(2);
  message << "single precision put errors with an sd of " << noise << " in the log density, and "
          << kMaxRoundingNoise << " is the limit";
  throw PrecisionError(message.str());
}

std::vector<std::vector<size_t>> find_collinear(Likelihood& likelihood, const Data& data,
                                                Workers& workers) {
  auto sets = collinear_sets(likelihood, workers);
  if (sets.empty() || likelihood.resolution() <= kDoubleResolution) return sets;
  // Single precision also flags columns that are merely close.
  HostLikelihood host(data, workers);
  return collinear_sets(host, workers);
}

// What fails in single precision may be its range, and no fault of the model.
Survey checked_survey(Posterior& posterior, const Data& data, const Guess& guess,
                      const FitSettings& settings, Workers& workers) {
  const SurveySettings search{
      settings.seed, settings.chains,
      settings.init.columns() > 0 ? settings.init.copy_of_column(0) : Vector()};
  if (!settings.is_single())
    return survey(posterior.likelihood(), posterior.model(), data, guess, search, workers);
  try {
    Survey found = survey(posterior.likelihood(), posterior.model(), data, guess, search, workers);
    // A first look, so that a hopeless run does not begin. The draws themselves decide.
    checked_noise(posterior, data, found.gaussian.pilot, workers);
    return found;
  } catch (const ModelError&) {
    throw PrecisionError("single precision found no mode");
  } catch (const ImproperError&) {
    throw PrecisionError("single precision cannot tell whether the posterior is proper");
  }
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

FitReport fit(const Data& data, const Model& model, const Guess& guess, const FitSettings& settings,
              DrawStore store, const FitContext& context) {
  Workers& workers = context.workers;
  FitReport report;
  const std::unique_ptr<Likelihood> likelihood = load(data, settings, context);
  context.timeline.end_phase("data");

  if (settings.find_collinear) report.collinear = find_collinear(*likelihood, data, workers);
  Posterior posterior(*likelihood, model, workers);
  const Survey found = checked_survey(posterior, data, guess, settings, workers);
  const Approximation& gaussian = found.gaussian;
  for (const Peak& peak : found.peaks) {
    report.peaks.push_back({posterior.parameters().to_user(peak.point.data()), peak.share});
  }
  Whitened whitened(posterior, gaussian.mode);
  const Matrix starts = chain_starts(settings, posterior, whitened, found.peaks);
  context.timeline.end_phase("mode");

  // A chain that starts away from the mode takes a full warm-up to find its way.
  const double misfit = settings.has_init() || found.peaks.size() > 1
                            ? std::numeric_limits<double>::infinity()
                            : gaussian.misfit;
  ChainSettings chain_settings{settings.seed, plan_warmup(misfit, settings.iter_warmup),
                               settings.iter_sampling, settings.adapt_delta, settings.max_depth};
  if (!found.walls.empty()) chain_settings.walls = std::make_shared<std::vector<Wall>>(found.walls);
  std::vector<Chain> chains;
  for (uint32_t id = 0; id < settings.chains; ++id) {
    chains.emplace_back(chain_settings, id, starts.copy_of_column(id));
  }
  Ensemble ensemble(std::move(chains), workers);
  Recorder recorder(settings, store, posterior, whitened);
  report.iter_warmup = chain_settings.warmup.iterations;
  report.passes = run_chains(ensemble, whitened, chain_settings, recorder, context);
  report.divergences = recorder.divergences();
  report.saturated_trees = recorder.saturated_trees();
  context.timeline.end_phase("sampling");

  if (settings.is_single()) {
    const Matrix draws = recorder.spaced_draws(gaussian.pilot.columns());
    report.rounding_noise = checked_noise(posterior, data, draws, workers);
  }
  report.convergence = diagnose(
      {store.draws, settings.kept_draws(), settings.chains, posterior.dimension() + 1}, workers);
  context.timeline.end_phase("diagnostics");
  return report;
}

}  // namespace bayesgpu
