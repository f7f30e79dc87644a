// The estimators that warm-up feeds: one for the step size, one for the metric.
#pragma once

#include <cmath>

#include "support/matrix.h"

namespace bayesgpu {

// Dual averaging (Hoffman and Gelman 2014, section 3.2) with Stan's constants. Stan shrinks towards
// ten times its first guess; after whitening the guess is good, so this shrinks towards the guess.
class StepSizeEstimator {
 public:
  StepSizeEstimator() = default;
  StepSizeEstimator(double guess, double target)
      : target_(target), log_guess_(std::log(guess)), log_average_(log_guess_) {}

  // Returns the step size to try next.
  double update(double accept_stat) {
    constexpr double kGamma = 0.05;
    constexpr double kKappa = 0.75;
    constexpr double kT0 = 10;
    count_ += 1;
    shortfall_ += (target_ - accept_stat - shortfall_) / (count_ + kT0);
    const double log_step = log_guess_ - shortfall_ * std::sqrt(count_) / kGamma;
    log_average_ += (log_step - log_average_) * std::pow(count_, -kKappa);
    return std::exp(log_step);
  }

  double estimate() const { return std::exp(log_average_); }

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.target_, self.log_guess_, self.log_average_, self.shortfall_, self.count_);
  }

 private:
  double target_ = 0;
  double log_guess_ = 0;
  double log_average_ = 0;
  double shortfall_ = 0;
  double count_ = 0;
};

// The diagonal inverse metric sqrt(var(draws) / var(gradients)) (arXiv:2603.18845). For independent
// Gaussians it is exact after two draws, so it needs no ridge.
class MetricEstimator {
 public:
  void add(const Vector& position, const Vector& gradient) {
    positions_.resize(position.size());
    gradients_.resize(position.size());
    count_ += 1;
    for (size_t j = 0; j < position.size(); ++j) {
      positions_[j].add(position[j], count_);
      gradients_[j].add(gradient[j], count_);
    }
  }

  // These two need a draw to have been added. An entry is left alone if the chain did not move.
  void update(Vector& inverse_metric) const {
    for (size_t j = 0; j < inverse_metric.size(); ++j) {
      const double estimate = std::sqrt(positions_[j].squares / gradients_[j].squares);
      if (std::isnormal(estimate)) inverse_metric[j] = estimate;
    }
  }

  // Against a constraint the gradient can be constant, and says nothing of the scale. The last
  // estimate counts as five draws.
  void update_from_draws(Vector& inverse_metric) const {
    for (size_t j = 0; j < inverse_metric.size(); ++j) {
      inverse_metric[j] = (positions_[j].squares + 5 * inverse_metric[j]) / (count_ + 4);
    }
  }

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.count_, self.positions_, self.gradients_);
    const size_t size = self.count_ == 0 ? 0 : archive.dimension();
    archive.require(self.positions_.size() == size && self.gradients_.size() == size);
  }

 private:
  // Welford's running mean and sum of squared deviations.
  struct Moments {
    double mean = 0;
    double squares = 0;

    void add(double x, double count) {
      const double deviation = x - mean;
      mean += deviation / count;
      squares += deviation * (x - mean);
    }

    template <class Archive, class Self>
    static void fields(Archive& archive, Self& self) {
      archive(self.mean, self.squares);
    }
  };

  std::vector<Moments> positions_;
  std::vector<Moments> gradients_;
  double count_ = 0;
};

}  // namespace bayesgpu
