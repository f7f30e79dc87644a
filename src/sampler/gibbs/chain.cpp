#include "sampler/gibbs/chain.h"

#include <algorithm>
#include <cmath>

#include "sampler/gibbs/nest.h"

namespace bayesgpu {
namespace {

// A step with the pull a goes that share of the way to where Newton's would, and adds this much
// noise. It then leaves a Gaussian as it is.
double noise_of(double pull) { return std::sqrt(pull * (2 - pull)); }

}  // namespace

double BlockChain::log_density() const {
  Vector gradient;
  return total(now_, gradient);
}

void BlockChain::begin_iteration(Random random) {
  stream_ = RandomStream(random);
  accepted_ = proposed_ = 0;
}

double BlockChain::rho() const {
  return std::exp(hierarchy_.power * (now_.point[hierarchy_.dispersion] - plan_.log_dispersion));
}

// Mostly Newton's whole step. Shorter ones get out of places where that would be rejected.
double BlockChain::draw_pull() {
  const double share = stream_.uniform() / (blocks_.model.linear ? 0.1 : 0.3);
  return std::min(share * share, 1.0);
}

// A level with few rows is skewed, and whole steps would seldom leave its longer tail.
double BlockChain::draw_level_pull() {
  const double share = stream_.uniform() / 0.1;
  return share < 1 ? share * share / 2 : (1 + stream_.uniform()) / 2;
}

bool BlockChain::count(bool accepted, double weight) {
  proposed_ += weight;
  accepted_ += accepted ? weight : 0;
  return accepted;
}

double BlockChain::total(const BlockPoint& at, Vector& gradient) const {
  gradient = at.gradient;
  gradient.resize(at.point.size());
  return at.value + hierarchy_.log_prior(at.point.data(), gradient.data());
}

Matrix BlockChain::start_langevin(Matrix slopes, const std::vector<size_t>& unused) {
  pull_ = draw_pull();
  noise_.resize(slopes.rows());
  stream_.fill_normals(noise_.data(), noise_.size());
  for (const size_t j : unused) noise_[j] = 0;
  for (size_t j = 0; j < noise_.size(); ++j)
    slopes(j, 0) = pull_ * slopes(j, 0) + noise_of(pull_) * noise_[j];
  log_ratio_ += dot(noise_, noise_) / 2;
  return step_ = std::move(slopes);
}

void BlockChain::end_langevin(double value, const Matrix& slopes) {
  for (size_t j = 0; j < step_.rows(); ++j) {
    const double back = (step_(j, 0) + pull_ * slopes(j, 0)) / noise_of(pull_);
    log_ratio_ -= back * back / 2;
  }
  if (count(stream_.accepts(log_ratio_ + value))) take();
}

void BlockChain::propose_head() {
  factor_ = std::make_unique<Cholesky>(head_curvature(blocks_, plan_, rho(), now_.point.data()),
                                       kHeadTolerance, Workers(1));
  Vector gradient;
  log_ratio_ = -total(now_, gradient);
  Matrix slopes = slopes_along(blocks_, plan_, gradient.data());
  factor_->solve(slopes);
  Matrix amounts = start_langevin(std::move(slopes), factor_->dependent());
  factor_->solve_transposed(amounts);
  next_.point = now_.point;
  move_along(blocks_, plan_, amounts.column(0), next_.point.data());
}

void BlockChain::decide_head() {
  Vector gradient;
  const double value = total(next_, gradient);
  Matrix slopes = slopes_along(blocks_, plan_, gradient.data());
  factor_->solve(slopes);
  end_langevin(value, slopes);
}

Matrix BlockChain::auxiliary_slopes(const Vector& gradient) const {
  Matrix slopes(blocks_.auxiliaries.size(), 1);
  for (size_t c = 0; c < slopes.rows(); ++c) {
    slopes(c, 0) = gradient[blocks_.auxiliaries[c]] / std::sqrt(plan_.auxiliary_curvature[c]);
  }
  return slopes;
}

void BlockChain::propose_auxiliaries() {
  Vector gradient;
  log_ratio_ = -total(now_, gradient);
  const Matrix step = start_langevin(auxiliary_slopes(gradient));
  next_.point = now_.point;
  for (size_t c = 0; c < step.rows(); ++c) {
    next_.point[blocks_.auxiliaries[c]] += step(c, 0) / std::sqrt(plan_.auxiliary_curvature[c]);
  }
}

void BlockChain::decide_auxiliaries() {
  Vector gradient;
  const double value = total(next_, gradient);
  end_langevin(value, auxiliary_slopes(gradient));
}

void BlockChain::exchange_with_parent(size_t k, double* point) {
  if (const auto parent = exchange_partner(hierarchy_, k)) {
    exchange(hierarchy_, k, blocks_.pools[*parent], plan_.pools[k].parent_steps, stream_, point);
  }
}

void BlockChain::draw_nest(const std::vector<size_t>& pools) {
  next_.point = now_.point;
  double* point = next_.point.data();
  Nest nest(blocks_, plan_, pools, rho(), point, now_.gradient.data());
  nest.integrate(point, [&](size_t k, const Vector& numbers) {
    const Pool& pool = blocks_.pools[k];
    walk(pool, collapsed_density(hierarchy_, pool, numbers, rho()), plan_.pools[k].collapsed_steps,
         stream_, point);
  });
  nest.draw_effects(stream_, point);
  if (pools.size() == 1) exchange_with_parent(pools[0], point);
  count(true);
}

// The walk is reversible for the reference's quadratics, so only their error is left to accept.
void BlockChain::propose_scales(size_t k) {
  const Pool& pool = blocks_.pools[k];
  const PoolPlan& own = plan_.pools[k];
  walk(pool, centred_density(hierarchy_, pool, now_.point.data()), own.centred_steps, stream_,
       now_.point.data());
  next_.point = now_.point;
  double* point = next_.point.data();
  Levels{hierarchy_, pool, own.numbers, hierarchy_.precisions(pool, point), rho()}.to_normals(
      point);
  walk(pool, collapsed_density(hierarchy_, pool, own.numbers, rho()), own.collapsed_steps, stream_,
       point);
  Levels{hierarchy_, pool, own.numbers, hierarchy_.precisions(pool, point), rho()}.to_effects(
      point);
}

void BlockChain::decide_scales(size_t k) {
  const auto error = [&](const BlockPoint& at) {
    return at.value -
           quadratic_value(blocks_.pools[k], plan_.pools[k].numbers, rho(), at.point.data());
  };
  if (count(stream_.accepts(error(next_) - error(now_)))) take();
}

Vector BlockChain::level_normals(size_t k, const BlockPoint& at, Vector point) {
  const Pool& pool = blocks_.pools[k];
  numbers_ = plan_.pools[k].numbers;
  set_pulls(pool, at.point.data(), at.gradient.data(), rho(), numbers_);
  Levels{hierarchy_, pool, numbers_, hierarchy_.precisions(pool, point.data()), rho()}.to_normals(
      point.data());
  return point;
}

void BlockChain::propose_levels(size_t k) {
  const Pool& pool = blocks_.pools[k];
  pull_ = draw_level_pull();
  noise_.resize(pool.size());
  stream_.fill_normals(noise_.data(), pool.size());
  next_.point = level_normals(k, now_, now_.point);
  double* point = next_.point.data();
  for (size_t e = 0; e < pool.size(); ++e) {
    point[pool.first + e] = (1 - pull_) * point[pool.first + e] + noise_of(pull_) * noise_[e];
  }
  Levels{hierarchy_, pool, numbers_, hierarchy_.precisions(pool, point), rho()}.to_effects(point);
}

void BlockChain::decide_levels(size_t k) {
  const Pool& pool = blocks_.pools[k];
  const size_t width = pool.width;
  const Vector from = level_normals(k, next_, next_.point);
  const Vector back = level_normals(k, next_, now_.point);
  const Vector precision = hierarchy_.precisions(pool, now_.point.data()).values;
  const size_t earlier = pool.first - pool.first % blocks_.model.shape.columns;  // predictors'
  const auto level_value = [&](const BlockPoint& at, size_t first) {
    const double* effects = &at.point[first];
    double value = at.column_values[first - earlier];
    for (size_t a = 0; a < width; ++a) {
      value -=
          effects[a] * std::inner_product(effects, effects + width, &precision[a * width], 0.0) / 2;
    }
    return value;
  };
  const double share = 1 / static_cast<double>(pool.levels);
  for (size_t first = pool.first; first < pool.first + pool.size(); first += width) {
    double log_ratio = level_value(next_, first) - level_value(now_, first);
    for (size_t e = first; e < first + width; ++e) {
      const double forth = noise_[e - pool.first];
      const double reverse = (back[e] - (1 - pull_) * from[e]) / noise_of(pull_);
      log_ratio += (forth * forth - reverse * reverse) / 2;
    }
    if (!count(stream_.accepts(log_ratio), share)) continue;
    now_.value += next_.column_values[first - earlier] - now_.column_values[first - earlier];
    std::copy_n(&next_.point[first], width, &now_.point[first]);
  }
  has_slopes_ = false;
  exchange_with_parent(k, now_.point.data());
}

}  // namespace bayesgpu
