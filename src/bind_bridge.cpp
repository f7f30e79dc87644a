// The marginal likelihood, for R.
#include <Rcpp/Light>

#include "diagnostics/bridge.h"
#include "from_r.h"
#include "placement/local_rows.h"

// `draws` is a list of two matrices with a column for each draw; see build_bridge(). The answer
// also has the core's log `likelihood` at the second one's first draw. NULL if there is no bridge.
// [[Rcpp::export(rng = false)]]
SEXP cpp_bridge(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& draws,
                const Rcpp::List& targets, uint32_t seed, size_t threads) {
  using Rcpp::Named;
  const bayesgpu::RData own(data);
  const bayesgpu::Model core_model = bayesgpu::model_from_r(model, own.view());
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  bayesgpu::Timeline timeline;
  const auto likelihood =
      bayesgpu::load_rows(own.view(), bayesgpu::split_from_r(targets), workers, timeline);
  bayesgpu::Posterior posterior(*likelihood, core_model, workers);
  const auto points = [&](const Rcpp::NumericMatrix& values) {
    bayesgpu::Matrix result = bayesgpu::matrix_from_r(values);
    for (size_t p = 0; p < result.columns(); ++p) {
      const auto point = posterior.parameters().from_user(result.copy_of_column(p));
      std::copy(point.begin(), point.end(), result.column(p));
    }
    return result;
  };
  const bayesgpu::Matrix others = points(draws[1]);
  const auto bridge =
      bayesgpu::build_bridge(posterior, bayesgpu::LocalRows(own.view(), workers), points(draws[0]),
                             others, Rcpp::as<double>(Rcpp::List(model["guess"])["spread"]), seed);
  if (!bridge) return R_NilValue;
  bayesgpu::Evaluation first(bayesgpu::Want::kValue,
                             posterior.natural(bayesgpu::Matrix(others.copy_of_column(0))));
  likelihood->evaluate(first);
  return Rcpp::List::create(
      Named("q11") = bridge->at_draws.posterior, Named("q12") = bridge->at_draws.proposal,
      Named("q21") = bridge->at_proposals.posterior, Named("q22") = bridge->at_proposals.proposal,
      Named("likelihood") = first.values[0]);
}

// [[Rcpp::export(rng = false)]]
double cpp_log_determinant(const Rcpp::List& structure, size_t levels) {
  return bayesgpu::log_determinant(bayesgpu::structure_from_r(structure), levels);
}
