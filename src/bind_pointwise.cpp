// What follows a fit, for R.
#include <Rcpp/Light>

#include "from_r.h"
#include "pointwise/evaluate.h"
#include "support/random.h"
#include "to_r.h"

// `question` is from ask_core() in R. The answer gets its attributes here, as R would copy it.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_pointwise(const Rcpp::List& data, const Rcpp::NumericVector& draws,
                                  const Rcpp::List& question, SEXP target, size_t threads,
                                  SEXP pace) {
  const bayesgpu::RData rows(data);
  const bayesgpu::PointwiseJob job{
      {static_cast<bayesgpu::Quantity>(Rcpp::as<int>(question["quantity"])),
       static_cast<bayesgpu::Reduction>(Rcpp::as<int>(question["reduction"])),
       Rcpp::as<bayesgpu::Vector>(question["probabilities"]), Rcpp::as<uint32_t>(question["seed"]),
       bayesgpu::doubles_or_null(question["addends"]),
       bayesgpu::doubles_or_null(question["settings"])},
      {REAL_RO(draws), Rcpp::as<size_t>(question["draws"])},
      Rcpp::as<std::vector<size_t>>(question["group_sizes"]),
      bayesgpu::target_from_r(target)};
  Rcpp::NumericVector answer = bayesgpu::uninitialised(job.answer_size(rows.view()));
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll(pace));
  bayesgpu::evaluate(job, rows.view(), workers, answer.begin());
  const Rcpp::List attributes = question["attributes"];
  for (const auto& name : Rcpp::as<std::vector<std::string>>(attributes.names())) {
    answer.attr(name) = attributes[name];
  }
  return answer;
}

// Standard normals, with a column for each of the `streams`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_normals(uint32_t seed, uint32_t kind, const std::vector<uint32_t>& streams,
                                size_t count) {
  bayesgpu::Matrix normals(count, streams.size());
  for (size_t s = 0; s < streams.size(); ++s) {
    bayesgpu::Random{seed, kind, streams[s]}.fill_normals(bayesgpu::Purpose::kStart, 0,
                                                          normals.column(s), count);
  }
  return bayesgpu::matrix_to_r(normals);
}
