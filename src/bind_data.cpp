// What R asks of the data before a fit, and of a likelihood by itself.
#include <Rcpp/Light>
#include <algorithm>
#include <iomanip>
#include <sstream>

#include "from_r.h"
#include "init/collinearity.h"
#include "likelihood/collapse.h"
#include "likelihood/column_summary.h"
#include "likelihood/proportional.h"
#include "likelihood/row_hash.h"
#include "likelihood/sufficient.h"
#include "native/cross_products.h"
#include "native/native_likelihood.h"
#include "placement/verify.h"
#include "support/hash.h"
#include "to_r.h"

namespace {

std::string hexadecimal(uint64_t hash) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << hash;
  return text.str();
}

}  // namespace

using bayesgpu::gather;
using bayesgpu::matrix_to_r;
using Rcpp::Named;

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
      Named("median") = gather(summaries, &ColumnSummary::median),
      Named("typical_distance") = gather(summaries, &ColumnSummary::typical_distance),
      Named("farthest") = gather(
          summaries, [](const ColumnSummary& x) { return static_cast<double>(x.farthest + 1); }),
      Named("has_gaps") = gather<Rcpp::LogicalVector>(summaries, &ColumnSummary::has_gaps),
      Named("constant") = gather<Rcpp::LogicalVector>(summaries, &ColumnSummary::constant));
}

// Of each view that is not NULL: the rows' `hash`, a column of `LogDistances` for each predictor,
// and the cross `products`. One call starts the threads once.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_measure_rows(SEXP hash, SEXP distances, SEXP products, size_t threads) {
  using bayesgpu::RData;
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  Rcpp::List sums;
  if (Rf_isNull(hash) == 0) {
    const auto words = bayesgpu::hash_rows(RData(hash).view(), workers);
    sums["hash"] = bayesgpu::Vector(words.begin(), words.end());
  }
  if (Rf_isNull(distances) == 0) {
    const auto columns = bayesgpu::sum_log_distances(RData(distances).view(), workers);
    bayesgpu::Matrix table(2, columns.size());
    for (size_t j = 0; j < columns.size(); ++j) {
      table(0, j) = columns[j].weight;
      table(1, j) = columns[j].sum;
    }
    sums["distances"] = matrix_to_r(table);
  }
  if (Rf_isNull(products) == 0) {
    sums["products"] =
        matrix_to_r(bayesgpu::native::cross_products(RData(products).view(), workers));
  }
  return sums;
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_residual_squares(const Rcpp::NumericMatrix& products, size_t threads) {
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  return bayesgpu::residual_squares(bayesgpu::matrix_from_r(products), workers);
}

// In R this would allocate several vectors as long as y. One comparison leaves no branch to guess.
// [[Rcpp::export(rng = false)]]
bool cpp_is_binary(const Rcpp::NumericVector& y) {
  return std::all_of(y.begin(), y.end(), [](double value) { return value * (value - 1) == 0; });
}

// The fields of `Collapsed`, which count from zero, or NULL.
// [[Rcpp::export(rng = false)]]
SEXP cpp_collapse_rows(const Rcpp::List& data, bool pool_responses) {
  const bayesgpu::Workers workers(1, bayesgpu::interrupt_poll());
  const auto collapsed =
      bayesgpu::collapse_rows(bayesgpu::RData(data).view(), pool_responses, workers);
  if (!collapsed) return R_NilValue;
  return Rcpp::List::create(Named("rows") = collapsed->rows, Named("weights") = collapsed->weights,
                            Named("response") = collapsed->response,
                            Named("kinds") = collapsed->kinds);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_triangular_rows(const Rcpp::List& data, size_t threads) {
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  return matrix_to_r(bayesgpu::triangular_rows(bayesgpu::RData(data).view(), workers));
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_proportional_sets(const Rcpp::List& data) {
  const bayesgpu::Workers workers(1, bayesgpu::interrupt_poll());
  return Rcpp::wrap(bayesgpu::proportional_sets(bayesgpu::RData(data).view(), workers));
}

// Values and gradients at each column of `points`, and the curvature at the first.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_log_likelihood(const Rcpp::List& data, SEXP target,
                              const Rcpp::NumericMatrix& points) {
  const bayesgpu::RData rows(data);
  bayesgpu::Workers workers(1, bayesgpu::interrupt_poll());
  bayesgpu::Timeline timeline;
  const auto device = bayesgpu::target_from_r(target);
  const auto likelihood =
      device ? bayesgpu::opencl::make_likelihood(rows.view(), *device, workers, timeline)
             : bayesgpu::native::make_likelihood(rows.view(), workers);
  bayesgpu::Evaluation first(bayesgpu::Want::kGradient, bayesgpu::matrix_from_r(points));
  bayesgpu::Evaluation second(bayesgpu::Want::kCurvature, first.points);
  likelihood->evaluate(first);
  likelihood->evaluate(second);
  return Rcpp::List::create(Named("values") = first.values,
                            Named("gradients") = matrix_to_r(first.gradients),
                            Named("curvature") = matrix_to_r(second.curvature));
}

// [[Rcpp::export(rng = false)]]
void cpp_self_test(const Rcpp::List& data, const Rcpp::List& target) {
  bayesgpu::Workers workers(1, bayesgpu::interrupt_poll());
  bayesgpu::self_test(bayesgpu::RData(data).view(), bayesgpu::target_from_r(target).value(),
                      workers);
}

// What a checkpoint knows its data by. Each is 16 hexadecimal digits.

// [[Rcpp::export(rng = false)]]
std::string cpp_hash_numbers(const Rcpp::NumericVector& values) {
  return hexadecimal(bayesgpu::hash_bytes(0, REAL_RO(values),
                                          static_cast<size_t>(values.size()) * sizeof(double)));
}

// Of the user's rows, with or without weight.
// [[Rcpp::export(rng = false)]]
std::string cpp_hash_predictors(const Rcpp::List& data, size_t threads) {
  const bayesgpu::RData rows(data);
  const bayesgpu::Data& view = rows.view();
  const auto count = static_cast<size_t>(Rf_xlength(data["response"]));
  std::vector<uint64_t> parts(view.sparse ? view.sparse->first : view.predictors.size());
  bayesgpu::Workers workers(threads, bayesgpu::interrupt_poll());
  workers.for_each(parts.size(), [&](size_t j, size_t /*worker*/) {
    parts[j] = bayesgpu::hash_bytes(0, view.predictors[j].values, count * sizeof(double));
  });
  if (const auto& sparse = view.sparse) {
    const auto entries = static_cast<size_t>(sparse->starts[count]);
    parts.push_back(bayesgpu::hash_bytes(0, sparse->starts, count * sizeof(int)));
    parts.push_back(bayesgpu::hash_bytes(0, sparse->predictors, entries * sizeof(int)));
    parts.push_back(bayesgpu::hash_bytes(0, sparse->values, entries * sizeof(double)));
  }
  return hexadecimal(bayesgpu::hash_bytes(0, parts.data(), parts.size() * sizeof(uint64_t)));
}

// Of each area, under an intrinsic autoregression.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_marginal_variances(const Rcpp::List& structure, size_t areas) {
  return bayesgpu::marginal_variances(bayesgpu::structure_from_r(structure), areas);
}

// A row for each time and a column for each of some cubics, which are taken to be 0 or more.
// `cubics` is [power, cubic, piece], in the share of the way through a piece. A time that is NA or
// before the first piece has zeros.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_piecewise_cubics(const Rcpp::NumericVector& times,
                                         const std::vector<double>& starts,
                                         const std::vector<double>& widths,
                                         const std::vector<double>& cubics) {
  const auto rows = static_cast<size_t>(times.size());
  const size_t count = cubics.size() / starts.size() / 4;
  Rcpp::NumericVector result = bayesgpu::uninitialised(rows * count);
  result.fill(0);
  double* out = result.begin();
  for (const double time : times) {
    const auto begun =
        static_cast<size_t>(std::upper_bound(starts.begin(), starts.end(), time) - starts.begin());
    for (size_t j = 0; time >= starts[0] && j < count; ++j) {
      const double u = (time - starts[begun - 1]) / widths[begun - 1];
      const double* c = &cubics[4 * ((begun - 1) * count + j)];
      out[j * rows] = std::max(c[0] + u * (c[1] + u * (c[2] + u * c[3])), 0.0);
    }
    ++out;
  }
  result.attr("dim") = Rcpp::Dimension(rows, count);
  return result;
}
