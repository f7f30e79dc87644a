// R's lists as the core's types. The R side has checked them, and keeps their memory alive.
#pragma once

#include <Rcpp/Light>
#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "likelihood/data.h"
#include "model/model.h"
#include "sampler/settings.h"

namespace bayesgpu {

const double* doubles_or_null(SEXP vector);

// A view of the list that new_data() makes in R.
class RData {
 public:
  explicit RData(const Rcpp::List& list);
  RData(const RData&) = delete;
  RData& operator=(const RData&) = delete;

  const Data& view() const { return data_; }

 private:
  std::vector<size_t> row_map_;
  Data data_;
};

Structure structure_from_r(const Rcpp::List& list);
Matrix matrix_from_r(const Rcpp::NumericMatrix& matrix);

// From the lists that check_settings() and core_model() make in R.
FitSettings settings_from_r(const Rcpp::List& list);
Model model_from_r(const Rcpp::List& list, const Data& data);

// From the list that opencl_target() makes in R; empty for NULL.
std::optional<opencl::Target> target_from_r(SEXP target);

// From a list of such targets, each with its `rows`.
Split split_from_r(const Rcpp::List& targets);

// True at most ten times a second. It paces calls into R, and never anything that draws depend on.
class Throttle {
 public:
  bool due();

 private:
  std::chrono::steady_clock::time_point next_;
};

// For Workers: throws if the user has pressed Ctrl-C, and calls `pace`, which may keep the work
// waiting. That is NULL, or an R function that the caller keeps alive.
std::function<void()> interrupt_poll(SEXP pace = R_NilValue);

}  // namespace bayesgpu
