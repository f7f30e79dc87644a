// A run as R holds it, from before its first attempt until after its last.
#pragma once

#include <Rcpp/Light>

#include "checkpoint/run_state.h"

namespace bayesgpu {

struct RRun {
  RRun(const FitSettings& settings, const Rcpp::CharacterVector& variables, size_t left_out);

  // As in DrawStore.
  Rcpp::NumericVector draws;
  Rcpp::NumericVector whole;
  Rcpp::NumericVector sampler;
  RunState run_state;
};

inline RRun& run_from_r(SEXP pointer) { return *Rcpp::XPtr<RRun>(pointer); }

}  // namespace bayesgpu
