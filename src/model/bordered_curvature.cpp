#include "model/bordered_curvature.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/cholesky.h"
#include "model/stored_factor.h"
#include "support/eigen.h"

namespace bayesgpu {
namespace {

constexpr double kInterceptStep = 0.1;  // in its own standard deviations
constexpr double kOtherStep = 0.01;
constexpr double kLeastRemainder = 1e-4;  // of a diagonal entry, as differences are not exact

// With the hubs put first, L is [A 0; B D], where A is triangular and D diagonal.
class Bordered : public Factor {
 public:
  // `columns` are the curvature's for the hubs.
  Bordered(std::vector<size_t> hubs, const Matrix& columns, const Vector& diagonal,
           const Workers& workers)
      : hubs_(std::move(hubs)),
        corner_(hub_rows(columns), kDoubleResolution, workers),
        border_(diagonal.size(), hubs_.size()),
        roots_(diagonal.size()),
        per_root_(diagonal.size()) {
    Matrix row(hubs_.size(), 1);
    for (size_t j = 0; j < diagonal.size(); ++j) {
      if (std::binary_search(hubs_.begin(), hubs_.end(), j)) continue;
      for (size_t h = 0; h < hubs_.size(); ++h) row(h, 0) = columns(j, h);
      corner_.solve(row);
      for (size_t h = 0; h < hubs_.size(); ++h) border_(j, h) = row(h, 0);
      const double remainder = diagonal[j] - dot(row.values(), row.values());
      consistent_ = consistent_ && remainder >= -kOtherStep * diagonal[j];
      roots_[j] = std::sqrt(std::max(remainder, kLeastRemainder * diagonal[j]));
      per_root_[j] = roots_[j] > 0 ? 1 / roots_[j] : 0;
      log_roots_ += std::log(roots_[j]);
    }
  }

  explicit Bordered(Reader& reader) {
    reader(hubs_, corner_, log_roots_);
    const size_t size = reader.dimension();
    reader.require(corner_.size() == hubs_.size() && hubs_.size() * size <= reader.words_left() &&
                   std::all_of(hubs_.begin(), hubs_.end(), [&](size_t j) { return j < size; }));
    border_.reset(size, hubs_.size());
    reader.numbers(border_.column(0), border_.values().size());
    reader.point(roots_);
    for (const double root : roots_) per_root_.push_back(root > 0 ? 1 / root : 0);
  }

  void write(Writer& writer) const override {
    writer(FactorKind::kBordered, hubs_, corner_, log_roots_);
    writer.numbers(border_.column(0), border_.values().size());
    writer.point(roots_);
  }

  // Whether the columns and the diagonal can belong to one positive definite matrix.
  bool is_consistent() const { return consistent_ && corner_.dependent().empty(); }

  void solve(Matrix& columns) const override {
    Matrix top = hub_rows(columns);
    corner_.solve(top);
    for (size_t c = 0; c < columns.columns(); ++c) {
      auto x = whole(columns.column(c));
      for (size_t h = 0; h < hubs_.size(); ++h) x -= top(h, c) * whole(border_.column(h));
      x.array() *= whole(per_root_.data()).array();
    }
    set_hub_rows(columns, top);
  }

  void solve_transposed(Matrix& columns) const override {
    Matrix top = hub_rows(columns);
    for (size_t c = 0; c < columns.columns(); ++c) {
      auto x = whole(columns.column(c));
      x.array() *= whole(per_root_.data()).array();
      for (size_t h = 0; h < hubs_.size(); ++h) top(h, c) -= x.dot(whole(border_.column(h)));
    }
    corner_.solve_transposed(top);
    set_hub_rows(columns, top);
  }

  Vector multiply_transposed(const Vector& x) const override {
    const Vector top = corner_.multiply_transposed(hub_rows(Matrix(x)).values());
    Vector result(x.size());
    for (size_t j = 0; j < x.size(); ++j) result[j] = roots_[j] * x[j];
    for (size_t h = 0; h < hubs_.size(); ++h) {
      result[hubs_[h]] = top[h] + whole(x.data()).dot(whole(border_.column(h)));
    }
    return result;
  }

  double log_determinant() const override { return corner_.log_determinant() + log_roots_; }
  bool is_dense() const override { return false; }

 private:
  Eigen::Map<Eigen::VectorXd> whole(double* x) const { return as_eigen(x, roots_.size()); }
  Eigen::Map<const Eigen::VectorXd> whole(const double* x) const {
    return as_eigen(x, roots_.size());
  }

  Matrix hub_rows(const Matrix& columns) const {
    Matrix top(hubs_.size(), columns.columns());
    for (size_t c = 0; c < columns.columns(); ++c) {
      for (size_t h = 0; h < hubs_.size(); ++h) top(h, c) = columns(hubs_[h], c);
    }
    return top;
  }

  void set_hub_rows(Matrix& columns, const Matrix& top) const {
    for (size_t c = 0; c < columns.columns(); ++c) {
      for (size_t h = 0; h < hubs_.size(); ++h) columns(hubs_[h], c) = top(h, c);
    }
  }

  std::vector<size_t> hubs_;  // in order
  Cholesky corner_;
  Matrix border_;  // this and the next two are zero at the hubs
  Vector roots_;
  Vector per_root_;
  double log_roots_ = 0;
  bool consistent_ = true;
};

Vector posterior_diagonal(const CurvatureInputs& inputs) {
  const Parameters& parameters = inputs.posterior.parameters();
  Vector diagonal = inputs.likelihood_curvature(Want::kDiagonal, RowCurvature::kAbsolute).values();
  for (const size_t j : parameters.logarithms())
    diagonal[j] *= std::exp(2 * parameters.positive(j).log_jacobian(inputs.point[j]).value);
  const auto add_squares = [&](const Vector& roots) {
    for (size_t j = 0; j < diagonal.size(); ++j) diagonal[j] += roots[j] * roots[j];
  };
  add_squares(inputs.own_roots);
  for (const Parameters::Anchor& anchor : parameters.anchors())
    add_squares(inputs.anchor_row(anchor));
  return diagonal;
}

}  // namespace

SharedFactor diagonal_factor(const Vector& diagonal, const Workers& workers) {
  return std::make_shared<Bordered>(std::vector<size_t>(), Matrix(), diagonal, workers);
}

SharedFactor read_bordered(Reader& reader) { return std::make_shared<Bordered>(reader); }

SharedFactor bordered_factor(const CurvatureInputs& inputs) {
  Posterior& posterior = inputs.posterior;
  const Vector diagonal = posterior_diagonal(inputs);
  std::vector<size_t> hubs;
  Vector steps;
  for (size_t j = 0; j < inputs.moving; ++j) {
    const bool auxiliary = j >= posterior.model().shape.coefficients();
    if (!auxiliary && !posterior.parameters().is_anchor(j)) continue;
    hubs.push_back(j);
    steps.push_back(auxiliary ? kOtherStep : kInterceptStep / std::sqrt(diagonal[j]));
  }
  Matrix columns = gradient_differences(posterior, inputs.point, hubs, steps);
  for (size_t h = 0; h < hubs.size(); ++h) {
    std::fill(columns.column(h) + inputs.moving, columns.column(h) + diagonal.size(), 0.0);
  }
  auto factor = std::make_shared<Bordered>(hubs, columns, diagonal, posterior.workers());
  if (factor->is_consistent()) return factor;

  // Far from the mode, or beside a boundary: the hubs are tied to nothing.
  Matrix untied(diagonal.size(), hubs.size());
  for (size_t h = 0; h < hubs.size(); ++h) {
    const double own = std::abs(columns(hubs[h], h));
    untied(hubs[h], h) = std::max(diagonal[hubs[h]], std::isfinite(own) ? own : 0);
  }
  return std::make_shared<Bordered>(hubs, untied, diagonal, posterior.workers());
}

}  // namespace bayesgpu
