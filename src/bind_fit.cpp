// The fit, for R.
#include <Rcpp/Light>
#include <cmath>

#include "from_r.h"
#include "run/fit.h"
#include "run/resident.h"
#include "to_r.h"

using bayesgpu::Algorithm;
using bayesgpu::Convergence;
using bayesgpu::gather;
using bayesgpu::Timeline;
using bayesgpu::Vector;
using Rcpp::Named;

namespace {

Rcpp::List to_r(const std::vector<Convergence>& results) {
  const auto column = [&](double Convergence::*field) {
    return gather(results,
                  [=](const Convergence& x) { return std::isnan(x.*field) ? NA_REAL : x.*field; });
  };
  return Rcpp::List::create(Named("rhat") = column(&Convergence::rhat),
                            Named("ess_bulk") = column(&Convergence::ess_bulk),
                            Named("ess_tail") = column(&Convergence::ess_tail));
}

Rcpp::List to_r(const std::vector<Timeline::Span>& spans) {
  return Rcpp::List::create(
      Named("name") = gather<Rcpp::CharacterVector>(spans, &Timeline::Span::name),
      Named("start") = gather(spans, &Timeline::Span::start),
      Named("duration") = gather(spans, &Timeline::Span::duration));
}

template <class T>
std::optional<T> optional_from_r(SEXP value) {
  if (Rf_isNull(value) != 0) return std::nullopt;
  return Rcpp::as<T>(value);
}

bayesgpu::FitSettings settings_from_r(const Rcpp::List& list) {
  bayesgpu::FitSettings settings;
  const auto algorithm = Rcpp::as<std::string>(list["algorithm"]);
  if (algorithm != "auto") {
    settings.algorithm = algorithm == "nuts" ? Algorithm::kNuts : Algorithm::kIndependence;
  }
  settings.always_thin = Rcpp::as<bool>(list["always_thin"]);
  settings.chains = Rcpp::as<uint32_t>(list["chains"]);
  settings.iter_sampling = Rcpp::as<uint32_t>(list["iter_sampling"]);
  settings.iter_warmup = optional_from_r<uint32_t>(list["iter_warmup"]);
  settings.thin = Rcpp::as<uint32_t>(list["thin"]);
  settings.seed = Rcpp::as<uint32_t>(list["seed"]);
  settings.adapt_delta = Rcpp::as<double>(list["adapt_delta"]);
  settings.max_depth = Rcpp::as<int>(list["max_treedepth"]);
  const Rcpp::List init = list["init"];
  settings.init = bayesgpu::matrix_from_r(init["values"]);
  settings.init_radius = optional_from_r<double>(init["radius"]);
  return settings;
}

// From the list that core_model() makes in R.
bayesgpu::Model model_from_r(const Rcpp::List& list, const bayesgpu::Data& data) {
  bayesgpu::Model model;
  model.shape = data.shape();
  model.intercept = Rcpp::as<bool>(list["intercept"]);
  model.ordinal = data.family.ordinal;
  model.centre = Rcpp::as<Vector>(list["centre"]);
  model.scale = Rcpp::as<Vector>(list["scale"]);
  model.prior_at = Rcpp::as<Vector>(list["prior_at"]);
  model.dense_curvature = Rcpp::as<bool>(list["dense_curvature"]);
  const bayesgpu::Matrix priors = bayesgpu::matrix_from_r(list["priors"]);
  for (size_t j = 0; j < priors.rows(); ++j) {
    model.priors.push_back({static_cast<bayesgpu::Distribution>(static_cast<int>(priors(j, 0))),
                            priors(j, 1), priors(j, 2), priors(j, 3)});
  }
  return model;
}

bayesgpu::Guess guess_from_r(const Rcpp::List& list) {
  return {Rcpp::as<Vector>(list["natural"]),   Rcpp::as<double>(list["level"]),
          Rcpp::as<double>(list["spread"]),    Rcpp::as<double>(list["side"]),
          Rcpp::as<bool>(list["log_concave"]), Rcpp::as<bool>(list["heavy_tails"]),
          Rcpp::as<bool>(list["few_rows"])};
}

Rcpp::List to_r(const std::vector<bayesgpu::Peak>& peaks) {
  return Rcpp::List::create(Named("points") = gather<Rcpp::List>(peaks, &bayesgpu::Peak::point),
                            Named("shares") = gather(peaks, &bayesgpu::Peak::share));
}

Rcpp::List to_r(const std::optional<bayesgpu::IndependenceReport>& tried) {
  const auto report = tried.value_or(bayesgpu::IndependenceReport{NA_REAL, NA_REAL});
  return Rcpp::List::create(
      Named("acceptance") = report.acceptance,
      Named("pareto_k") = std::isnan(report.pareto_k) ? NA_REAL : report.pareto_k,
      Named("longest_rejection_run") = report.longest_rejection_run.value_or(NA_REAL),
      Named("steps_per_draw") = report.steps_per_draw.value_or(NA_INTEGER),
      Named("rows_per_step") = report.rows_per_step.value_or(NA_REAL),
      Named("lp_error") = report.lp_error.value_or(NA_REAL));
}

// Named here, as R would copy the array to name it.
Rcpp::NumericVector draws_array(const bayesgpu::FitSettings& settings,
                                const Rcpp::CharacterVector& names) {
  const auto variables = static_cast<size_t>(names.size());
  const size_t size = settings.kept_draws() * settings.chains * variables;
  Rcpp::NumericVector array = bayesgpu::uninitialised(size);
  array.attr("dim") = Rcpp::Dimension(settings.kept_draws(), settings.chains, variables);
  array.attr("dimnames") = Rcpp::List::create(
      Named("iteration") = R_NilValue, Named("chain") = R_NilValue, Named("variable") = names);
  return array;
}

struct Residence {
  explicit Residence(size_t threads) : workers(threads, bayesgpu::interrupt_poll()) {}
  bayesgpu::Workers workers;
  bayesgpu::ResidentRows rows{workers};
};

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_open_residence(size_t threads) { return Rcpp::XPtr<Residence>(new Residence(threads)); }

// Frees the device and ends the threads. Returns how often X was uploaded.
// [[Rcpp::export(rng = false)]]
size_t cpp_close_residence(SEXP pointer) {
  Rcpp::XPtr<Residence> residence(pointer);
  const size_t uploads = residence->rows.uploads();
  residence.release();
  return uploads;
}

// `settings` may hold a `resident` list: a `residence`, and the `data` of all the rows in it.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& settings,
                   SEXP target, const Rcpp::Function& on_progress) {
  Timeline timeline(Rf_isNull(settings["trace"]) == 0);
  const bayesgpu::RData rows(data);
  const bayesgpu::Model core_model = model_from_r(model, rows.view());
  bayesgpu::FitSettings fit_settings = settings_from_r(settings);
  fit_settings.device = bayesgpu::target_from_r(target);
  fit_settings.find_collinear = Rcpp::as<bool>(model["find_collinear"]);
  const auto& names = bayesgpu::kSamplerVariables;
  Rcpp::NumericVector draws = draws_array(fit_settings, model["variables"]);
  Rcpp::NumericVector sampler = draws_array(fit_settings, {names.begin(), names.end()});

  bayesgpu::Workers workers(Rcpp::as<size_t>(settings["threads"]), bayesgpu::interrupt_poll());
  bayesgpu::Throttle throttle;
  const auto show = [&](const bayesgpu::Progress& progress) {
    if (throttle.due()) on_progress(progress.iterations, progress.warmup, progress.total);
  };
  bayesgpu::FitContext context{workers, timeline, show};
  if (fit_settings.device && settings.containsElementNamed("resident")) {
    const Rcpp::List resident = settings["resident"];
    const Rcpp::XPtr<Residence> residence(static_cast<SEXP>(resident["residence"]));
    const Rcpp::List all_rows = resident["data"];
    context.loaded = &residence->rows.on(*fit_settings.device, bayesgpu::RData(all_rows).view());
  }
  const bayesgpu::FitReport report =
      bayesgpu::fit(rows.view(), core_model, guess_from_r(model["guess"]), fit_settings,
                    {draws.begin(), sampler.begin()}, context);

  return Rcpp::List::create(
      Named("draws") = draws, Named("sampler") = sampler, Named("modes") = to_r(report.peaks),
      Named("algorithm") = report.algorithm == Algorithm::kNuts ? "nuts" : "independence",
      Named("refusal") = static_cast<int>(report.refusal),
      Named("independence") = to_r(report.independence),
      Named("iter_warmup") = static_cast<int>(report.iter_warmup), Named("passes") = report.passes,
      Named("divergences") = report.divergences, Named("saturated_trees") = report.saturated_trees,
      Named("rounding_noise") = report.rounding_noise.value_or(NA_REAL),
      Named("collinear") = report.collinear, Named("convergence") = to_r(report.convergence),
      Named("phases") = to_r(timeline.phases()), Named("commands") = to_r(timeline.commands()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_diagnose(const Rcpp::NumericVector& draws, size_t threads) {
  const auto extent = Rcpp::as<std::vector<size_t>>(draws.attr("dim"));
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  return to_r(bayesgpu::diagnose({draws.begin(), extent[0], extent[1], extent[2]}, workers));
}
