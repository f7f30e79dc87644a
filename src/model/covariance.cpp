#include "model/covariance.h"

#include <algorithm>
#include <cmath>

namespace bayesgpu {
namespace {

size_t pair_place(size_t i, size_t j) { return i * (i - 1) / 2 + j; }

// Takes sds and correlations, and gives those for an intercept of b[0] + sign * dot(centres, b).
void move_intercept(const Vector& centres, double sign, double* hypers) {
  const size_t width = centres.size();
  const auto correlation = [&](size_t i, size_t j) {
    return i == j ? 1 : hypers[width + pair_place(std::max(i, j), std::min(i, j))];
  };
  Vector parts(width);  // of the new intercept, for one sd of each effect
  for (size_t i = 0; i < width; ++i) parts[i] = hypers[i] * (i == 0 ? 1 : sign * centres[i]);
  Vector shared(width);
  for (size_t i = 0; i < width; ++i) {
    for (size_t j = 0; j < width; ++j) shared[i] += correlation(i, j) * parts[j];
  }
  hypers[0] = std::sqrt(dot(parts, shared));
  for (size_t i = 1; i < width; ++i) hypers[width + pair_place(i, 0)] = shared[i] / hypers[0];
}

}  // namespace

// Each partial correlation takes its share of what is left of a row's length.
Covariance::Covariance(size_t width, const double* hypers, const double* scales)
    : width_(width), partials_(hypers + width), root_(width, width), inverse_(width, width) {
  for (size_t i = 0; i < width; ++i) {
    double left = std::exp(hypers[i]) * (scales != nullptr ? scales[i] : 1);
    for (size_t j = 0; j < i; ++j) {
      root_(i, j) = left * std::tanh(partials_[pair_place(i, j)]);
      left /= std::cosh(partials_[pair_place(i, j)]);
    }
    root_(i, i) = left;
    inverse_(i, i) = 1 / left;
    for (size_t j = 0; j < i; ++j) {
      for (size_t k = j; k < i; ++k) inverse_(i, j) -= root_(i, k) * inverse_(k, j) / left;
    }
  }
}

double Covariance::entry(size_t i, size_t j) const {
  double sum = 0;
  for (size_t k = 0; k < width_; ++k) sum += root_(i, k) * root_(j, k);
  return sum;
}

double Covariance::precision(size_t i, size_t j) const {
  double sum = 0;
  for (size_t k = 0; k < width_; ++k) sum += inverse_(k, i) * inverse_(k, j);
  return sum;
}

double Covariance::log_root() const {
  double sum = 0;
  for (size_t i = 0; i < width_; ++i) sum += std::log(inverse_(i, i));
  return sum;
}

// With V the inverse root and S the slopes, those in the root are -V' (V (S + S') V' + root_slope).
void Covariance::pull_back(const double* slopes, size_t stride, double root_slope,
                           double* gradient) const {
  const auto product = [&](auto left, auto right) {
    Matrix result(width_, width_);
    for (size_t j = 0; j < width_; ++j) {
      for (size_t k = 0; k < width_; ++k) {
        for (size_t i = 0; i < width_; ++i) result(i, j) += left(i, k) * right(k, j);
      }
    }
    return result;
  };
  const auto both = [&](size_t i, size_t j) {
    return slopes[i * stride + j] + slopes[j * stride + i];
  };
  const auto transposed = [&](size_t i, size_t j) { return inverse_(j, i); };
  Matrix inner = product(inverse_, product(both, transposed));
  for (size_t i = 0; i < width_; ++i) inner(i, i) += root_slope;
  const Matrix falls = product(transposed, std::move(inner));

  for (size_t i = 0; i < width_; ++i) {
    double later = -falls(i, i) * root_(i, i);  // the slope in the log of all that follows column j
    double left = root_(i, i);
    for (size_t j = i; j-- > 0;) {
      const double partial = partials_[pair_place(i, j)];
      const double stretch = std::cosh(partial);
      gradient[width_ + pair_place(i, j)] -=
          falls(i, j) * left / stretch + std::tanh(partial) * later;
      later -= falls(i, j) * root_(i, j);
      left *= stretch;
    }
    gradient[i] += later;
  }
}

double term_log_prior(const GroupTerm& term, const double* hypers, double log_sigma, double* slopes,
                      double& sigma_slope) {
  const size_t width = term.width;
  const auto count = static_cast<double>(width);
  double value = 0;
  if (term.joint) {
    double squares = 0;
    for (size_t i = 0; i < width; ++i) squares += std::exp(2 * (hypers[i] - log_sigma));
    const double typical = std::sqrt(squares / count);
    const PriorTerms prior = term.priors[0].at(typical);
    value = prior.value - (2 * count - 1) * std::log(typical);
    for (size_t i = 0; i < width; ++i) {
      const double share = std::exp(2 * (hypers[i] - log_sigma)) / squares;
      const double slope = 2 + share * (prior.slope * typical - (2 * count - 1));
      value += 2 * (hypers[i] - log_sigma);
      slopes[i] += slope;
      sigma_slope -= slope;
    }
  }
  for (size_t i = 0; i < width; ++i) {
    if (!term.joint) {
      const PriorTerms prior = term.priors[i].at(std::exp(hypers[i]));
      value += prior.value + hypers[i];
      slopes[i] += prior.slope * std::exp(hypers[i]) + 1;
    }
    // Lewandowski, Kurowicka and Joe (2009): column j's partial correlations are Beta(a, a), with
    // 2 a = width - j.
    for (size_t j = 0; j < i; ++j) {
      const size_t place = width + pair_place(i, j);
      value -= static_cast<double>(width - j) * std::log(std::cosh(hypers[place]));
      slopes[place] -= static_cast<double>(width - j) * std::tanh(hypers[place]);
    }
  }
  return value;
}

void term_to_user(const GroupTerm& term, double* hypers) {
  const size_t width = term.width;
  const Covariance covariance(width, hypers, nullptr);
  for (size_t i = 0; i < width; ++i) {
    hypers[i] = std::exp(hypers[i]);
    for (size_t j = 0; j < i; ++j) {
      hypers[width + pair_place(i, j)] = covariance.entry(i, j) / (hypers[i] * hypers[j]);
    }
  }
  if (!term.centres.empty()) move_intercept(term.centres, -1, hypers);
}

void term_from_user(const GroupTerm& term, double* hypers) {
  if (!term.centres.empty()) move_intercept(term.centres, 1, hypers);
  const size_t width = term.width;
  Matrix root(width, width);
  for (size_t i = 0; i < width; ++i) {
    hypers[i] = std::log(hypers[i]);
    double left = 1;
    for (size_t j = 0; j < i; ++j) {
      double& value = hypers[width + pair_place(i, j)];
      for (size_t k = 0; k < j; ++k) value -= root(i, k) * root(j, k);
      root(i, j) = value / root(j, j);
      value = std::atanh(root(i, j) / left);
      left /= std::cosh(value);
    }
    root(i, i) = left;
  }
}

}  // namespace bayesgpu
