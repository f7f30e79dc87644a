// What is known of a model besides its rows.
#pragma once

#include <vector>

#include "likelihood/likelihood.h"
#include "model/hierarchy.h"
#include "model/prior.h"

namespace bayesgpu {

// The user's parameters are laid out as a point is: for each linear predictor its intercept, if it
// has one, and its slopes; then the auxiliary parameters. Those are thresholds, or else positive.
// Hyperparameters come last. In a point, group effects are each linear predictor's last slopes.
// They are the very last of the user's parameters.
// A composite family's other linear predictors have their fixed columns after mu's. Their
// intercepts are columns too, of one over their scale.
struct Model {
  struct OtherPredictor {
    size_t first;  // its first place in a point
    size_t count;
    bool intercept;
  };

  Shape shape;
  bool intercept = true;
  bool ordinal = false;
  bool linear = false;  // the log likelihood is quadratic in the coefficients

  // For each predictor. The likelihood's column is (x - centre) / scale. The prior of an intercept
  // or a threshold is on its value where the predictors are at `prior_at`.
  Vector centre;
  Vector scale;
  Vector prior_at;

  std::vector<Prior> priors;  // for each of the likelihood's parameters; flat for those in a pool
  Hierarchy hierarchy;
  std::vector<OtherPredictor> others = {};
  Vector knees = {};  // none, or one for each auxiliary parameter; see Positive

  size_t dimension() const { return shape.size() + hierarchy.hypers; }

  // Of one linear predictor, without its group effects.
  size_t fixed_columns() const { return shape.columns - hierarchy.effects / shape.predictors; }

  // The places in a point of the likelihood's parameters that are no group's effects, in order.
  std::vector<size_t> own_places() const {
    std::vector<size_t> places;
    for (size_t a = 0; a < shape.predictors; ++a) {
      for (size_t j = 0; j < fixed_columns(); ++j) places.push_back(a * shape.columns + j);
    }
    for (size_t j = shape.coefficients(); j < shape.size(); ++j) places.push_back(j);
    return places;
  }

  // If not, the curvature is kept as a diagonal with a few full columns and directions.
  bool dense_curvature = true;
};

}  // namespace bayesgpu
