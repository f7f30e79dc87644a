// Plain vectors and column-major matrices of doubles, and arithmetic on sizes.
#pragma once

#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

namespace bayesgpu {

using std::size_t;
using Vector = std::vector<double>;

static_assert(sizeof(size_t) == 8, "Row indices and element counts need 64 bits");

constexpr size_t ceil_div(size_t count, size_t step) { return (count + step - 1) / step; }

inline double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class Matrix {
 public:
  Matrix() = default;
  Matrix(size_t rows, size_t columns) { reset(rows, columns); }

  // One column.
  explicit Matrix(Vector column) : rows_(column.size()), columns_(1), values_(std::move(column)) {}

  // Takes a new shape, filled with zeros, and keeps the memory it has.
  void reset(size_t rows, size_t columns) {
    rows_ = rows;
    columns_ = columns;
    values_.assign(rows * columns, 0.0);
  }

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  const Vector& values() const { return values_; }
  double* column(size_t j) { return values_.data() + j * rows_; }
  const double* column(size_t j) const { return values_.data() + j * rows_; }
  Vector copy_of_column(size_t j) const { return {column(j), column(j) + rows_}; }
  double& operator()(size_t i, size_t j) { return values_[j * rows_ + i]; }
  double operator()(size_t i, size_t j) const { return values_[j * rows_ + i]; }

  Matrix& operator+=(const Matrix& other) {
    for (size_t i = 0; i < values_.size(); ++i) values_[i] += other.values_[i];
    return *this;
  }

 private:
  size_t rows_ = 0;
  size_t columns_ = 0;
  Vector values_;
};

}  // namespace bayesgpu
