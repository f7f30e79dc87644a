// Made-up data, and checks of a likelihood against the oracle.
#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "model/density.h"
#include "model/model.h"
#include "opencl/opencl_likelihood.h"
#include "oracle.h"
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
  Vector offset;
  Family family{"binomial", "logit"};
  bool intercept = true;
  std::vector<int> starts;  // these four are set by make_sparse()
  std::vector<int> indices;
  Vector entries;
  size_t first_sparse = 0;

  Problem(size_t rows, size_t predictors, bool weighted = false)
      : x(normal_matrix(rows, predictors, 1)) {
    for (size_t i = 0; i < rows; ++i) {
      const double u = Random{2}.uniform(Purpose::kPilot, i);
      y.push_back(weighted ? std::floor(3 * u) / 2 : std::round(u));
      if (weighted) weights.push_back(0.5 + 3 * Random{3}.uniform(Purpose::kPilot, i));
    }
  }

  Problem& with_offset() {
    offset = normal_matrix(y.size(), 1, 5).values();
    return *this;
  }

  Problem& with_levels(size_t levels, bool ordinal) {
    family = ordinal ? Family{"cumulative", "logit", 1, levels - 1, true}
                     : Family{"categorical", "logit", levels - 1};
    intercept = !ordinal;
    for (size_t i = 0; i < y.size(); ++i) {
      y[i] = std::floor(static_cast<double>(levels) * Random{2}.uniform(Purpose::kPilot, i));
    }
    return *this;
  }

  // Keeps the entries above `cut`, but all of the first row's and none of the second's. The first
  // `dense` predictors stay as they are.
  Problem& make_sparse(double cut, size_t dense = 0) {
    first_sparse = dense;
    starts.push_back(0);
    for (size_t i = 0; i < x.rows(); ++i) {
      for (size_t j = dense; j < x.columns(); ++j) {
        if (i > 0 && (i == 1 || x(i, j) < cut)) x(i, j) = 0;
        if (x(i, j) == 0) continue;
        indices.push_back(static_cast<int>(j));
        entries.push_back(x(i, j));
      }
      starts.push_back(static_cast<int>(entries.size()));
    }
    return *this;
  }

  // A sparse view keeps its dense columns, for the oracle.
  Data data() const {
    Data view;
    view.family = family;
    view.intercept = intercept;
    const double centre = starts.empty() ? 0.25 : 0;
    for (size_t j = 0; j < x.columns(); ++j) view.predictors.push_back({x.column(j), centre, 1.5});
    if (!starts.empty())
      view.sparse = SparseRows{starts.data(), indices.data(), entries.data(), first_sparse};
    view.offset = offset.empty() ? nullptr : offset.data();
    view.response = y.data();
    view.weights = weights.empty() ? nullptr : weights.data();
    view.rows = y.size();
    return view;
  }

  Evaluation question(Want want, size_t count) const {
    const Shape shape = data().shape();
    const double sd = 3 / std::sqrt(static_cast<double>(x.columns() + 1));
    Matrix points = normal_matrix(shape.size(), count, 4, family.ordinal ? sd / 3 : sd);
    for (size_t p = 0; p < count; ++p) {
      for (size_t c = 0; c < shape.auxiliaries; ++c) {
        double& threshold = points(shape.coefficients() + c, p);
        threshold = static_cast<double>(c) / 2 - 1 + std::tanh(threshold) / 8;
      }
    }
    return {want, std::move(points)};
  }
};

inline Evaluation answer(Likelihood& likelihood, Evaluation evaluation) {
  likelihood.evaluate(evaluation);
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
  for (const Want want : {Want::kValue, Want::kGradient, Want::kCurvature, Want::kDiagonal}) {
    const Evaluation question = problem.question(want, count);
    const Evaluation got = answer(likelihood, question);
    const Evaluation wanted = oracle(problem.data(), question);
    CHECK(relative_error(got.values, wanted.values) < tolerance);
    CHECK(relative_error(got.gradients.values(), wanted.gradients.values()) < tolerance);
    CHECK(relative_error(got.curvature.values(), wanted.curvature.values()) < tolerance);
  }
}

// Checks the gradient against differences of the value, and returns those of the gradient.
inline Matrix checked_differences(Density& density, const Vector& point) {
  constexpr double kStep = 1e-5;
  const size_t size = point.size();
  Evaluation around(Want::kGradient, size, 2 * size + 1);
  for (size_t p = 0; p < around.count(); ++p)
    std::copy(point.begin(), point.end(), around.points.column(p));
  for (size_t j = 0; j < size; ++j) {
    around.points(j, 2 * j) += kStep;
    around.points(j, 2 * j + 1) -= kStep;
  }
  density.evaluate(around);
  const double rounding = 1e-14 * (1 + std::abs(around.values[0])) / kStep;
  Matrix curvature(size, size);
  for (size_t j = 0; j < size; ++j) {
    const double slope = (around.values[2 * j] - around.values[2 * j + 1]) / (2 * kStep);
    CHECK(around.gradients(j, 2 * size) == Approx(slope).epsilon(1e-6).margin(rounding));
    for (size_t i = 0; i < size; ++i) {
      curvature(i, j) = (around.gradients(i, 2 * j + 1) - around.gradients(i, 2 * j)) / (2 * kStep);
    }
  }
  return curvature;
}

// The same normal prior on every parameter, for the columns as `data` stores them.
inline Model normal_model(const Data& data, double location = 0, double scale = 1,
                          double prior_at = 0) {
  Model model;
  model.shape = data.shape();
  model.intercept = data.intercept;
  model.ordinal = data.family.ordinal;
  for (const Predictor& predictor : data.predictors) {
    model.centre.push_back(predictor.centre);
    model.scale.push_back(predictor.scale);
    model.prior_at.push_back(prior_at);
  }
  model.priors.assign(model.shape.size(), {Distribution::kNormal, location, 1 / scale});
  return model;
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
