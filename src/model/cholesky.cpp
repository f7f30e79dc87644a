#include "model/cholesky.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/stored_factor.h"
#include "support/eigen.h"

namespace bayesgpu {
namespace {

constexpr size_t kPanelColumns = 32;

// Entries `from` to `to - 1`.
template <class Double>
auto part(Double* x, size_t from, size_t to) {
  return as_eigen(x + from, to - from);
}

// Takes the finished columns before `first` out of the panel that starts there.
void update_panel(Matrix& lower, size_t first, size_t end) {
  const auto n = as_index(lower.rows());
  const auto done = as_index(first);
  const auto width = as_index(end - first);
  Eigen::Map<Eigen::MatrixXd> l(lower.column(0), n, n);
  l.block(done, done, n - done, width).noalias() -=
      l.block(done, 0, n - done, done) * l.block(done, 0, width, done).transpose();
}

}  // namespace

Cholesky::Cholesky(Matrix curvature, double tolerance, const Workers& workers)
    : lower_(std::move(curvature)) {
  const size_t n = size();
  Vector diagonal(n);
  for (size_t j = 0; j < n; ++j) diagonal[j] = lower_(j, j);

  for (size_t first = 0; first < n; first += kPanelColumns) {
    const size_t end = std::min(first + kPanelColumns, n);
    if (first > 0) update_panel(lower_, first, end);
    for (size_t j = first; j < end; ++j) {
      std::fill_n(lower_.column(j), j, 0.0);
      auto column = part(lower_.column(j), j, n);
      for (size_t k = first; k < j; ++k) column -= lower_(j, k) * part(lower_.column(k), j, n);
      if (lower_(j, j) > tolerance * std::abs(diagonal[j]) && std::isfinite(lower_(j, j))) {
        column /= std::sqrt(lower_(j, j));
      } else {
        indefinite_ |= !(std::abs(lower_(j, j)) <= std::sqrt(tolerance) * diagonal[j]);
        column.setZero();
        dependent_.push_back(j);
      }
    }
    workers.check_interrupt();
  }
}

void Cholesky::add_outer_product(Vector v) {
  for (size_t j = 0; j < size(); ++j) {
    if (v[j] == 0) continue;
    double* column = lower_.column(j);
    const double radius = std::hypot(column[j], v[j]);
    const double cosine = column[j] / radius;
    const double sine = v[j] / radius;
    column[j] = radius;
    for (size_t i = j + 1; i < size(); ++i) {
      const double old = column[i];
      column[i] = cosine * old + sine * v[i];
      v[i] = cosine * v[i] - sine * old;
    }
  }
}

// L's columns are the outer loop, so a large L is read once for all of x's. Each x gets the same
// arithmetic however many there are, which a library's blocked solver would not promise.
void Cholesky::solve(Matrix& columns) const {
  const size_t n = size();
  for (size_t j = 0; j < n; ++j) {
    const double* l = lower_.column(j);
    for (size_t c = 0; c < columns.columns(); ++c) {
      double* x = columns.column(c);
      const double solved = l[j] != 0 ? x[j] / l[j] : 0;
      x[j] = solved;
      part(x, j + 1, n) -= solved * part(l, j + 1, n);
    }
  }
}

void Cholesky::solve_transposed(Matrix& columns) const {
  const size_t n = size();
  for (size_t j = n; j-- > 0;) {
    const double* l = lower_.column(j);
    for (size_t c = 0; c < columns.columns(); ++c) {
      double* x = columns.column(c);
      x[j] = l[j] != 0 ? (x[j] - part(l, j + 1, n).dot(part(x, j + 1, n))) / l[j] : 0;
    }
  }
}

Vector Cholesky::multiply_transposed(const Vector& x) const {
  Vector result(size());
  for (size_t j = 0; j < size(); ++j) {
    result[j] = part(lower_.column(j), j, size()).dot(part(x.data(), j, size()));
  }
  return result;
}

void Cholesky::write(Writer& writer) const { writer(FactorKind::kCholesky, *this); }

double Cholesky::log_determinant() const {
  double sum = 0;
  for (size_t j = 0; j < size(); ++j) sum += std::log(lower_(j, j));
  return sum;
}

}  // namespace bayesgpu
