// The core's results as R's types.
#pragma once

#include <Rcpp/Light>
#include <functional>
#include <vector>

#include "support/machine.h"
#include "support/matrix.h"

namespace bayesgpu {

// One field of every record, as an R vector.
template <class RVector = Rcpp::NumericVector, class Record, class Field>
RVector gather(const std::vector<Record>& records, Field field) {
  RVector result(records.size());
  R_xlen_t i = 0;
  for (const Record& record : records) result[i++] = std::invoke(field, record);
  return result;
}

// If R has no memory for it, the stack is unwound before R's error.
inline Rcpp::NumericVector uninitialised(size_t size) {
  Rcpp::NumericVector values =
      Rcpp::unwindProtect([&] { return Rf_allocVector(REALSXP, static_cast<R_xlen_t>(size)); });
  prefer_huge_pages(values.begin(), size * sizeof(double));
  return values;
}

inline Rcpp::NumericMatrix matrix_to_r(const Matrix& matrix) {
  return {static_cast<int>(matrix.rows()), static_cast<int>(matrix.columns()),
          matrix.values().begin()};
}

}  // namespace bayesgpu
