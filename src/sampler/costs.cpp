#include "sampler/costs.h"

#include <algorithm>
#include <cmath>

#include "init/approximation.h"
#include "sampler/warmup.h"

namespace bayesgpu {
namespace {

// A family's mathematics, in multiply-adds.
constexpr double kRowValue = 40;
constexpr double kRowSlope = 60;

// For each of all the rows. The slowest part sets the pace. Remote rows count as the host's, so
// that the choice of sampler is the same on any cluster.
double multiply_add(const Split& split, size_t rows) {
  if (split.empty()) return kHostMultiplyAdd;
  const auto share = [=](size_t own) {
    return static_cast<double>(own) / static_cast<double>(rows);
  };
  double slowest = 0;
  size_t left = rows;
  for (const Allotment& allotment : split) {
    slowest = std::max(slowest, share(allotment.rows) * multiply_add_cost(allotment.target));
    left -= std::min(left, allotment.rows);
  }
  return std::max(slowest, share(left) * kHostMultiplyAdd);
}

double round_trip(const FitSettings& settings) {
  if (settings.remote) return 1e6;
  return settings.split.empty() ? 1000 : 30000;
}

}  // namespace

Costs::Costs(const Extent& extent, const FitSettings& settings)
    : settings_(settings),
      dimension_(static_cast<double>(extent.shape.size())),
      round_trip_(round_trip(settings)) {
  const auto rows = static_cast<double>(extent.rows);
  const auto entries = static_cast<double>(extent.entries);
  const auto columns = static_cast<double>(extent.shape.columns);
  const double unit =
      multiply_add(settings.split, extent.rows) * static_cast<double>(extent.shape.predictors);
  value_ = unit * (entries + kRowValue * rows);
  gradient_ = unit * (2 * entries + kRowSlope * rows);
  // A row of the user's X is a cache miss in each column.
  row_ = 60 + 4 * columns;
  bounding_ = rows * (3 + columns / 2 + (kHostMultiplyAdd + unit) * columns * columns / 2);
}

double Costs::host_step() const { return 100 + 15 * dimension_ + 0.1 * dimension_ * dimension_; }

// Four points cost a pass no more than one does.
double Costs::ordinary_step() const { return round_trip_ + 4 * gradient_; }

double Costs::leapfrogs() const { return std::max(3.0, 3.3 * std::pow(dimension_, 0.25)); }

double Costs::nuts(double misfit) const {
  const double chains = settings_.chains;
  const double host = 1000 + 30 * dimension_ + 0.5 * dimension_ * dimension_;
  const double leapfrog = host + (round_trip_ + std::max(chains, 4.0) * gradient_) / chains;
  const double warmup = plan_warmup(misfit, settings_.iter_warmup).iterations;
  // On a Gaussian its draws are negatively correlated, and each is worth two.
  const double worth = misfit < kNearlyGaussian ? 2 : misfit < kRoughlyGaussian ? 1 : 0.5;
  return leapfrog * leapfrogs() * (1 + warmup / settings_.iter_sampling) / worth;
}

}  // namespace bayesgpu
