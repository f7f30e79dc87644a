#include "run/fit.h"

#include <memory>
#include <sstream>
#include <utility>

#include "model/collinearity.h"
#include "model/whitened.h"
#include "native/native_likelihood.h"
#include "run/recorder.h"
#include "run/sampling.h"
#include "run/verify.h"
#include "sampler/approximation.h"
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

double checked_noise(Posterior& posterior, const Data& data, Evaluation question,
                     Workers& workers) {
  for (size_t p = 0; p < question.count(); ++p)
    posterior.parameters().to_natural(question.points.column(p));
  const double noise = rounding_noise(posterior.likelihood(), data, std::move(question), workers);
  if (noise <= kMaxRoundingNoise) return noise;
  std::ostringstream message;
  message.precision(2);
  message << "single precision put errors with an sd of " << noise << " in the log density, and "
          << kMaxRoundingNoise << " is the limit";
  throw PrecisionError(message.str());
}

std::vector<std::vector<size_t>> find_collinear(Likelihood& likelihood, const Data& data,
                                                Subsample* subsample, Workers& workers) {
  // Columns that are independent in some rows are so in all.
  if (subsample != nullptr && !has_dependent_column(subsample->likelihood(), workers)) return {};
  auto sets = collinear_sets(likelihood, workers);
  if (sets.empty() || likelihood.resolution() <= kDoubleResolution) return sets;
  // Single precision also flags columns that are merely close.
  HostLikelihood host(data, workers);
  return collinear_sets(host, workers);
}

// What fails in single precision may be its range, and no fault of the model.
Survey checked_survey(Posterior& posterior, const Data& data, const Guess& guess,
                      const FitSettings& settings, Subsample* subsample, Workers& workers) {
  const SurveySettings search{
      settings.seed, settings.chains,
      settings.init.columns() > 0 ? settings.init.copy_of_column(0) : Vector(), subsample};
  if (!settings.is_single())
    return survey(posterior.likelihood(), posterior.model(), data, guess, search, workers);
  try {
    Survey found = survey(posterior.likelihood(), posterior.model(), data, guess, search, workers);
    // A first look, so that a hopeless run does not begin. The draws themselves decide.
    checked_noise(posterior, data, {Want::kGradient, found.gaussian.pilot}, workers);
    return found;
  } catch (const ModelError&) {
    throw PrecisionError("single precision found no mode");
  } catch (const ImproperError&) {
    throw PrecisionError("single precision cannot tell whether the posterior is proper");
  }
}

}  // namespace

FitReport fit(const Data& data, const Model& model, const Guess& guess, const FitSettings& settings,
              DrawStore store, const FitContext& context) {
  Workers& workers = context.workers;
  FitReport report;
  const std::unique_ptr<Likelihood> own =
      context.loaded != nullptr ? nullptr : load(data, settings, context);
  Likelihood& likelihood = own ? *own : *context.loaded;
  context.timeline.end_phase("data");

  // A device reads all the rows sooner than the host reads a few.
  auto subsample = settings.device ? nullptr : Subsample::of(data, model, workers);
  if (settings.find_collinear)
    report.collinear = find_collinear(likelihood, data, subsample.get(), workers);
  Posterior posterior(likelihood, model, workers);
  const Survey found = checked_survey(posterior, data, guess, settings, subsample.get(), workers);
  subsample.reset();
  const Approximation& gaussian = found.gaussian;
  for (const Peak& peak : found.peaks) {
    report.peaks.push_back({posterior.parameters().to_user(peak.point.data()), peak.share});
  }
  Whitened whitened(posterior, gaussian.mode, &workers);
  const Recorder recorder(settings, store, posterior, whitened);
  context.timeline.end_phase("mode");

  const Sampling sampling{data, settings, found, posterior, whitened, recorder, context};
  if (settings.algorithm != Algorithm::kNuts) report.refusal = run_independence(sampling, report);
  if (report.algorithm == Algorithm::kNuts) run_nuts(sampling, report);

  if (settings.is_single()) {
    const Want want = report.algorithm == Algorithm::kNuts ? Want::kGradient : Want::kValue;
    report.rounding_noise = checked_noise(
        posterior, data, {want, recorder.spaced_draws(gaussian.pilot.columns())}, workers);
  }
  report.convergence = diagnose(
      {store.draws, settings.kept_draws(), settings.chains, posterior.dimension() + 1}, workers);
  context.timeline.end_phase("diagnostics");
  return report;
}

}  // namespace bayesgpu
