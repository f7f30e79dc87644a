#include "model/low_rank.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "model/stored_factor.h"
#include "support/eigen.h"
#include "support/eigen_system.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxSteps = 200;
constexpr size_t kMaxBasisValues = size_t{1} << 25;
constexpr size_t kMaxDirections = 32;
constexpr double kFarOff = 4;     // an eigenvalue within this factor of 1 is left alone
constexpr double kSettled = 0.3;  // the most that its error bound may be, as a share of it

struct Direction {
  Vector unit;
  double root;  // of the eigenvalue

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.unit);
    archive(self.root);
  }
};

// L = base S, where S stretches each direction by its root.
class LowRank : public Factor {
 public:
  LowRank(SharedFactor base, std::vector<Direction> directions)
      : base_(std::move(base)), directions_(std::move(directions)) {}

  void solve(Matrix& columns) const override {
    base_->solve(columns);
    stretch(columns, true);
  }

  void solve_transposed(Matrix& columns) const override {
    stretch(columns, true);
    base_->solve_transposed(columns);
  }

  Vector multiply_transposed(const Vector& x) const override {
    Matrix product(base_->multiply_transposed(x));
    stretch(product, false);
    return product.values();
  }

  double log_determinant() const override {
    double sum = base_->log_determinant();
    for (const Direction& direction : directions_) sum += std::log(direction.root);
    return sum;
  }

  bool is_dense() const override { return false; }

  void write(Writer& writer) const override {
    writer(FactorKind::kLowRank, directions_);
    base_->write(writer);
  }

 private:
  // The directions are orthogonal, so their order does not matter.
  void stretch(Matrix& columns, bool inverse) const {
    for (const Direction& direction : directions_) {
      const double change = (inverse ? 1 / direction.root : direction.root) - 1;
      for (size_t c = 0; c < columns.columns(); ++c) {
        auto x = as_eigen(columns.column(c), columns.rows());
        x += change * x.dot(as_eigen(direction.unit)) * as_eigen(direction.unit);
      }
    }
  }

  SharedFactor base_;
  std::vector<Direction> directions_;
};

// An orthonormal basis in which the curvature is tridiagonal.
struct Krylov {
  std::vector<Vector> basis;
  Vector diagonal;
  Vector beside;  // the last entry is the length of what the basis misses
};

Krylov lanczos(Whitened& whitened) {
  const size_t dimension = whitened.dimension();
  const size_t steps = std::min({kMaxSteps, dimension, kMaxBasisValues / dimension});
  Krylov krylov;
  Vector next = Random{}.normals(Purpose::kPilot, dimension);
  while (krylov.basis.size() < steps) {
    as_eigen(next).normalize();
    Vector product = whitened.curvature_times(next);
    const double own = dot(product, next);
    if (!std::isfinite(own)) break;
    krylov.basis.push_back(std::move(next));
    for (int sweep = 0; sweep < 2; ++sweep) {
      for (const Vector& unit : krylov.basis) {
        as_eigen(product) -= as_eigen(product).dot(as_eigen(unit)) * as_eigen(unit);
      }
    }
    krylov.diagonal.push_back(own);
    krylov.beside.push_back(as_eigen(product).norm());
    if (krylov.beside.back() <= 1e-10 * std::abs(own)) break;
    next = std::move(product);
  }
  return krylov;
}

}  // namespace

SharedFactor read_low_rank(Reader& reader) {
  std::vector<Direction> directions;
  FactorKind base{};
  reader(directions, base);
  reader.require(base == FactorKind::kBordered);
  return std::make_shared<LowRank>(read_bordered(reader), std::move(directions));
}

SharedFactor with_extreme_directions(Whitened& whitened) {
  const Krylov krylov = lanczos(whitened);
  const size_t steps = krylov.basis.size();
  Matrix tridiagonal(steps, steps);
  for (size_t s = 0; s < steps; ++s) {
    tridiagonal(s, s) = krylov.diagonal[s];
    if (s > 0) tridiagonal(s, s - 1) = krylov.beside[s - 1];
  }
  const EigenSystem system = eigen_system(tridiagonal);

  std::vector<std::pair<double, size_t>> worst;
  for (size_t e = 0; e < steps; ++e) {
    const double value = system.values[e];
    const double error = std::abs(krylov.beside.back() * system.vectors(steps - 1, e));
    const double off = std::max(value, 1 / value);
    if (off > kFarOff && error < kSettled * value) worst.emplace_back(-off, e);
  }
  std::sort(worst.begin(), worst.end());
  worst.resize(std::min(worst.size(), kMaxDirections));

  std::vector<Direction> directions;
  for (const auto& entry : worst) {
    Vector unit(whitened.dimension());
    for (size_t s = 0; s < steps; ++s) {
      as_eigen(unit) += system.vectors(s, entry.second) * as_eigen(krylov.basis[s]);
    }
    directions.push_back({std::move(unit), std::sqrt(system.values[entry.second])});
  }
  return std::make_shared<LowRank>(whitened.mode().factor, std::move(directions));
}

}  // namespace bayesgpu
