#include "model/parameters.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace bayesgpu {
namespace {

double shift(const Parameters::Anchor& anchor, const Vector& form, const double* natural) {
  if (form.empty()) return 0;
  const double* first = form.data() + anchor.column;
  return anchor.factor *
         std::inner_product(first, first + anchor.count, natural + anchor.slopes, 0.0);
}

}  // namespace

Parameters::Parameters(const Model& model)
    : hierarchy_(model.hierarchy),
      shape_(model.shape),
      fixed_columns_(model.fixed_columns()),
      own_places_(model.own_places()),
      priors_(model.priors),
      is_anchor_(size()),
      knees_(model.knees),
      scale_(size(), 1.0),
      first_threshold_(model.ordinal ? model.shape.coefficients() : size()) {
  for (size_t j = 0; j + (model.intercept ? 1 : 0) < fixed_columns_; ++j) {
    user_form_.push_back(-model.centre[j] / model.scale[j]);
    prior_form_.push_back((model.prior_at[j] - model.centre[j]) / model.scale[j]);
  }
  if (std::all_of(prior_form_.begin(), prior_form_.end(), [](double x) { return x == 0; })) {
    prior_form_.clear();
  }
  const size_t skipped = model.intercept ? 1 : 0;
  const size_t own = (model.others.empty() ? fixed_columns_ : model.others[0].first) - skipped;
  for (size_t a = 0; a < model.shape.predictors; ++a) {
    const size_t first = a * model.shape.columns;
    if (model.intercept) anchors_.push_back({first, first + 1, own, 0, 1});
    add_slopes(model, first + skipped);
  }
  for (const Model::OtherPredictor& other : model.others) {
    if (!other.intercept) continue;
    anchors_.push_back({other.first, other.first + 1, other.count - 1, other.first + 1 - skipped,
                        scale_[other.first]});
  }
  for (size_t j = 0; j < model.shape.coefficients(); ++j) {
    if (priors_[j].is_positive()) logarithms_.push_back(j);
  }
  add_auxiliaries(model);
  for (const Anchor& anchor : anchors_) is_anchor_[anchor.index] = 1;
}

void Parameters::add_slopes(const Model& model, size_t first) {
  for (size_t j = 0; j < model.scale.size(); ++j) {
    scale_[first + j] = model.scale[j];
    priors_[first + j] = priors_[first + j].scaled(model.scale[j]);
  }
}

void Parameters::add_auxiliaries(const Model& model) {
  for (size_t j = model.shape.coefficients(); j < size(); ++j) {
    if (model.ordinal) anchors_.push_back({j, 0, fixed_columns_, 0, -1});
    if (priors_[j].of_odds) odds_.push_back(j);
    if (j != first_threshold_) logarithms_.push_back(j);
  }
}

double Parameters::anchored(const Anchor& anchor, const double* natural) const {
  return natural[anchor.index] + shift(anchor, prior_form_, natural);
}

void Parameters::to_natural(double* point) const {
  for (const size_t j : logarithms_) point[j] = positive(j).value(point[j]);
  for (size_t j = first_threshold_ + 1; j < size(); ++j) point[j] += point[j - 1];
  for (const Anchor& anchor : anchors_) {
    if (prior(anchor.index).is_positive()) point[anchor.index] -= shift(anchor, prior_form_, point);
  }
}

void Parameters::pull_back(const double* point, double* slopes) const {
  for (const Anchor& anchor : anchors_) {
    if (!prior(anchor.index).is_positive()) continue;
    for_each_prior_term(
        anchor, [&](size_t j, double factor) { slopes[j] -= factor * slopes[anchor.index]; });
  }
  for (size_t j = size() - 1; j > first_threshold_; --j) slopes[j - 1] += slopes[j];
  for (const size_t j : logarithms_) slopes[j] *= positive(j).derivative(point[j]);
}

Vector Parameters::from_natural(Vector natural, double least) const {
  for (const Anchor& anchor : anchors_) {
    if (prior(anchor.index).is_positive()) natural[anchor.index] = anchored(anchor, natural.data());
  }
  for (size_t j = size() - 1; j > first_threshold_; --j) natural[j] -= natural[j - 1];
  for (const size_t j : logarithms_)
    natural[j] = positive(j).inverse(natural[j] > 0 ? natural[j] : least);
  return natural;
}

template <class Visit>
void Parameters::for_each_run(Visit visit) const {
  const size_t others = shape_.auxiliaries + hierarchy_.hypers;
  const size_t fixed = shape_.predictors * fixed_columns_;
  const size_t effects = shape_.columns - fixed_columns_;
  for (size_t a = 0; a < shape_.predictors; ++a) {
    visit(a * shape_.columns, a * fixed_columns_, fixed_columns_);
    visit(a * shape_.columns + fixed_columns_, fixed + others + a * effects, effects);
  }
  visit(shape_.coefficients(), fixed, others);
}

Vector Parameters::to_user(const double* point) const {
  Vector values(point, point + size() + hierarchy_.hypers);
  to_natural(values.data());
  for (const Anchor& anchor : anchors_) {
    values[anchor.index] += shift(anchor, user_form_, values.data());
  }
  for (size_t j = 0; j < size(); ++j) values[j] /= scale_[j];
  for (const size_t j : odds_) values[j] /= 1 + values[j];
  hierarchy_.to_user(values.data());
  if (hierarchy_.effects == 0) return values;
  Vector user(values.size());
  for_each_run([&](size_t from, size_t to, size_t count) {
    std::copy_n(values.data() + from, count, user.data() + to);
  });
  return user;
}

Vector Parameters::from_user(Vector user) const {
  const Vector given = user;
  for_each_run([&](size_t to, size_t from, size_t count) {
    std::copy_n(given.data() + from, count, user.data() + to);
  });
  hierarchy_.from_user(user.data());
  for (const size_t j : odds_) user[j] /= std::max(1 - user[j], 1e-16);
  for (size_t j = 0; j < size(); ++j) user[j] *= scale_[j];
  for (const Anchor& anchor : anchors_)
    user[anchor.index] -= shift(anchor, user_form_, user.data());
  return from_natural(std::move(user), std::numeric_limits<double>::epsilon());
}

}  // namespace bayesgpu
