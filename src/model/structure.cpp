#include "model/structure.h"

#include <cmath>
#include <limits>

#include "support/errors.h"

namespace bayesgpu {
namespace {

double sum_over(const std::vector<uint32_t>& members, const Vector& x) {
  double sum = 0;
  for (const uint32_t j : members) sum += x[j];
  return sum;
}

// The precision without its zero sums, made proper by a prior on one area of each set.
struct Pinned {
  SparseOrder order;
  SparseFactor factor;
  double log_pins = 0;  // of those priors' precisions

  Pinned(const Structure& structure, size_t levels)
      : order(levels, structure.precision, std::numeric_limits<double>::infinity()), factor(order) {
    const SymmetricEntries& entries = structure.precision;
    Vector values(order.slots());
    for (size_t e = 0; e < entries.count(); ++e)
      values[order.slot(entries.rows[e], entries.columns[e])] += entries.values[e];
    for (const auto& members : structure.zero_sums) {
      double& own = values[order.slot(members[0], members[0])];
      log_pins += std::log(own);
      own *= 2;
    }
    if (!factor.factor(values)) throw ModelError("The neighbours' weights are too uneven.");
  }
};

}  // namespace

Vector Structure::times(const double* effects, size_t levels, size_t width) const {
  Vector result(levels * width);
  Vector own(levels);
  for (size_t k = 0; k < width; ++k) {
    for (size_t j = 0; j < levels; ++j) own[j] = effects[j * width + k];
    Vector product(levels);
    precision.add_product(1, own.data(), product.data());
    for (const auto& members : zero_sums) {
      const double pull = sum_precision(members.size()) * sum_over(members, own);
      for (const uint32_t j : members) product[j] += pull;
    }
    for (size_t j = 0; j < levels; ++j) result[j * width + k] = product[j];
  }
  return result;
}

// For a set of n areas, the zero sum's eigenvalue is n times its precision, and the others'
// product is n times the determinant without one area.
double log_determinant(const Structure& structure, size_t levels) {
  const Pinned pinned(structure, levels);
  double sum = 2 * pinned.factor.log_determinant() - pinned.log_pins;
  for (const auto& members : structure.zero_sums) {
    const auto count = static_cast<double>(members.size());
    sum += std::log(count * count * Structure::sum_precision(members.size()));
  }
  return sum;
}

// Centring takes the pins out again.
Vector marginal_variances(const Structure& structure, size_t levels) {
  const Pinned pinned(structure, levels);
  const SparseFactor& factor = pinned.factor;
  Vector variances = factor.inverse_diagonal();
  const Vector with_sums = factor.solve_transposed(factor.solve(Vector(levels, 1.0)));
  for (const auto& members : structure.zero_sums) {
    const auto count = static_cast<double>(members.size());
    const double of_mean = sum_over(members, with_sums) / (count * count);
    for (const uint32_t j : members) variances[j] += of_mean - 2 * with_sums[j] / count;
  }
  return variances;
}

}  // namespace bayesgpu
