#include "sampler/nuts/mode_jump.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bayesgpu {
namespace {

// The shares are those of a mixture of Student t's, whose tails give the joint density no cliffs.
constexpr double kShareDf = 3;
constexpr double kLeastModeShare = 1e-300;

Vector times(const Matrix& matrix, Vector x) {
  if (matrix.rows() == 0) return x;
  Vector product(x.size());
  for (size_t j = 0; j < x.size(); ++j) {
    for (size_t i = 0; i < x.size(); ++i) product[i] += matrix(i, j) * x[j];
  }
  return product;
}

Vector transposed_times(const Matrix& matrix, Vector x) {
  if (matrix.rows() == 0) return x;
  Vector product(x.size());
  for (size_t j = 0; j < x.size(); ++j) {
    product[j] = std::inner_product(x.begin(), x.end(), matrix.column(j), 0.0);
  }
  return product;
}

Vector point_at(const ModeCoordinates& mode, const Vector& local) {
  Vector point = times(mode.to_point, local);
  for (size_t j = 0; j < point.size(); ++j) point[j] += mode.centre[j];
  return point;
}

// Each mode's z and log w at one point.
struct Shares {
  Shares(const ModeList& modes, const Vector& point) {
    const double power = (kShareDf + static_cast<double>(point.size())) / 2;
    for (const ModeCoordinates& mode : modes) {
      Vector offset = point;
      for (size_t j = 0; j < offset.size(); ++j) offset[j] -= mode.centre[j];
      locals.push_back(times(mode.to_local, std::move(offset)));
      const double room = kShareDf + dot(locals.back(), locals.back());
      pulls.push_back(2 * power / room);
      logs.push_back(std::log(std::max(mode.share, kLeastModeShare)) - mode.log_volume -
                     power * std::log(room));
    }
    const double top = *std::max_element(logs.begin(), logs.end());
    double total = 0;
    for (const double value : logs) total += std::exp(value - top);
    for (double& value : logs) value -= top + std::log(total);
  }

  std::vector<Vector> locals;
  Vector pulls;  // the slope of a mode's log Student t in z is -pull * z
  Vector logs;
};

template <class Chance>
size_t pick(size_t count, double uniform, Chance chance) {
  for (size_t k = 0; k < count; ++k) {
    uniform -= chance(k);
    if (uniform < 0) return k;
  }
  return 0;
}

}  // namespace

void ModeJumper::begin(const Vector& point) {
  point_ = point;
  held_.reset();
}

// Half by the rough shares, and half evenly, in case those are far out.
double ModeJumper::proposal_chance(size_t mode) const {
  return ((*modes_)[mode].share + 1 / static_cast<double>(modes_->size())) / 2;
}

std::optional<Sample> ModeJumper::jump(double log_density, const double* gradient, Random random) {
  if (held_) {
    Sample proposed = joint(log_density, gradient);
    const double log_ratio = proposed.log_density - held_->log_density +
                             std::log(proposal_chance(held_mode_) / proposal_chance(mode_));
    const bool usable = std::isfinite(log_ratio + dot(proposed.gradient, proposed.gradient));
    if (usable && std::log(random.uniform(Purpose::kJump, 2)) < log_ratio) return proposed;
    mode_ = held_mode_;
    return held_;
  }
  const Shares shares(*modes_, point_);
  mode_ = pick(modes_->size(), random.uniform(Purpose::kJump, 0),
               [&](size_t k) { return std::exp(shares.logs[k]); });
  local_ = shares.locals[mode_];
  Sample here = joint(log_density, gradient);
  const size_t other = pick(modes_->size(), random.uniform(Purpose::kJump, 1),
                            [&](size_t k) { return proposal_chance(k); });
  if (other == mode_) return here;
  held_ = std::move(here);
  held_mode_ = std::exchange(mode_, other);
  point_ = point_at(mode(), local_);
  return std::nullopt;
}

void ModeJumper::move_to(const Vector& local) {
  local_ = local;
  point_ = point_at(mode(), local_);
}

Sample ModeJumper::joint(double log_density, const double* gradient) const {
  const Shares shares(*modes_, point_);
  Vector slopes(gradient, gradient + point_.size());
  for (size_t k = 0; k < modes_->size(); ++k) {
    const double factor = shares.pulls[k] * (std::exp(shares.logs[k]) - (k == mode_ ? 1 : 0));
    const Vector along = transposed_times((*modes_)[k].to_local, shares.locals[k]);
    for (size_t j = 0; j < slopes.size(); ++j) slopes[j] += factor * along[j];
  }
  return {local_, transposed_times(mode().to_point, std::move(slopes)),
          log_density + shares.logs[mode_] + mode().log_volume};
}

Sample ModeJumper::marginal(Sample sample) const {
  sample.position = point_at(mode(), sample.position);
  sample.log_density -= Shares(*modes_, sample.position).logs[mode_] + mode().log_volume;
  sample.gradient.clear();
  return sample;
}

}  // namespace bayesgpu
