// The fit, for R.
#include <Rcpp/Light>
#include <cmath>

#include "from_r.h"
#include "placement/local_rows.h"
#include "placement/resident.h"
#include "r_remote.h"
#include "r_run.h"
#include "run/fit.h"
#include "to_r.h"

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

bayesgpu::Guess guess_from_r(const Rcpp::List& list) {
  return {Rcpp::as<Vector>(list["natural"]),   Rcpp::as<double>(list["level"]),
          Rcpp::as<double>(list["spread"]),    Rcpp::as<double>(list["side"]),
          Rcpp::as<bool>(list["log_concave"]), Rcpp::as<bool>(list["heavy_tails"]),
          Rcpp::as<bool>(list["few_rows"])};
}

struct Residence {
  explicit Residence(size_t threads) : workers(threads, bayesgpu::interrupt_poll()) {}
  bayesgpu::Workers workers;
  bayesgpu::ResidentRows rows{workers};
};

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_open_residence(size_t threads) { return Rcpp::XPtr<Residence>(new Residence(threads)); }

// Frees the device and ends the threads.
// [[Rcpp::export(rng = false)]]
void cpp_close_residence(SEXP pointer) { Rcpp::XPtr<Residence>(pointer).release(); }

// One attempt to finish the `run`. The `place` has the `targets` that share the rows, or says that
// these are `remote`, and `data` then has at most a sample of them. It may hold a `resident` list:
// a `residence`, and the `data` of all the rows in it.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit(SEXP run, const Rcpp::List& data, const Rcpp::List& model,
                   const Rcpp::List& settings, const Rcpp::List& place,
                   const Rcpp::Function& on_progress, SEXP pace) {
  Timeline timeline(Rf_isNull(settings["trace"]) == 0);
  const bayesgpu::RData own(data);
  const bayesgpu::Model core_model = bayesgpu::model_from_r(model, own.view());
  bayesgpu::FitSettings fit_settings = bayesgpu::settings_from_r(settings);
  fit_settings.split = bayesgpu::split_from_r(place["targets"]);
  fit_settings.find_collinear = Rcpp::as<bool>(model["find_collinear"]);
  fit_settings.fixed_levels = Rcpp::as<bool>(model["fixed_levels"]);
  fit_settings.level_statistics = Rcpp::as<bool>(model["level_statistics"]);
  fit_settings.score_priors = Rcpp::as<bool>(model["score_priors"]);

  bayesgpu::Workers workers(Rcpp::as<size_t>(settings["threads"]), bayesgpu::interrupt_poll(pace));
  bayesgpu::Throttle throttle;
  const auto show = [&](const bayesgpu::Progress& progress) {
    if (throttle.due()) on_progress(progress.iterations, progress.warmup, progress.total);
  };
  bayesgpu::FitContext context{workers, timeline, show};
  std::unique_ptr<bayesgpu::Rows> rows;
  std::unique_ptr<bayesgpu::Likelihood> far_likelihood;
  if (place.containsElementNamed("remote")) {
    const Rcpp::List list = place["remote"];
    auto far_rows = std::make_unique<bayesgpu::RemoteRows>(list, own.view());
    fit_settings.remote = far_rows->remote();
    far_likelihood = far_rows->likelihood();
    context.loaded = far_likelihood.get();
    context.on_nuts = [call = Rcpp::as<Rcpp::Function>(list["on_nuts"])](double passes,
                                                                         bayesgpu::Refusal why) {
      call(passes, static_cast<int>(why));
    };
    rows = std::move(far_rows);
  } else {
    rows = std::make_unique<bayesgpu::LocalRows>(own.view(), workers);
  }
  bayesgpu::ResidentRows* resident_rows = nullptr;
  try {
    if (place.containsElementNamed("resident")) {
      const Rcpp::List resident = place["resident"];
      const Rcpp::List all_rows = resident["data"];
      resident_rows = &Rcpp::XPtr<Residence>(static_cast<SEXP>(resident["residence"]))->rows;
      context.loaded =
          &resident_rows->on(fit_settings.split.at(0).target, bayesgpu::RData(all_rows).view());
    }
    const bayesgpu::FitReport report =
        bayesgpu::fit(*rows, core_model, guess_from_r(model["guess"]), fit_settings,
                      bayesgpu::run_from_r(run).run_state, context);
    return Rcpp::List::create(Named("dropped_draws") = report.dropped_draws,
                              Named("rounding_noise") = report.rounding_noise.value_or(NA_REAL),
                              Named("convergence") = to_r(report.convergence),
                              Named("prior_scores") = report.prior_scores,
                              Named("phases") = to_r(timeline.phases()),
                              Named("commands") = to_r(timeline.commands()));
  } catch (const bayesgpu::DeviceError&) {
    if (resident_rows != nullptr) resident_rows->drop();
    throw;
  }
}

// For a run that has stopped. `remote` is as in a place, or NULL if `data` holds the rows.
// [[Rcpp::export(rng = false)]]
bool cpp_drop_wrong_draws(SEXP run, const Rcpp::List& data, const Rcpp::List& model,
                          const Rcpp::List& settings, SEXP remote) {
  const bayesgpu::RData own(data);
  bayesgpu::Workers workers(Rcpp::as<size_t>(settings["threads"]), bayesgpu::interrupt_poll());
  const auto check = [&](bayesgpu::Rows&& rows) {
    return drops_wrong_draws(bayesgpu::run_from_r(run).run_state,
                             bayesgpu::settings_from_r(settings), rows,
                             bayesgpu::model_from_r(model, own.view()), workers);
  };
  return Rf_isNull(remote) != 0 ? check(bayesgpu::LocalRows(own.view(), workers))
                                : check(bayesgpu::RemoteRows(remote, own.view()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_diagnose(const Rcpp::NumericVector& draws, size_t threads) {
  const auto extent = Rcpp::as<std::vector<size_t>>(draws.attr("dim"));
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  return to_r(bayesgpu::diagnose({draws.begin(), extent[0], extent[1], extent[2]}, workers));
}
