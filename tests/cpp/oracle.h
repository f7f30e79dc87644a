// Slow and obvious likelihoods with the logit link, which share no formula with the kernels.
#pragma once

#include <cmath>

#include "likelihood/data.h"

namespace bayesgpu::testing {

struct OracleRow {
  double value = 0;
  Vector slopes;  // in each linear predictor, then in each auxiliary parameter
  Matrix curvature;
};

inline double logistic(double eta) { return 1 / (1 + std::exp(-eta)); }

inline OracleRow binomial_row(double y, double eta) {
  const double yes = logistic(eta);
  const double no = logistic(-eta);
  return {y * std::log(yes) + (1 - y) * std::log(no), {y - yes}, Matrix(Vector{yes * no})};
}

inline OracleRow categorical_row(size_t level, const Vector& eta) {
  double total = 1;
  for (const double each : eta) total += std::exp(each);
  OracleRow row{
      (level > 0 ? eta[level - 1] : 0) - std::log(total), {}, Matrix(eta.size(), eta.size())};
  for (size_t a = 0; a < eta.size(); ++a) {
    const double p = std::exp(eta[a]) / total;
    row.slopes.push_back((level == a + 1 ? 1 : 0) - p);
    for (size_t b = 0; b < eta.size(); ++b) {
      row.curvature(a, b) = (a == b ? p : 0) - p * std::exp(eta[b]) / total;
    }
  }
  return row;
}

inline OracleRow ordinal_row(size_t level, double eta, const double* thresholds, size_t count) {
  const double low = level > 0 ? logistic(thresholds[level - 1] - eta) : 0;
  const double high = level < count ? logistic(thresholds[level] - eta) : 1;
  const double low_pull = low * (1 - low) / (high - low);
  const double high_pull = high * (1 - high) / (high - low);
  const double slope = low_pull - high_pull;
  const double bend = high_pull * (1 - 2 * high) - low_pull * (1 - 2 * low);
  OracleRow row{std::log(high - low), Vector(count + 1), Matrix(Vector{slope * slope - bend})};
  row.slopes[0] = slope;
  if (level > 0) row.slopes[level] = -low_pull;
  if (level < count) row.slopes[level + 1] = high_pull;
  return row;
}

inline OracleRow oracle_row(const Data& data, size_t row, const Vector& x, const double* point) {
  Vector eta(data.family.predictors, data.offset != nullptr ? data.offset[row] : 0);
  for (double& each : eta) {
    for (const double value : x) each += value * *point++;
  }
  const auto level = static_cast<size_t>(data.response[row]);
  if (data.family.ordinal) return ordinal_row(level, eta[0], point, data.family.auxiliaries);
  return eta.size() > 1 ? categorical_row(level, eta) : binomial_row(data.response[row], eta[0]);
}

inline void add_row_curvature(Evaluation& evaluation, const OracleRow& terms, const Vector& x,
                              double weight) {
  const size_t count = x.size() * terms.curvature.rows();
  const bool whole = evaluation.want == Want::kCurvature;
  for (size_t j = 0; j < count; ++j) {
    for (size_t i = j; i < (whole ? count : j + 1); ++i) {
      evaluation.curvature(i, whole ? j : 0) +=
          weight * terms.curvature(i / x.size(), j / x.size()) * x[i % x.size()] * x[j % x.size()];
    }
  }
}

inline void add_row_slopes(double* gradient, const OracleRow& terms, const Vector& x,
                           double weight) {
  for (size_t a = 0; a < terms.slopes.size(); ++a) {
    for (const double value : a < terms.curvature.rows() ? x : Vector{1}) {
      *gradient++ += weight * terms.slopes[a] * value;
    }
  }
}

inline Evaluation oracle(const Data& data, Evaluation evaluation) {
  evaluation.clear_answer();
  for (size_t i = 0; i < data.rows; ++i) {
    const size_t row = data.user_row(i);
    Vector x(data.intercept ? 1 : 0, 1.0);
    for (const Predictor& p : data.predictors) x.push_back((p.values[row] - p.centre) / p.scale);
    const double weight = data.weights != nullptr ? data.weights[row] : 1;
    for (size_t p = 0; p < evaluation.count(); ++p) {
      const OracleRow terms = oracle_row(data, row, x, evaluation.points.column(p));
      if (evaluation.wants_curvature()) {
        add_row_curvature(evaluation, terms, x, weight);
        break;
      }
      evaluation.values[p] += weight * terms.value;
      if (evaluation.want == Want::kGradient)
        add_row_slopes(evaluation.gradients.column(p), terms, x, weight);
    }
  }
  return evaluation;
}

}  // namespace bayesgpu::testing
