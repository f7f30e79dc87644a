#include "likelihood/sufficient.h"

#include <algorithm>
#include <cmath>

#include "support/eigen.h"

namespace bayesgpu {
namespace {

// These fix the order of the sums, so they do not depend on the number of threads.
constexpr size_t kBlockRows = 128;
constexpr size_t kMaxParts = 64;
constexpr size_t kMinRowsPerColumn = 16;  // in a part, so that joining the parts costs little
constexpr size_t kPartValues = size_t{1} << 25;
constexpr size_t kOperationsPerTask = size_t{1} << 26;

// Reflects the rows of `block` into the triangle, a column at a time, and leaves them spent.
void absorb(Matrix& triangle, Matrix& block) {
  for (size_t j = 0; j < triangle.columns(); ++j) {
    auto reflector = as_eigen(block.column(j), block.rows());
    const double length = reflector.stableNorm();
    if (length == 0) continue;
    const double diagonal = -std::copysign(std::hypot(triangle(j, j), length), triangle(j, j));
    const double strength = (diagonal - triangle(j, j)) / diagonal;
    reflector /= triangle(j, j) - diagonal;
    triangle(j, j) = diagonal;
    for (size_t k = j + 1; k < triangle.columns(); ++k) {
      auto column = as_eigen(block.column(k), block.rows());
      const double amount = strength * (triangle(j, k) + reflector.dot(column));
      triangle(j, k) -= amount;
      column -= amount * reflector;
    }
  }
}

void absorb_rows(Matrix& triangle, const Data& data, size_t start, size_t end) {
  Matrix block;
  for (; start < end; start += kBlockRows) {
    block.reset(std::min(kBlockRows, end - start), triangle.columns());
    for (size_t i = 0; i < block.rows(); ++i) {
      const double root = std::sqrt(data.weight(start + i));
      data.for_each_entry(start + i, [&](size_t j, double x) { block(i, j) = root * x; });
      const size_t row = data.user_row(start + i);
      block(i, data.columns()) = root * (data.response[row] - data.offset_of(start + i));
    }
    absorb(triangle, block);
  }
}

void absorb_triangle(Matrix& triangle, const Matrix& other, const Workers& workers) {
  Matrix block;
  for (size_t start = 0; start < other.rows(); start += kBlockRows) {
    block.reset(std::min(kBlockRows, other.rows() - start), other.columns());
    for (size_t j = start; j < other.columns(); ++j) {
      std::copy_n(other.column(j) + start, block.rows(), block.column(j));
    }
    absorb(triangle, block);
    workers.check_interrupt();
  }
}

}  // namespace

Matrix triangular_rows(const Data& data, Workers& workers) {
  const size_t side = data.columns() + 1;
  const size_t parts = std::clamp<size_t>(
      std::min(data.rows / (kMinRowsPerColumn * side), kPartValues / (side * side)), 1, kMaxParts);
  const size_t part_rows = ceil_div(data.rows, parts);
  const size_t task_rows = ceil_div(kOperationsPerTask, side * side * kBlockRows) * kBlockRows;
  std::vector<Matrix> triangles(parts, Matrix(side, side));
  for (size_t done = 0; done < part_rows; done += task_rows) {
    workers.for_each(parts, [&](size_t part, size_t) {
      const size_t start = part * part_rows + done;
      const size_t end = std::min({start + task_rows, (part + 1) * part_rows, data.rows});
      absorb_rows(triangles[part], data, start, end);
    });
  }
  for (size_t part = 1; part < parts; ++part) {
    absorb_triangle(triangles[0], triangles[part], workers);
  }
  return std::move(triangles[0]);
}

}  // namespace bayesgpu
