// A run as R holds it, from before its first attempt until after its last.
#pragma once

#include <Rcpp/Light>
#include <memory>

#include "run/journal.h"

namespace bayesgpu {

struct RRun {
  RRun(const FitSettings& settings, const Rcpp::CharacterVector& variables);

  Rcpp::NumericVector draws;
  Rcpp::NumericVector sampler;
  Journal journal;
  std::unique_ptr<RecordFile> file;  // until R has accepted what it holds
};

inline RRun& run_from_r(SEXP pointer) { return *Rcpp::XPtr<RRun>(pointer); }

}  // namespace bayesgpu
