// The maps between three ways to write a model's parameters.
//
// The user's are an intercept and slopes for their own X. The natural ones, which a likelihood
// takes, are for the stored columns; the map between these two is linear. A sampler's point is free
// of constraints: it has logarithms for what is positive, and for the gaps between thresholds.
#pragma once

#include <vector>

#include "model/model.h"
#include "model/positive.h"

namespace bayesgpu {

class Parameters {
 public:
  // An intercept or a threshold. Its prior is on x[index] plus a linear form in `count` slopes.
  struct Anchor {
    size_t index;
    size_t slopes;  // the first one's place
    size_t count;
    size_t column;  // the first one's predictor
    double factor;  // of the form: -1 for a threshold, or the intercept's scale
  };

  explicit Parameters(const Model& model);

  size_t size() const { return priors_.size(); }                         // without hyperparameters
  const std::vector<size_t>& own_places() const { return own_places_; }  // see Model
  const std::vector<Anchor>& anchors() const { return anchors_; }

  // Calls `visit(place, factor)` for each term of that form, unless all forms are zeros, as they
  // are for sparse columns that are not centred.
  template <class Visit>
  void for_each_prior_term(const Anchor& anchor, Visit visit) const {
    for (size_t j = 0; !prior_form_.empty() && j < anchor.count; ++j)
      visit(anchor.slopes + j, anchor.factor * prior_form_[anchor.column + j]);
  }

  bool is_anchor(size_t j) const { return is_anchor_[j] != 0; }

  // Of natural parameter j or, for an anchor, of anchored().
  const Prior& prior(size_t j) const { return priors_[j]; }
  double anchored(const Anchor& anchor, const double* natural) const;

  // The coordinates of a point that are logarithms, at least below a knee, and the map of each.
  const std::vector<size_t>& logarithms() const { return logarithms_; }
  Positive positive(size_t j) const {
    return {knees_.empty() || j < shape_.coefficients() ? 0 : knees_[j - shape_.coefficients()]};
  }

  // These work in place. pull_back() turns slopes in the natural parameters into slopes at `point`.
  void to_natural(double* point) const;
  void pull_back(const double* point, double* slopes) const;

  // What must be positive and is not becomes `least`.
  Vector from_natural(Vector natural, double least) const;

  // These two take hyperparameters as well.
  Vector to_user(const double* point) const;
  Vector from_user(Vector user) const;

 private:
  void add_slopes(const Model& model, size_t first);
  void add_auxiliaries(const Model& model);

  // Calls `visit(first place in a point, first among the user's, count)` for runs that cover both.
  template <class Visit>
  void for_each_run(Visit visit) const;

  const Hierarchy& hierarchy_;
  Shape shape_;
  size_t fixed_columns_;
  std::vector<size_t> own_places_;
  std::vector<Prior> priors_;
  std::vector<Anchor> anchors_;
  std::vector<char> is_anchor_;
  std::vector<size_t> logarithms_;
  Vector knees_;
  Vector scale_;      // natural over user's, for each parameter
  Vector user_form_;  // as prior_form_, for an anchor's value at X = 0
  Vector prior_form_;
  std::vector<size_t> odds_;  // places that the user has as probabilities
  size_t first_threshold_;    // size() if there is none
};

}  // namespace bayesgpu
