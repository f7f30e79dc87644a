// A run's state, its checkpoint and its result, for R.
#include <Rcpp/Light>
#include <algorithm>
#include <cmath>
#include <system_error>

#include "from_r.h"
#include "model/parameters.h"
#include "r_run.h"
#include "to_r.h"

using bayesgpu::run_from_r;
using Rcpp::Named;

namespace {

using CheckpointFile = std::unique_ptr<bayesgpu::RecordFile>;

// Named here, as R would copy the array to name it.
Rcpp::NumericVector draws_array(size_t rows, size_t chains, const Rcpp::CharacterVector& names) {
  const auto variables = static_cast<size_t>(names.size());
  Rcpp::NumericVector array = bayesgpu::uninitialised(rows * chains * variables);
  array.attr("dim") = Rcpp::Dimension(rows, chains, variables);
  array.attr("dimnames") = Rcpp::List::create(
      Named("iteration") = R_NilValue, Named("chain") = R_NilValue, Named("variable") = names);
  return array;
}

// The last is the log density's.
Rcpp::CharacterVector names_without(const Rcpp::CharacterVector& names, size_t left_out) {
  Rcpp::CharacterVector kept(names.begin(), names.end() - static_cast<int>(left_out));
  kept[kept.size() - 1] = names[names.size() - 1];
  return kept;
}

// The two arrays differ only in their rows.
void copy_rows(const Rcpp::NumericVector& from, Rcpp::NumericVector& to) {
  const R_xlen_t few = Rf_nrows(from);
  const R_xlen_t many = Rf_nrows(to);
  if (few == 0 || few > many || from.size() / few != to.size() / many) {
    throw bayesgpu::FormatError("its draws have another shape");
  }
  for (R_xlen_t run = 0; run < from.size() / few; ++run) {
    std::copy_n(from.begin() + run * few, few, to.begin() + run * many);
  }
}

bayesgpu::Bytes bytes_from_r(const Rcpp::RawVector& bytes) { return {bytes.begin(), bytes.end()}; }

Rcpp::RawVector bytes_to_r(const bayesgpu::Bytes& bytes) { return {bytes.begin(), bytes.end()}; }

Rcpp::List modes_to_r(const std::vector<bayesgpu::WeightedMode>& modes,
                      const bayesgpu::Model& model) {
  const bayesgpu::Parameters parameters(model);
  const auto user_point = [&](const auto& mode) { return parameters.to_user(mode.point.data()); };
  return Rcpp::List::create(
      Named("points") = bayesgpu::gather<Rcpp::List>(modes, user_point),
      Named("shares") = bayesgpu::gather(modes, &bayesgpu::WeightedMode::share));
}

Rcpp::List independence_to_r(const std::optional<bayesgpu::IndependenceReport>& tried) {
  const auto report = tried.value_or(bayesgpu::IndependenceReport{NA_REAL, NA_REAL});
  return Rcpp::List::create(
      Named("acceptance") = report.acceptance,
      Named("pareto_k") = std::isnan(report.pareto_k) ? NA_REAL : report.pareto_k,
      Named("longest_rejection_run") = report.longest_rejection_run.value_or(NA_REAL),
      Named("steps_per_draw") = report.steps_per_draw.value_or(NA_INTEGER),
      Named("rows_per_step") = report.rows_per_step.value_or(NA_REAL),
      Named("lp_error") = report.lp_error.value_or(NA_REAL));
}

const char* kind_of(const std::error_code& code) {
  if (code == std::errc::device_or_resource_busy) return "busy";
  if (code == std::errc::invalid_argument || code == std::errc::is_a_directory) return "special";
#ifdef EDQUOT
  if (code.value() == EDQUOT) return "full";
#endif
  return code == std::errc::no_space_on_device ? "full" : "other";
}

}  // namespace

bayesgpu::RRun::RRun(const FitSettings& settings, const Rcpp::CharacterVector& variables,
                     size_t left_out)
    : draws(
          draws_array(settings.kept_draws(), settings.chains, names_without(variables, left_out))),
      whole(left_out == 0 ? Rcpp::NumericVector()
                          : draws_array(settings.level_draws(settings.kept_draws()),
                                        settings.chains, variables)),
      sampler(draws_array(settings.kept_draws(), settings.chains,
                          {kSamplerVariables.begin(), kSamplerVariables.end()})),
      run_state(settings, static_cast<size_t>(variables.size()) - 1,
                {draws.begin(), sampler.begin(), left_out, whole.begin()}) {}

// `left_out` is as in DrawStore.
// [[Rcpp::export(rng = false)]]
SEXP cpp_open_run(const Rcpp::List& settings, const Rcpp::CharacterVector& variables,
                  size_t left_out) {
  return Rcpp::XPtr<bayesgpu::RRun>(
      new bayesgpu::RRun(bayesgpu::settings_from_r(settings), variables, left_out));
}

// Also lets go of its checkpoint.
// [[Rcpp::export(rng = false)]]
void cpp_close_run(SEXP run) { Rcpp::XPtr<bayesgpu::RRun>(run).release(); }

// [[Rcpp::export(rng = false)]]
void cpp_detach_checkpoint(SEXP run) { run_from_r(run).run_state.detach(); }

// Goes back to where the host last agreed. Returns whether that was earlier.
// [[Rcpp::export(rng = false)]]
bool cpp_drop_unchecked_draws(SEXP run) {
  bayesgpu::RunState& run_state = run_from_r(run).run_state;
  const bool unchecked = !run_state.chains().trusted;
  if (unchecked) run_state.roll_back();
  return unchecked;
}

// [[Rcpp::export(rng = false)]]
Rcpp::RawVector cpp_dump_run(SEXP run, size_t kept) {
  return bytes_to_r(run_from_r(run).run_state.dump(kept));
}

// [[Rcpp::export(rng = false)]]
void cpp_load_run(SEXP run, const Rcpp::RawVector& state, const Rcpp::NumericVector& draws,
                  const Rcpp::NumericVector& sampler, const Rcpp::NumericVector& whole) {
  bayesgpu::RRun& own = run_from_r(run);
  copy_rows(draws, own.draws);
  copy_rows(sampler, own.sampler);
  if (own.whole.size() > 0) copy_rows(whole, own.whole);
  own.run_state.load(bytes_from_r(state), static_cast<size_t>(Rf_nrows(draws)));
}

// Locks the file, and changes nothing in it. Returns the open `file`, with its `format` and its
// `first` record if it has one; or the `kind` of failure and `why`.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_open_checkpoint(const std::string& path) {
  try {
    Rcpp::XPtr<CheckpointFile> file(new CheckpointFile);
    auto opened = std::make_unique<bayesgpu::RecordFile>(path);
    const auto first = opened->next();
    if (opened->damaged()) throw bayesgpu::FormatError("it is damaged from the start");
    Rcpp::List result = Rcpp::List::create(Named("file") = file);
    if (first) {
      result["format"] = static_cast<int>(opened->format());
      result["first"] = bytes_to_r(*first);
    }
    *file = std::move(opened);
    return result;
  } catch (const std::system_error& error) {
    return Rcpp::List::create(Named("kind") = kind_of(error.code()),
                              Named("why") = error.code().message());
  }
}

// Unless a run has taken it over.
// [[Rcpp::export(rng = false)]]
void cpp_close_checkpoint(SEXP file) { Rcpp::XPtr<CheckpointFile>(file)->reset(); }

// `identity` is NULL if the file has one. Returns whether all its records were sound.
// [[Rcpp::export(rng = false)]]
bool cpp_attach_checkpoint(SEXP run, SEXP file, SEXP identity) {
  std::optional<bayesgpu::Bytes> first;
  if (Rf_isNull(identity) == 0) first = bytes_from_r(identity);
  return run_from_r(run).run_state.attach(std::move(*Rcpp::XPtr<CheckpointFile>(file)),
                                          std::move(first));
}

// Iterations count from the end of warm-up, and so are negative within it. NULL before the start.
// [[Rcpp::export(rng = false)]]
SEXP cpp_run_progress(SEXP run) {
  const bayesgpu::RunState& run_state = run_from_r(run).run_state;
  if (!run_state.started()) return R_NilValue;
  const auto warmup = static_cast<int>(run_state.initialisation().warmup.iterations);
  return Rcpp::List::create(Named("warmup") = warmup,
                            Named("slowest") = static_cast<int>(run_state.slowest()) - warmup,
                            Named("furthest") = static_cast<int>(run_state.furthest()) - warmup);
}

// Why a save last failed, or "".
// [[Rcpp::export(rng = false)]]
std::string cpp_run_trouble(SEXP run) { return run_from_r(run).run_state.trouble(); }

// The run must have started. Rows that no chain has reached hold anything.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_run_result(SEXP run, const Rcpp::List& data, const Rcpp::List& model, size_t rows) {
  const bayesgpu::RRun& own = run_from_r(run);
  const bayesgpu::Initialisation& initial = own.run_state.initialisation();
  const bayesgpu::Model core_model = bayesgpu::model_from_r(model, bayesgpu::RData(data).view());
  const bayesgpu::SamplerState& sampler = *own.run_state.chains().sampler;
  const bayesgpu::SamplerDiagnostics summary = sampler.diagnostics(rows);
  Rcpp::List steps =
      independence_to_r(summary.independence ? summary.independence : initial.refused);
  if (summary.steps_per_draw) steps["steps_per_draw"] = *summary.steps_per_draw;
  return Rcpp::List::create(
      Named("draws") = own.draws, Named("sampler") = own.sampler, Named("whole") = own.whole,
      Named("modes") = modes_to_r(initial.modes, core_model), Named("algorithm") = sampler.name(),
      Named("refusal") = static_cast<int>(initial.refusal), Named("independence") = steps,
      Named("iter_warmup") = static_cast<int>(initial.warmup.iterations),
      Named("passes") = static_cast<double>(own.run_state.chains().passes),
      Named("divergences") = summary.divergences,
      Named("saturated_trees") = summary.saturated_trees, Named("collinear") = initial.collinear);
}
