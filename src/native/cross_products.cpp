#include "native/cross_products.h"

#include <algorithm>
#include <utility>

#include "native/native_likelihood.h"

namespace bayesgpu::native {
namespace {

// These fix the order of the sums, so they do not depend on the number of threads.
constexpr size_t kValuesPerSlice = size_t{1} << 15;
constexpr size_t kMinRowsPerColumn = 4;  // in a slice, so that adding its matrix costs little
constexpr size_t kMaxParts = 256;
constexpr size_t kPartValues = size_t{1} << 23;

}  // namespace

Matrix cross_products(const Data& data, Workers& workers) {
  Data plain = data;
  plain.family = {"poisson", "log"};  // any would do
  plain.offset = nullptr;
  const size_t side = data.columns();
  const size_t rows = std::max(kValuesPerSlice / side, kMinRowsPerColumn * side);
  const size_t slices = ceil_div(data.rows, rows);
  std::vector<Matrix> sums(std::min({ceil_div(kPartValues, side * side), kMaxParts, slices}),
                           Matrix(side, side));
  for (size_t first = 0; first < slices; first += sums.size()) {
    workers.for_each(std::min(sums.size(), slices - first), [&](size_t part, size_t /*worker*/) {
      Workers alone(1);
      Evaluation unit(Want::kCurvature, side, 1);
      unit.row_curvature = RowCurvature::kUnit;
      make_likelihood(plain.slice((first + part) * rows, rows), alone)->evaluate(unit);
      sums[part] += unit.curvature;
    });
  }
  for (size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return std::move(sums[0]);
}

}  // namespace bayesgpu::native
