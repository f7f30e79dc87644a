// The Cholesky factors of symmetric matrices that share a pattern of zeros.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "support/matrix.h"

namespace bayesgpu {

// One of each two mirrored entries. Those that are listed twice add up.
struct SymmetricEntries {
  std::vector<uint32_t> rows;
  std::vector<uint32_t> columns;
  Vector values;

  size_t count() const { return values.size(); }

  void add(size_t row, size_t column, double value) {
    rows.push_back(static_cast<uint32_t>(row));
    columns.push_back(static_cast<uint32_t>(column));
    values.push_back(value);
  }

  // out += factor * matrix * x
  void add_product(double factor, const double* x, double* out) const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.rows, self.columns, self.values);
    archive.require(self.rows.size() == self.count() && self.columns.size() == self.count());
  }
};

// An order of the rows in which the factor stays sparse.
struct SparseOrder {
  // It stops counting the work once that is past `most_multiply_adds`.
  SparseOrder(size_t side, const SymmetricEntries& pattern, double most_multiply_adds);

  // Where an entry of the pattern, or of the diagonal, lies among a matrix's values.
  size_t slot(size_t row, size_t column) const;
  size_t slots() const { return rows.size(); }
  size_t side() const { return places.size(); }

  std::vector<int> places;  // of each row, in that order
  std::vector<int> starts;  // these two are the upper triangle in that order, by columns
  std::vector<int> rows;
  double multiply_adds = 0;  // of one factorisation
};

// The matrix is R R', where R is triangular but for the order of its rows.
class SparseFactor {
 public:
  explicit SparseFactor(const SparseOrder& order);
  ~SparseFactor();
  SparseFactor(const SparseFactor&) = delete;
  SparseFactor& operator=(const SparseFactor&) = delete;

  // False unless the matrix is positive definite.
  bool factor(const Vector& values);

  Vector solve(const Vector& x) const;
  Vector solve_transposed(Vector x) const;
  Vector multiply_transposed(const Vector& x) const;
  double log_determinant() const;  // of R

  // Of the matrix, by Takahashi's recursion, which costs about what a factorisation does.
  Vector inverse_diagonal() const;

 private:
  struct Solvers;

  Vector in_order(const Vector& x) const;
  Vector out_of_order(const Vector& x) const;

  const SparseOrder& order_;
  std::unique_ptr<Solvers> solvers_;
};

}  // namespace bayesgpu
