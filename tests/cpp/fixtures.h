// Made-up data, and the slow and obvious likelihood that the back ends are held against.
#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "opencl/opencl_likelihood.h"
#include "support/random.h"

namespace bayesgpu::testing {

inline Matrix normal_matrix(size_t rows, size_t columns, uint32_t seed, double sd = 1) {
  Matrix result(rows, columns);
  for (size_t i = 0; i < rows * columns; ++i) {
    result.column(0)[i] = sd * Random{seed}.normal(Purpose::kPilot, i);
  }
  return result;
}

struct Problem {
  Matrix x;
  Vector y;
  Vector weights;

  Problem(size_t rows, size_t predictors, bool weighted = false)
      : x(normal_matrix(rows, predictors, 1)) {
    for (size_t i = 0; i < rows; ++i) {
      const double u = Random{2}.uniform(Purpose::kPilot, i);
      y.push_back(weighted ? std::floor(3 * u) / 2 : std::round(u));
      if (weighted) weights.push_back(0.5 + 3 * Random{3}.uniform(Purpose::kPilot, i));
    }
  }

  Data data() const {
    Data view;
    view.family = "binomial_logit";
    for (size_t j = 0; j < x.columns(); ++j) view.predictors.push_back({x.column(j), 0.25, 1.5});
    view.response = y.data();
    view.weights = weights.empty() ? nullptr : weights.data();
    view.rows = y.size();
    return view;
  }

  Evaluation question(Want want, size_t count) const {
    const size_t columns = x.columns() + 1;
    return {want, normal_matrix(columns, count, 4, 3 / std::sqrt(static_cast<double>(columns)))};
  }
};

inline Evaluation answer(Likelihood& likelihood, Evaluation evaluation) {
  likelihood.evaluate(evaluation);
  return evaluation;
}

inline void add_to_lower_triangle(Matrix& matrix, double weight, const Vector& x) {
  for (size_t j = 0; j < x.size(); ++j) {
    for (size_t i = j; i < x.size(); ++i) matrix(i, j) += weight * x[i] * x[j];
  }
}

// Straight from the definition, sharing no formula with the kernels.
inline Evaluation oracle(const Data& data, Evaluation evaluation) {
  evaluation.clear_answer();
  for (size_t i = 0; i < data.rows; ++i) {
    const size_t row = data.user_row(i);
    Vector x{1};
    for (const Predictor& p : data.predictors) x.push_back((p.values[row] - p.centre) / p.scale);
    const double y = data.response[row];
    const double weight = data.weights != nullptr ? data.weights[row] : 1;
    for (size_t p = 0; p < evaluation.count(); ++p) {
      double eta = 0;
      for (size_t j = 0; j < x.size(); ++j) eta += x[j] * evaluation.points(j, p);
      const double yes = 1 / (1 + std::exp(-eta));
      const double no = 1 / (1 + std::exp(eta));
      if (evaluation.want == Want::kCurvature) {
        add_to_lower_triangle(evaluation.curvature, weight * yes * no, x);
        break;
      }
      evaluation.values[p] += weight * (y * std::log(yes) + (1 - y) * std::log(no));
      for (size_t j = 0; evaluation.want == Want::kGradient && j < x.size(); ++j) {
        evaluation.gradients(j, p) += weight * (y - yes) * x[j];
      }
    }
  }
  return evaluation;
}

// The largest difference, as a share of the largest wanted value. NaN if any value is.
inline double relative_error(const Vector& got, const Vector& wanted) {
  REQUIRE(got.size() == wanted.size());
  double error = 0;
  double size = 1e-300;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isnan(got[i])) return got[i];
    error = std::max(error, std::abs(got[i] - wanted[i]));
    size = std::max(size, std::abs(wanted[i]));
  }
  return error / size;
}

inline void check_against_oracle(Likelihood& likelihood, const Problem& problem, size_t count,
                                 double tolerance) {
  for (const Want want : {Want::kValue, Want::kGradient, Want::kCurvature}) {
    const Evaluation question = problem.question(want, count);
    const Evaluation got = answer(likelihood, question);
    const Evaluation wanted = oracle(problem.data(), question);
    CHECK(relative_error(got.values, wanted.values) < tolerance);
    CHECK(relative_error(got.gradients.values(), wanted.gradients.values()) < tolerance);
    CHECK(relative_error(got.curvature.values(), wanted.curvature.values()) < tolerance);
  }
}

// A GPU if there is one. Tests run from the repository's root.
inline opencl::Target test_target(bool single = false) {
  const auto devices = opencl::list_devices().devices;
  REQUIRE_FALSE(devices.empty());
  const auto gpu = std::find_if(devices.begin(), devices.end(), [](const auto& device) {
    return device.type == opencl::DeviceType::kGpu;
  });
  return {gpu != devices.end() ? *gpu : devices.front(), single, "inst/kernels"};
}

}  // namespace bayesgpu::testing
