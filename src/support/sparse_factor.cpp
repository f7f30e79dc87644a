#include "support/sparse_factor.h"

#include <algorithm>
#include <cmath>

#define BAYESGPU_DECOMPOSITIONS
#include "support/eigen.h"

namespace bayesgpu {
namespace {

using Sparse = Eigen::SparseMatrix<double>;

// A blocked dense factorisation does this many multiply-adds in the time of a sparse one's one.
constexpr double kDenseAdvantage = 3;

size_t as_size(Eigen::Index value) { return static_cast<size_t>(value); }

double dense_work(size_t side) {
  return std::pow(static_cast<double>(side), 3) / 6 / kDenseAdvantage;
}

Sparse upper_pattern(const SymmetricEntries& pattern, const std::vector<int>& places) {
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(places.size() + pattern.count());
  for (const int place : places) entries.emplace_back(place, place, 1.0);
  for (size_t e = 0; e < pattern.count(); ++e) {
    const auto [row, column] = std::minmax(places[pattern.rows[e]], places[pattern.columns[e]]);
    entries.emplace_back(row, column, 1.0);
  }
  Sparse upper(as_index(places.size()), as_index(places.size()));
  upper.setFromTriplets(entries.begin(), entries.end());
  return upper;
}

// Row k of the factor has entries on the paths from the matrix's own up the elimination tree.
double sparse_work(const SparseOrder& order, double most) {
  const size_t side = order.side();
  std::vector<size_t> parents(side, side);
  std::vector<size_t> seen(side);
  Vector heights(side);
  double work = 0;
  for (size_t k = 0; k < side && work <= most; ++k) {
    seen[k] = k;
    for (int e = order.starts[k]; e < order.starts[k + 1]; ++e) {
      for (size_t j = as_size(order.rows[as_size(e)]); seen[j] != k; j = parents[j]) {
        parents[j] = std::min(parents[j], k);
        seen[j] = k;
        work += ++heights[j];
      }
    }
  }
  return work;
}

}  // namespace

void SymmetricEntries::add_product(double factor, const double* x, double* out) const {
  for (size_t e = 0; e < count(); ++e) {
    out[rows[e]] += factor * values[e] * x[columns[e]];
    if (rows[e] != columns[e]) out[columns[e]] += factor * values[e] * x[rows[e]];
  }
}

SparseOrder::SparseOrder(size_t side, const SymmetricEntries& pattern, double most_multiply_adds)
    : places(side) {
  std::iota(places.begin(), places.end(), 0);
  Eigen::AMDOrdering<int>::PermutationType sources;
  Eigen::AMDOrdering<int>()(upper_pattern(pattern, places), sources);
  for (size_t k = 0; k < side; ++k)
    places[as_size(sources.indices()[as_index(k)])] = static_cast<int>(k);
  const Sparse upper = upper_pattern(pattern, places);
  starts.assign(upper.outerIndexPtr(), upper.outerIndexPtr() + side + 1);
  rows.assign(upper.innerIndexPtr(), upper.innerIndexPtr() + upper.nonZeros());
  multiply_adds = std::min(sparse_work(*this, most_multiply_adds), dense_work(side));
}

size_t SparseOrder::slot(size_t row, size_t column) const {
  const auto [low, high] = std::minmax(places[row], places[column]);
  const int* first = rows.data();
  return as_size(
      std::lower_bound(first + starts[as_size(high)], first + starts[as_size(high) + 1], low) -
      first);
}

struct SparseFactor::Solvers {
  Sparse matrix;
  bool is_dense;
  Eigen::SimplicialLLT<Sparse, Eigen::Upper, Eigen::NaturalOrdering<int>> sparse;
  Eigen::LLT<Eigen::MatrixXd> dense;

  // Of the factor, with its diagonal entry first.
  struct Column {
    const double* values;
    const int* rows;  // null if they are consecutive
    size_t count;
  };

  Column column(size_t j) const {
    if (is_dense) {
      const size_t side = as_size(matrix.rows());
      return {dense.matrixLLT().data() + j * (side + 1), nullptr, side - j};
    }
    const Sparse& lower = sparse.matrixL().nestedExpression();
    const int* start = lower.outerIndexPtr() + j;
    return {lower.valuePtr() + *start, lower.innerIndexPtr() + *start, as_size(start[1] - *start)};
  }

  // Calls `visit(row, value)` below the diagonal, and returns the diagonal entry.
  template <class Visit>
  double below(size_t j, Visit visit) const {
    const Column own = column(j);
    if (own.rows == nullptr) {
      for (size_t e = 1; e < own.count; ++e) visit(j + e, own.values[e]);
    } else {
      for (size_t e = 1; e < own.count; ++e) visit(as_size(own.rows[e]), own.values[e]);
    }
    return own.values[0];
  }
};

SparseFactor::SparseFactor(const SparseOrder& order)
    : order_(order), solvers_(std::make_unique<Solvers>()) {
  const Vector zeros(order.slots());
  const Eigen::Index side = as_index(order.side());
  solvers_->matrix = Eigen::Map<const Sparse>(side, side, as_index(order.slots()),
                                              order.starts.data(), order.rows.data(), zeros.data());
  solvers_->is_dense = order.multiply_adds >= dense_work(order.side());
  if (!solvers_->is_dense) solvers_->sparse.analyzePattern(solvers_->matrix);
}

SparseFactor::~SparseFactor() = default;

bool SparseFactor::factor(const Vector& values) {
  Solvers& own = *solvers_;
  std::copy(values.begin(), values.end(), own.matrix.valuePtr());
  if (own.is_dense) {
    own.dense.compute(Eigen::MatrixXd(own.matrix).transpose());
  } else {
    own.sparse.factorize(own.matrix);
  }
  return (own.is_dense ? own.dense.info() : own.sparse.info()) == Eigen::Success &&
         std::isfinite(log_determinant());
}

Vector SparseFactor::in_order(const Vector& x) const {
  Vector ordered(x.size());
  for (size_t j = 0; j < x.size(); ++j) ordered[as_size(order_.places[j])] = x[j];
  return ordered;
}

Vector SparseFactor::out_of_order(const Vector& x) const {
  Vector own(x.size());
  for (size_t j = 0; j < x.size(); ++j) own[j] = x[as_size(order_.places[j])];
  return own;
}

Vector SparseFactor::solve(const Vector& x) const {
  Vector y = in_order(x);
  for (size_t j = 0; j < y.size(); ++j) {
    const double own = y[j] /= solvers_->column(j).values[0];
    solvers_->below(j, [&](size_t i, double value) { y[i] -= value * own; });
  }
  return y;
}

Vector SparseFactor::solve_transposed(Vector x) const {
  for (size_t j = x.size(); j-- > 0;) {
    double sum = x[j];
    const double pivot = solvers_->below(j, [&](size_t i, double value) { sum -= value * x[i]; });
    x[j] = sum / pivot;
  }
  return out_of_order(x);
}

Vector SparseFactor::multiply_transposed(const Vector& x) const {
  Vector y = in_order(x);
  for (size_t j = 0; j < y.size(); ++j) {
    double sum = 0;
    const double pivot = solvers_->below(j, [&](size_t i, double value) { sum += value * y[i]; });
    y[j] = pivot * y[j] + sum;
  }
  return y;
}

double SparseFactor::log_determinant() const {
  double sum = 0;
  for (size_t j = 0; j < order_.side(); ++j) sum += std::log(solvers_->column(j).values[0]);
  return sum;
}

// The inverse Z is needed only where the factor L has entries: Z L is zero below its diagonal.
Vector SparseFactor::inverse_diagonal() const {
  const size_t side = order_.side();
  std::vector<Vector> inverse(side);
  Vector diagonal(side);
  Vector own(side);
  Vector sums(side);
  for (size_t j = side; j-- > 0;) {
    const double pivot = solvers_->below(j, [&](size_t i, double value) {
      own[i] = value;
      sums[i] = diagonal[i] * value;
    });
    solvers_->below(j, [&](size_t k, double value) {
      const double* entry = inverse[k].data();
      solvers_->below(k, [&](size_t i, double /*value*/) {
        sums[i] += *entry * value;
        sums[k] += *entry++ * own[i];
      });
    });
    double total = 1;
    solvers_->below(j, [&](size_t i, double value) {
      inverse[j].push_back(-sums[i] / pivot);
      total += sums[i] * value;
      own[i] = 0;
    });
    diagonal[j] = total / (pivot * pivot);
  }
  return out_of_order(diagonal);
}

}  // namespace bayesgpu
