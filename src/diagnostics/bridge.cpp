#include "diagnostics/bridge.h"

#include <cmath>
#include <limits>
#include <memory>

#include "init/laplace_search.h"
#include "model/cholesky.h"

namespace bayesgpu {
namespace {

constexpr size_t kQuadraticDraws = 64;
constexpr size_t kBridgeBatchValues = size_t{1} << 22;

// A normal distribution with the moments of some draws' scales.
class ScaleNormal {
 public:
  ScaleNormal(const Laplace& laplace, const Matrix& draws, const Workers& workers)
      : mean_(laplace.scale_count()) {
    const auto count = static_cast<double>(draws.columns());
    const size_t size = mean_.size();
    Matrix covariance(size, size);
    for (size_t p = 0; p < draws.columns(); ++p) {
      const Vector own = laplace.scales_of(draws.column(p));
      for (size_t k = 0; k < size; ++k) mean_[k] += own[k] / count;
    }
    for (size_t p = 0; p < draws.columns(); ++p) {
      const Vector own = centred(laplace.scales_of(draws.column(p)));
      for (size_t i = 0; i < size * size; ++i)
        covariance(i % size, i / size) += own[i % size] * own[i / size] / count;
    }
    root_ = std::make_unique<Cholesky>(std::move(covariance), 0, workers);
  }

  Vector draw(RandomStream& stream) const {
    Vector scales = mean_;
    for (size_t j = 0; j < scales.size(); ++j) {
      const double normal = stream.normal();
      for (size_t i = j; i < scales.size(); ++i) scales[i] += root_->lower()(i, j) * normal;
    }
    return scales;
  }

  // Without the powers of 2 pi.
  double log_density(const Vector& scales) const {
    if (scales.empty()) return 0;
    Matrix normals(centred(scales));
    root_->solve(normals);
    return -dot(normals.values(), normals.values()) / 2 - root_->log_determinant();
  }

 private:
  Vector centred(Vector scales) const {
    for (size_t k = 0; k < scales.size(); ++k) scales[k] -= mean_[k];
    return scales;
  }

  Vector mean_;
  std::unique_ptr<Cholesky> root_;
};

class BridgeProposal {
 public:
  BridgeProposal(Posterior& posterior, const Laplace& laplace, const Matrix& fitted)
      : posterior_(posterior),
        laplace_(laplace),
        scales_(laplace, fitted, posterior.workers()),
        conditionals_(posterior.workers().size()) {}

  // At the `given` points or, with a `seed`, at as many of its own.
  BridgeSide side(const Matrix& given, std::optional<uint32_t> seed) {
    BridgeSide side{{}, Vector(given.columns())};
    const size_t step = ceil_div(kBridgeBatchValues, given.rows());
    for (size_t first = 0; first < given.columns(); first += step) {
      Evaluation batch(Want::kValue, given.rows(), std::min(step, given.columns() - first));
      posterior_.workers().for_each(batch.count(), [&](size_t p, size_t worker) {
        Vector point = given.copy_of_column(first + p);
        std::optional<RandomStream> stream;
        if (seed) stream.emplace(Random{*seed, 0, static_cast<uint32_t>(first + p)});
        side.proposal[first + p] = log_density(point, stream, worker);
        std::copy(point.begin(), point.end(), batch.points.column(p));
      });
      posterior_.evaluate(batch);
      side.posterior.insert(side.posterior.end(), batch.values.begin(), batch.values.end());
    }
    return side;
  }

 private:
  // With a stream, it first draws the point.
  double log_density(Vector& point, std::optional<RandomStream>& stream, size_t worker) {
    const Vector scales = stream ? scales_.draw(*stream) : laplace_.scales_of(point.data());
    auto& at = conditionals_[worker];
    const bool is_new = !at;
    if (is_new) at = std::make_unique<Conditional>(laplace_);
    if (is_new || !scales.empty()) at->move_to(scales);
    if (!std::isfinite(at->log_marginal())) return std::numeric_limits<double>::quiet_NaN();
    const Vector normals = stream ? laplace_.normals(*stream) : at->to_normals(point);
    if (stream) point = at->to_point(normals);
    return scales_.log_density(scales) - at->log_jacobian() -
           (dot(normals, normals) + static_cast<double>(point.size()) * std::log(Random::kTwoPi)) /
               2;
  }

  Posterior& posterior_;
  const Laplace& laplace_;
  ScaleNormal scales_;
  std::vector<std::unique_ptr<Conditional>> conditionals_;
};

}  // namespace

std::optional<Bridge> build_bridge(Posterior& posterior, const Rows& rows, const Matrix& fitted,
                                   const Matrix& others, double spread, uint32_t seed) {
  const std::optional<Probes> probes = laplace_probes(posterior.model(), rows);
  if (!probes) return std::nullopt;
  Matrix some(fitted.rows(), std::min(kQuadraticDraws, fitted.columns()));
  for (size_t p = 0; p < some.columns(); ++p)
    std::copy_n(fitted.column(p * fitted.columns() / some.columns()), some.rows(), some.column(p));
  const Quadratic quadratic = measure_quadratic(posterior, *probes, some, spread);
  const Laplace laplace(posterior, quadratic);
  if (!laplace.is_affordable()) return std::nullopt;
  BridgeProposal proposal(posterior, laplace, fitted);
  return Bridge{proposal.side(others, std::nullopt), proposal.side(others, seed)};
}

}  // namespace bayesgpu
