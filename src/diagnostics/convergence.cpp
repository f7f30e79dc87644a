#include "diagnostics/convergence.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "diagnostics/autocovariance.h"

namespace bayesgpu {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Halley's method on the normal distribution function, from the tail's leading term.
double normal_quantile(double p) {
  const double tail = std::min(p, 1 - p);
  double z = -std::sqrt(-2 * std::log(2 * tail));
  for (int i = 0; i < 6; ++i) {
    const double density = 0.3989422804014327 * std::exp(-z * z / 2);
    const double newton = (std::erfc(-z * 0.7071067811865476) / 2 - tail) / density;
    z -= newton / (1 + z * newton / 2);
  }
  return p < 0.5 ? z : -z;
}

// R's default definition.
double quantile(const Vector& sorted, double probability) {
  const double index = 1 + static_cast<double>(sorted.size() - 1) * probability;
  const double low = sorted[static_cast<size_t>(std::floor(index)) - 1];
  const double high = sorted[static_cast<size_t>(std::ceil(index)) - 1];
  const double share = index - std::floor(index);
  return low == high ? low : (1 - share) * low + share * high;
}

bool is_constant(const Matrix& chains) {
  const auto [low, high] = std::minmax_element(chains.values().begin(), chains.values().end());
  return *low == *high;
}

struct Variances {
  double within;
  double pooled;  // estimates the posterior's even before the chains have mixed
};

// Also takes each chain's mean out of it.
Variances centre(Matrix& chains) {
  const auto length = static_cast<double>(chains.rows());
  const auto count = static_cast<double>(chains.columns());
  Vector means;
  double squares = 0;
  for (size_t c = 0; c < chains.columns(); ++c) {
    double* x = chains.column(c);
    means.push_back(std::accumulate(x, x + chains.rows(), 0.0) / length);
    for (size_t i = 0; i < chains.rows(); ++i) {
      x[i] -= means.back();
      squares += x[i] * x[i];
    }
  }
  const double grand_mean = std::accumulate(means.begin(), means.end(), 0.0) / count;
  double between = 0;
  for (const double mean : means) between += (mean - grand_mean) * (mean - grand_mean);
  return {squares / count / (length - 1), squares / count / length + between / (count - 1)};
}

double rhat(Matrix chains) {
  if (is_constant(chains)) return kNaN;
  const Variances variances = centre(chains);
  return std::sqrt(variances.pooled / variances.within);
}

// Geyer's initial monotone sequence, over sums of the autocorrelations at two neighbouring lags.
double effective_size(Matrix chains, const Autocovariance& autocovariance) {
  if (chains.rows() < 3 || is_constant(chains)) return kNaN;
  const Variances variances = centre(chains);
  const Vector covariance = autocovariance(chains);
  const auto rho = [&](size_t lag) {
    return lag == 0 ? 1 : 1 - (variances.within - covariance[lag]) / variances.pooled;
  };
  double sum = 0;
  double ceiling = std::numeric_limits<double>::infinity();
  size_t lag = 0;
  for (; lag + 5 < chains.rows() && rho(lag) + rho(lag + 1) > 0; lag += 2) {
    ceiling = std::min(ceiling, rho(lag) + rho(lag + 1));
    sum += ceiling;
  }
  // Without a single pair, the posterior package counts lag zero in its place.
  if (lag == 0) sum = 1;
  const double last = rho(lag) + rho(lag + 1) >= 0 ? rho(lag) : std::max(rho(lag), 0.0);
  const auto draws = static_cast<double>(chains.values().size());
  return draws / std::max(2 * sum - 1 + last, 1 / std::log10(draws));
}

// Unlike std::max and std::min, these are NaN if either argument is.
double larger(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }
double smaller(double a, double b) { return std::isnan(b) ? b : std::min(a, b); }

// What all variables of one shape share.
class Diagnostician {
 public:
  Diagnostician(const DrawsView& draws, Workers& workers)
      : iterations_(draws.iterations),
        chains_(draws.chains),
        autocovariance_(iterations_ / 2),
        scores_(iterations_ / 2 * 2 * chains_) {
    constexpr size_t kScoresPerTask = 1024;
    workers.for_ranges(scores_.size(), kScoresPerTask, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) scores_[i] = score(static_cast<double>(i + 1));
    });
  }

  Convergence operator()(const double* draws) const {
    Vector sorted(draws, draws + iterations_ * chains_);
    const auto is_finite = [](double x) { return std::isfinite(x); };
    if (!std::all_of(sorted.begin(), sorted.end(), is_finite)) return {kNaN, kNaN, kNaN};
    std::sort(sorted.begin(), sorted.end());

    const double median = quantile(sorted, 0.5);
    const Matrix bulk = normalise(split(draws, [](double x) { return x; }));
    const Matrix folded = normalise(split(draws, [=](double x) { return std::abs(x - median); }));
    const auto tail_size = [&](double probability) {
      const double cut = quantile(sorted, probability);
      return effective_size(split(draws, [=](double x) { return x <= cut ? 1.0 : 0.0; }),
                            autocovariance_);
    };
    return {larger(rhat(bulk), rhat(folded)), effective_size(bulk, autocovariance_),
            smaller(tail_size(0.05), tail_size(0.95))};
  }

 private:
  // Blom's normal score of a rank.
  double score(double rank) const {
    return normal_quantile((rank - 0.375) / (static_cast<double>(scores_.size()) + 0.25));
  }

  // Each chain's halves as columns. An odd chain loses its middle draw.
  template <class Transform>
  Matrix split(const double* draws, Transform transform) const {
    const size_t half = iterations_ / 2;
    Matrix halves(half, 2 * chains_);
    for (size_t c = 0; c < halves.columns(); ++c) {
      const double* first = draws + c / 2 * iterations_ + c % 2 * (iterations_ - half);
      std::transform(first, first + half, halves.column(c), transform);
    }
    return halves;
  }

  // Replaces each draw with the score of its rank. Ties share their average rank.
  Matrix normalise(Matrix halves) const {
    double* x = halves.column(0);
    std::vector<std::pair<double, size_t>> order(scores_.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = {x[i], i};
    std::sort(order.begin(), order.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    for (size_t first = 0, end = 0; first < order.size(); first = end) {
      while (end < order.size() && order[end].first == order[first].first) ++end;
      const size_t twice_rank = first + end + 1;
      const double z = twice_rank % 2 == 0 ? scores_[twice_rank / 2 - 1]
                                           : score(static_cast<double>(twice_rank) / 2);
      for (size_t i = first; i < end; ++i) x[order[i].second] = z;
    }
    return halves;
  }

  size_t iterations_;
  size_t chains_;
  Autocovariance autocovariance_;
  Vector scores_;
};

}  // namespace

std::vector<Convergence> diagnose(const DrawsView& draws, Workers& workers) {
  std::vector<Convergence> results(draws.variables, {kNaN, kNaN, kNaN});
  if (draws.iterations < 4) return results;
  const Diagnostician diagnostician(draws, workers);
  workers.for_each(draws.variables, [&](size_t v, size_t) {
    results[v] = diagnostician(draws.values + v * draws.iterations * draws.chains);
  });
  return results;
}

}  // namespace bayesgpu
