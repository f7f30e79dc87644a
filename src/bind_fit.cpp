// The fit and its parts, for R.
#include <Rcpp/Light>
#include <algorithm>
#include <cmath>

#include "from_r.h"
#include "likelihood/column_summary.h"
#include "native/native_likelihood.h"
#include "run/fit.h"
#include "run/verify.h"

using bayesgpu::Convergence;
using bayesgpu::Timeline;
using Rcpp::Named;

namespace {

// One field of every record, as an R vector.
template <class RVector = Rcpp::NumericVector, class Record, class Field>
RVector gather(const std::vector<Record>& records, Field field) {
  RVector result(records.size());
  R_xlen_t i = 0;
  for (const Record& record : records) result[i++] = std::invoke(field, record);
  return result;
}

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

Rcpp::NumericMatrix to_r(const bayesgpu::Matrix& matrix) {
  return {static_cast<int>(matrix.rows()), static_cast<int>(matrix.columns()),
          matrix.values().begin()};
}

template <class T>
std::optional<T> optional_from_r(SEXP value) {
  if (Rf_isNull(value) != 0) return std::nullopt;
  return Rcpp::as<T>(value);
}

bayesgpu::FitSettings settings_from_r(const Rcpp::List& list) {
  bayesgpu::FitSettings settings;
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

Rcpp::NumericVector draws_array(const bayesgpu::FitSettings& settings, size_t variables) {
  const size_t size = settings.kept_draws() * settings.chains * variables;
  Rcpp::NumericVector array(
      Rcpp::unwindProtect([&] { return Rf_allocVector(REALSXP, static_cast<R_xlen_t>(size)); }));
  array.attr("dim") = Rcpp::Dimension(settings.kept_draws(), settings.chains, variables);
  return array;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit(const Rcpp::List& data, const Rcpp::List& prior, const Rcpp::List& settings,
                   SEXP target, const Rcpp::Function& on_progress) {
  Timeline timeline(Rf_isNull(settings["trace"]) == 0);
  const bayesgpu::RData rows(data);
  const bayesgpu::Prior normals{Rcpp::as<bayesgpu::Vector>(prior["location"]),
                                Rcpp::as<bayesgpu::Vector>(prior["scale"]),
                                Rcpp::as<bayesgpu::Vector>(prior["intercept_at"])};
  bayesgpu::FitSettings fit_settings = settings_from_r(settings);
  fit_settings.device = bayesgpu::target_from_r(target);
  Rcpp::NumericVector draws = draws_array(fit_settings, rows.view().columns() + 1);
  Rcpp::NumericVector sampler = draws_array(fit_settings, bayesgpu::kSamplerVariables.size());

  bayesgpu::Workers workers(Rcpp::as<size_t>(settings["threads"]), bayesgpu::interrupt_poll());
  bayesgpu::Throttle throttle;
  const auto show = [&](const bayesgpu::Progress& progress) {
    if (throttle.due()) on_progress(progress.iterations, progress.warmup, progress.total);
  };
  const bayesgpu::FitReport report =
      bayesgpu::fit(rows.view(), normals, fit_settings, {draws.begin(), sampler.begin()},
                    {workers, timeline, show});

  const auto& names = bayesgpu::kSamplerVariables;
  return Rcpp::List::create(
      Named("draws") = draws, Named("sampler") = sampler,
      Named("sampler_variables") = std::vector<std::string>(names.begin(), names.end()),
      Named("iter_warmup") = static_cast<int>(report.iter_warmup), Named("passes") = report.passes,
      Named("divergences") = report.divergences, Named("saturated_trees") = report.saturated_trees,
      Named("rounding_noise") = report.rounding_noise.value_or(NA_REAL),
      Named("collinear") = report.collinear, Named("convergence") = to_r(report.convergence),
      Named("phases") = to_r(timeline.phases()), Named("commands") = to_r(timeline.commands()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_summarise_columns(const Rcpp::List& data, size_t threads) {
  using bayesgpu::ColumnSummary;
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  const auto summaries = bayesgpu::summarise_columns(bayesgpu::RData(data).view(), workers);
  const auto bad_row = [](const ColumnSummary& x) {
    return x.first_nonfinite ? static_cast<double>(*x.first_nonfinite + 1) : NA_REAL;
  };
  return Rcpp::List::create(
      Named("bad_row") = gather(summaries, bad_row),
      Named("mean") = gather(summaries, &ColumnSummary::mean),
      Named("sd") = gather(summaries, &ColumnSummary::sd),
      Named("middle") = gather(summaries, &ColumnSummary::middle),
      Named("typical_distance") = gather(summaries, &ColumnSummary::typical_distance),
      Named("farthest") = gather(
          summaries, [](const ColumnSummary& x) { return static_cast<double>(x.farthest + 1); }),
      Named("constant") = gather<Rcpp::LogicalVector>(summaries, &ColumnSummary::constant));
}

// In R this would allocate several vectors as long as y.
// [[Rcpp::export(rng = false)]]
bool cpp_is_binary(const Rcpp::NumericVector& y) {
  return std::all_of(y.begin(), y.end(), [](double value) { return value == 0 || value == 1; });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_diagnose(const Rcpp::NumericVector& draws, size_t threads) {
  const auto extent = Rcpp::as<std::vector<size_t>>(draws.attr("dim"));
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  return to_r(bayesgpu::diagnose({draws.begin(), extent[0], extent[1], extent[2]}, workers));
}

// Values and gradients at each column of `points`, and the curvature at the first.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_log_likelihood(const Rcpp::List& data, SEXP target,
                              const Rcpp::NumericMatrix& points) {
  const bayesgpu::RData rows(data);
  bayesgpu::Workers workers(1, bayesgpu::interrupt_poll());
  Timeline timeline;
  const auto device = bayesgpu::target_from_r(target);
  const auto likelihood =
      device ? bayesgpu::opencl::make_likelihood(rows.view(), *device, workers, timeline)
             : bayesgpu::native::make_likelihood(rows.view(), workers);
  bayesgpu::Evaluation first(bayesgpu::Want::kGradient, bayesgpu::matrix_from_r(points));
  bayesgpu::Evaluation second(bayesgpu::Want::kCurvature, first.points);
  likelihood->evaluate(first);
  likelihood->evaluate(second);
  return Rcpp::List::create(Named("values") = first.values,
                            Named("gradients") = to_r(first.gradients),
                            Named("curvature") = to_r(second.curvature));
}

// [[Rcpp::export(rng = false)]]
void cpp_self_test(const Rcpp::List& data, const Rcpp::List& target) {
  bayesgpu::Workers workers(1, bayesgpu::interrupt_poll());
  bayesgpu::self_test(bayesgpu::RData(data).view(), bayesgpu::target_from_r(target).value(),
                      workers);
}
