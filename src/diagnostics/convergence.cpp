#include "diagnostics/convergence.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "diagnostics/autocovariance.h"
#include "diagnostics/order.h"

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
double quantile(const std::vector<Ranked>& sorted, double probability) {
  const double index = 1 + static_cast<double>(sorted.size() - 1) * probability;
  const double low = sorted[static_cast<size_t>(std::floor(index)) - 1].value;
  const double high = sorted[static_cast<size_t>(std::ceil(index)) - 1].value;
  const double share = index - std::floor(index);
  return low == high ? low : (1 - share) * low + share * high;
}

bool is_constant(const Matrix& chains) {
  const Vector& values = chains.values();
  return std::all_of(values.begin(), values.end(), [&](double x) { return x == values[0]; });
}

// Four terms at a time, since each addition to a sum waits for the last.
template <class Term>
double sum_of(size_t count, Term term) {
  double sum = 0;
  size_t i = 0;
  for (; i + 4 <= count; i += 4) sum += (term(i) + term(i + 1)) + (term(i + 2) + term(i + 3));
  for (; i < count; ++i) sum += term(i);
  return sum;
}

double covariance_at(const Matrix& centred, size_t lag) {
  double sum = 0;
  for (size_t c = 0; c < centred.columns(); ++c) {
    const double* x = centred.column(c);
    sum += sum_of(centred.rows() - lag, [=](size_t i) { return x[i] * x[i + lag]; });
  }
  return sum / static_cast<double>(centred.values().size());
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
    const double mean = sum_of(chains.rows(), [=](size_t i) { return x[i]; }) / length;
    means.push_back(mean);
    for (size_t i = 0; i < chains.rows(); ++i) x[i] -= mean;
    squares += sum_of(chains.rows(), [=](size_t i) { return x[i] * x[i]; });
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
  // Chains that mix well need only the first few lags, and a transform gives them all.
  constexpr size_t kFewLags = 32;
  Vector covariance(1);
  const auto rho = [&](size_t lag) {
    if (lag >= std::max(covariance.size(), kFewLags)) covariance = autocovariance(chains);
    while (covariance.size() <= lag) covariance.push_back(covariance_at(chains, covariance.size()));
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
        scores_(2 * split_draws()) {
    constexpr size_t kScoresPerTask = 1024;
    workers.for_ranges(scores_.size(), kScoresPerTask, [&](size_t first, size_t end) {
      for (size_t i = first; i < end && i + 1 < scores_.size(); ++i)
        scores_[i] = score(1 + static_cast<double>(i) / 2);
    });
  }

  Convergence operator()(const double* draws) const {
    const size_t count = iterations_ * chains_;
    if (!std::all_of(draws, draws + count, [](double x) { return std::isfinite(x); }))
      return {kNaN, kNaN, kNaN};
    const std::vector<Ranked> sorted = rising_order(draws, count);
    const Matrix bulk = normalise(sorted);
    const Matrix folded = normalise(folded_order(sorted, quantile(sorted, 0.5)));
    const auto tail_size = [&](double probability) {
      const double cut = quantile(sorted, probability);
      return effective_size(split(draws, [=](double x) { return x <= cut ? 1.0 : 0.0; }),
                            autocovariance_);
    };
    return {larger(rhat(bulk), rhat(folded)), effective_size(bulk, autocovariance_),
            smaller(tail_size(0.05), tail_size(0.95))};
  }

 private:
  size_t split_draws() const { return iterations_ / 2 * 2 * chains_; }

  // Blom's normal score of a rank.
  double score(double rank) const {
    return normal_quantile((rank - 0.375) / (static_cast<double>(split_draws()) + 0.25));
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

  // The split chains, with the score of each draw's rank. Ties share their average rank.
  Matrix normalise(std::vector<Ranked> order) const {
    if (iterations_ % 2 == 1) {
      const auto is_middle = [&](const Ranked& one) {
        return one.place % iterations_ == iterations_ / 2;
      };
      order.erase(std::remove_if(order.begin(), order.end(), is_middle), order.end());
    }
    Vector scores(iterations_ * chains_);
    for (size_t first = 0, end = 0; first < order.size(); first = end) {
      while (end < order.size() && order[end].value == order[first].value) ++end;
      for (size_t i = first; i < end; ++i) scores[order[i].place] = scores_[first + end - 1];
    }
    return split(scores.data(), [](double x) { return x; });
  }

  size_t iterations_;
  size_t chains_;
  Autocovariance autocovariance_;
  Vector scores_;  // of the ranks 1, 1.5, 2 and so on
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
