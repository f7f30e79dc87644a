#include "run/fit.h"

#include <cmath>
#include <memory>
#include <sstream>
#include <utility>

#include "init/approximation.h"
#include "init/collinearity.h"
#include "init/pooled_search.h"
#include "init/propriety.h"
#include "model/whitened.h"
#include "multilevel/linearise.h"
#include "native/level_statistics.h"
#include "placement/verify.h"
#include "run/audit.h"
#include "run/coordinates.h"
#include "run/supervisor.h"
#include "sampler/choice.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

double checked_noise(Posterior& posterior, Rows& rows, Evaluation question) {
  question.points = posterior.natural(question.points);
  const double noise = rounding_noise(posterior.likelihood(), rows, std::move(question));
  if (noise <= kMaxRoundingNoise) return noise;
  std::ostringstream message;
  message.precision(2);
  message << "single precision put errors with an sd of " << noise << " in the log density, and "
          << kMaxRoundingNoise << " is the limit";
  throw PrecisionError(message.str());
}

std::vector<std::vector<size_t>> find_collinear(Likelihood& likelihood, Rows& rows,
                                                Subsample* subsample, Workers& workers) {
  // Columns that are independent in some rows are so in all.
  if (subsample != nullptr && !has_dependent_column(subsample->likelihood(), workers)) return {};
  auto sets = collinear_sets(likelihood, workers);
  if (sets.empty() || likelihood.resolution() <= kDoubleResolution) return sets;
  // Single precision also flags columns that are merely close.
  return collinear_sets(*rows.exact(), workers);
}

// What fails in single precision may be its range, and no fault of the model.
ModeSearch checked_search(Posterior& posterior, Rows& rows, const Guess& guess,
                          const FitSettings& settings, Subsample* subsample, Workers& workers,
                          Initialisation& initial) {
  const SearchSettings search{
      settings.seed, settings.chains,
      settings.init.columns() > 0 ? settings.init.copy_of_column(0) : Vector(), subsample};
  const auto look = [&] {
    return posterior.model().hierarchy.empty()
               ? search_modes(posterior.likelihood(), posterior.model(), rows, guess, search,
                              workers)
               : pooled_search(posterior, rows, guess, search, workers, initial.pooling.emplace());
  };
  if (!settings.is_single()) return look();
  try {
    ModeSearch found = look();
    // A first look, so that a hopeless run does not begin. The draws themselves decide.
    checked_noise(posterior, rows, {Want::kGradient, found.gaussian.pilot});
    return found;
  } catch (const ModelError&) {
    throw PrecisionError("single precision found no mode");
  } catch (const ImproperError&) {
    throw PrecisionError("single precision cannot tell whether the posterior is proper");
  }
}

// Sets all of `initial` but the sampler's part.
ModeSearch initialise(Posterior& posterior, Rows& rows, const Guess& guess,
                      const FitSettings& settings, Workers& workers, Initialisation& initial) {
  // A device reads all the rows sooner than the host reads a few.
  const bool on_host = rows.view() != nullptr && !settings.uses_device();
  const auto subsample = on_host && posterior.model().hierarchy.empty()
                             ? Subsample::of(*rows.view(), posterior.model(), workers)
                             : nullptr;
  if (settings.find_collinear)
    initial.collinear = find_collinear(posterior.likelihood(), rows, subsample.get(), workers);
  for (const auto& set : initial.collinear) {
    if (is_flat_along(set, posterior.model())) throw ImproperError("The posterior is improper.");
  }
  ModeSearch found =
      checked_search(posterior, rows, guess, settings, subsample.get(), workers, initial);
  initial.mode = found.gaussian.mode;
  initial.misfit = found.gaussian.misfit;
  initial.modes = found.modes;
  initial.constraints = found.constraints;
  return found;
}

// Before a run that began in double precision goes on in single.
void check_noise_near_mode(const Sampling& sampling) {
  Matrix points = pilot_points(sampling.posterior.dimension(), sampling.settings.seed);
  sampling.whitened.restore(points);
  checked_noise(sampling.posterior, sampling.rows, {Want::kGradient, std::move(points)});
}

double noise_at_draws(const Sampling& sampling, RunState& run_state) {
  const Want want = run_state.chains().sampler->want();
  try {
    return checked_noise(
        sampling.posterior, sampling.rows,
        {want, spaced_draws(run_state.store(), sampling.settings, sampling.posterior,
                            sampling.settings.kept_draws(), kPilotPoints)
                   .points});
  } catch (const PrecisionError&) {
    run_state.require_double();
    throw;
  }
}

// A link's boundary holds the mode too, so no score is given beside one.
Vector prior_scores(Posterior& posterior, const Initialisation& initial) {
  const Shape& shape = posterior.model().shape;
  Vector scores(shape.size());
  if (!initial.constraints.empty()) return scores;
  const Vector& mode = initial.modes.front().point;
  Evaluation slopes(Want::kGradient, posterior.natural(Matrix(mode)));
  posterior.likelihood().evaluate(slopes);
  Vector curvature = likelihood_diagonal(posterior, mode);
  const Vector& natural = slopes.points.values();
  // In the logarithm of an auxiliary parameter, where its likelihood is nearer to quadratic.
  for (size_t j = shape.coefficients(); !posterior.model().ordinal && j < shape.size(); ++j) {
    const double bend = bend_along(posterior.likelihood(), natural, {j}, natural[j] / 100)[j];
    curvature[j] = std::abs(bend - slopes.gradients(j, 0) / natural[j]);
    // With the effects integrated out, its slope is what the prior's and the Jacobian's cancel.
    if (initial.pooling) {
      slopes.gradients(j, 0) =
          -posterior.parameters().prior(j).at(natural[j]).slope - 1 / natural[j];
    }
  }
  for (size_t j = 0; j < scores.size(); ++j) {
    if (curvature[j] > 0) scores[j] = slopes.gradients(j, 0) / std::sqrt(curvature[j]);
  }
  return scores;
}

// In the order of the user's parameters, and then the log density's.
std::vector<Convergence> diagnose_store(DrawStore store, const FitSettings& settings,
                                        size_t dimension, Workers& workers) {
  const size_t others = dimension - store.left_out;
  auto all = diagnose({store.draws, settings.kept_draws(), settings.chains, others + 1}, workers);
  if (store.left_out == 0) return all;
  const size_t rows = settings.level_draws(settings.kept_draws());
  const auto levels = diagnose(
      {store.whole + others * rows * settings.chains, rows, settings.chains, store.left_out},
      workers);
  all.insert(all.end() - 1, levels.begin(), levels.end());
  return all;
}

// `found` is null if the run has started. Draws that a sampler refuses give way to another's.
void sample(const Sampling& sampling, const ModeSearch* found, RunState& run_state) {
  auto sampler = found != nullptr ? choose_sampler(sampling, found)
                                  : run_state.chains().sampler->resume(sampling);
  while (true) {
    supervise(sampling, *sampler, run_state);
    if (sampler->accept_draws()) return;
    sampler.reset();
    run_state.clear();
    sampler = choose_sampler(sampling, nullptr);
  }
}

// Null unless they are to stand in for the rows.
std::unique_ptr<native::LevelStatistics> level_statistics(Rows& rows, const Model& model,
                                                          const FitSettings& settings,
                                                          Workers& workers) {
  if (!settings.level_statistics || settings.uses_device()) return nullptr;
  std::vector<native::FactorColumns> factors;
  for (const Pool& pool : model.hierarchy.pools) {
    if (pool.is_factor()) factors.push_back({pool.first, pool.levels, pool.width});
  }
  return std::make_unique<native::LevelStatistics>(rows, factors, workers);
}

FitReport attempt(Rows& rows, const Model& model, const Guess& guess, const FitSettings& settings,
                  RunState& run_state, const FitContext& context) {
  Workers& workers = context.workers;
  FitReport report;
  report.dropped_draws = drops_wrong_draws(run_state, settings, rows, model, workers);
  const auto statistics = level_statistics(rows, model, settings, workers);
  Likelihood* given = statistics ? statistics.get() : context.loaded;
  const std::unique_ptr<Likelihood> own =
      given != nullptr ? nullptr
                       : load_rows(*rows.view(), settings.split, workers, context.timeline);
  context.timeline.end_phase("data");

  Posterior posterior(own ? *own : *given, model, workers);
  Initialisation initial = run_state.started() ? run_state.initialisation() : Initialisation();
  std::optional<ModeSearch> found;
  if (!run_state.started()) {
    if (statistics) statistics->anchor_at(guess.natural);
    found = initialise(posterior, rows, guess, settings, workers, initial);
  }
  if (statistics) statistics->anchor_at(posterior.natural(Matrix(initial.modes[0].point)).values());
  Coordinates coordinates(posterior, initial, workers);
  Whitened& whitened = coordinates.whitened;
  const Recorder recorder(settings, run_state.store(), posterior, whitened);
  const Sampling sampling{rows,     settings, initial, posterior,
                          whitened, recorder, context, guess.spread};
  if (!found && settings.is_single() && !run_state.chains().single) check_noise_near_mode(sampling);
  context.timeline.end_phase("mode");

  sample(sampling, found ? &*found : nullptr, run_state);
  if (settings.is_single()) report.rounding_noise = noise_at_draws(sampling, run_state);
  if (settings.score_priors) report.prior_scores = prior_scores(posterior, initial);
  report.convergence = diagnose_store(run_state.store(), settings, posterior.dimension(), workers);
  run_state.save();
  context.timeline.end_phase("diagnostics");
  return report;
}

}  // namespace

// A machine that crashed may have been miscounting just before. And a run that leaves single
// precision will not meet that one's last check.
bool drops_wrong_draws(RunState& run_state, const FitSettings& settings, Rows& rows,
                       const Model& model, Workers& workers) {
  if (!run_state.started()) return false;
  if (run_state.chains().single && !settings.is_single() &&
      run_state.chains().sampler->has_exact_densities() &&
      stored_noise(run_state, settings, rows, model, workers) > kMaxRoundingNoise) {
    run_state.require_double();
    return true;
  }
  if (run_state.chains().trusted || run_state.furthest() == 0) return false;
  try {
    audit(run_state, rows, model, workers);
    return false;
  } catch (const DeviceError&) {
    return true;
  }
}

FitReport fit(Rows& rows, const Model& model, const Guess& guess, const FitSettings& settings,
              RunState& run_state, const FitContext& context) {
  if (settings.is_single() && run_state.needs_double()) {
    throw PrecisionError("single precision has proved too coarse for this run");
  }
  try {
    return attempt(rows, model, guess, settings, run_state, context);
  } catch (const PrecisionError&) {
    if (!run_state.started()) run_state.require_double();
    run_state.save();
    throw;
  } catch (...) {
    run_state.save();
    throw;
  }
}

}  // namespace bayesgpu
