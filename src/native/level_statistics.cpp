#include "native/level_statistics.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "likelihood/scalar_families.h"
#include "native/native_likelihood.h"

namespace bayesgpu::native {
namespace {

constexpr size_t kProductsWorthThreads = 8192;

// The rows answer where rounding in the terms that cancel would pass 1e-7 in the log density, and
// would be far more than the rows' own. That takes an sd thousands of times sigma.
constexpr double kMostStandardSquares = 1e9;
constexpr double kMostCancellation = 1e3;

}  // namespace

LevelStatistics::LevelStatistics(Rows& rows, const std::vector<FactorColumns>& factors,
                                 Workers& workers)
    : rows_(rows),
      workers_(workers),
      shape_(rows.extent().shape),
      matrix_(level_products(*rows.view(), factors, workers)) {
  for (const Band& band : matrix_.bands) entries_ += band.lines.values.size();
}

void LevelStatistics::anchor_at(Vector natural) {
  natural.resize(shape_.columns);
  anchor_ = natural;
  natural.resize(shape_.size(), 1);  // sigma
  Evaluation there(Want::kGradient, Matrix(std::move(natural)));
  rows_.exact()->evaluate(there);
  anchor_slopes_ = there.gradients.values();
  anchor_squares_ = -2 * there.values[0];
}

void LevelStatistics::await(Evaluation& evaluation) {
  if (evaluation.wants_curvature()) {
    of_rows().await(evaluation);
    return;
  }
  const size_t batches = ceil_div(evaluation.count(), kBatch);
  batches_.resize(std::min(batches, batches_.size()));
  while (batches_.size() < batches) batches_.push_back(blank_products());
  std::vector<size_t> unanswered;
  for (size_t first = 0; first < evaluation.count(); first += kBatch) {
    add_batch(evaluation, first, unanswered);
  }
  if (!unanswered.empty()) add_from_rows(evaluation, unanswered);
}

template <class Task>
void LevelStatistics::for_each_band(Task task) {
  const size_t count = matrix_.bands.size();
  const size_t together = entries_ < kProductsWorthThreads ? count : 1;
  workers_.for_ranges(count, together, [&](size_t index, size_t end) {
    for (; index < end; ++index) task(index, matrix_.bands[index]);
  });
}

LevelStatistics::Products LevelStatistics::blank_products() const {
  const std::vector<Lanes> zeros(shape_.columns);
  const BandSums sums{false, {}, {}, std::vector<Lanes>(matrix_.fixed.rows())};
  return {zeros, std::vector(matrix_.blocks, zeros), zeros,
          std::vector(matrix_.bands.size() + 1, sums)};
}

void LevelStatistics::set_distances(const Matrix& points, size_t first_point, size_t first,
                                    size_t count, Products& products, BandSums& sums) const {
  sums.size = {};
  for (size_t p = 0; p < std::min(kBatch, points.columns() - first_point); ++p) {
    const double* point = points.column(first_point + p);
    bool moved = false;
    double size = 0;
    for (size_t j = first; j < first + count; ++j) {
      const double distance = point[j] - anchor_[j];
      moved |= distance != products.distances[j].at[p];
      products.distances[j].at[p] = distance;
      size += matrix_.diagonal[j] * distance * distance;
    }
    sums.moved |= moved;
    sums.size.at[p] = size;
  }
}

void LevelStatistics::multiply(size_t index, const std::vector<char>& moved,
                               Products& products) const {
  const Band& band = matrix_.bands[index];
  BandSums& sums = products.bands[index];
  const Lanes* distances = products.distances.data();
  const uint32_t* indices = band.lines.indices.data();
  const double* values = band.lines.values.data();
  const auto for_each_entry = [&](size_t line, size_t block, auto visit) {
    const size_t* start = &band.lines.starts[line * matrix_.blocks + block];
    for (size_t e = start[0], end = start[1]; e < end; ++e) visit(indices[e], values[e]);
  };
  for (size_t block = 0; block < matrix_.blocks; ++block) {
    for (size_t line = 0; moved[block] != 0 && line < band.count; ++line) {
      Lanes sum;
      for_each_entry(line, block, [&](size_t j, double x) { sum.add(x, distances[j]); });
      products.by_block[block][band.first + line] = sum;
    }
  }
  if (sums.moved) std::fill(sums.of_fixed.begin(), sums.of_fixed.end(), Lanes());
  for (size_t line = 0; sums.moved && line < band.count; ++line) {
    const Lanes own = distances[band.first + line];
    for_each_entry(line, 0, [&](size_t j, double x) { sums.of_fixed[j].add(x, own); });
  }
  Lanes fall;
  for (size_t j = band.first; j < band.first + band.count; ++j) {
    Lanes slope;
    slope.at.fill(anchor_slopes_[j]);
    for (const std::vector<Lanes>& product : products.by_block) slope.add(-1, product[j]);
    products.slopes[j] = slope;
    fall.add(anchor_slopes_[j], distances[j]);
    fall.add(slope, distances[j]);
  }
  sums.fall = fall;
}

void LevelStatistics::multiply_fixed(Products& products) const {
  Lanes& fall = products.bands.back().fall = {};
  for (size_t j = 0; j < matrix_.fixed.rows(); ++j) {
    Lanes& slope = products.slopes[j];
    slope.at.fill(anchor_slopes_[j]);
    for (size_t i = 0; i < matrix_.fixed.rows(); ++i)
      slope.add(-matrix_.fixed(i, j), products.distances[i]);
    for (const BandSums& sums : products.bands) slope.add(-1, sums.of_fixed[j]);
    fall.add(anchor_slopes_[j], products.distances[j]);
    fall.add(slope, products.distances[j]);
  }
}

void LevelStatistics::add_batch(Evaluation& evaluation, size_t first,
                                std::vector<size_t>& unanswered) {
  Products& products = batches_[first / kBatch];
  const size_t fixed = matrix_.fixed.rows();
  set_distances(evaluation.points, first, 0, fixed, products, products.bands.back());
  for_each_band([&](size_t index, const Band& band) {
    set_distances(evaluation.points, first, band.first, band.count, products,
                  products.bands[index]);
  });
  std::vector<char> moved(matrix_.blocks);
  for (size_t index = 0; index < products.bands.size(); ++index) {
    const size_t block = index < matrix_.bands.size() ? matrix_.bands[index].block : 0;
    if (products.bands[index].moved) moved[block] = 1;
  }
  for_each_band([&](size_t index, const Band& /*band*/) { multiply(index, moved, products); });
  multiply_fixed(products);
  Lanes fall;
  Lanes size;
  for (BandSums& sums : products.bands) {
    sums.moved = false;
    fall.add(1, sums.fall);
    size.add(1, sums.size);
  }

  const size_t count = std::min(kBatch, evaluation.count() - first);
  const bool with_gradient = evaluation.want == Want::kGradient;
  Lanes precision;
  for (size_t p = 0; p < count; ++p) {
    const double sigma = shape_.auxiliaries > 0 ? evaluation.points(shape_.columns, first + p) : 1;
    const double squares = anchor_squares_ - fall.at[p];
    if (anchor_squares_ + size.at[p] >
        std::max(kMostStandardSquares * sigma * sigma, kMostCancellation * squares)) {
      unanswered.push_back(first + p);
      continue;
    }
    // One row with all the residual.
    const scalar::Row row{std::sqrt(std::max(squares, 0.0)), 0, sigma, 1};
    const scalar::RowTerms terms = scalar::gaussian_identity(row);
    const scalar::RowTerms shared = scalar::gaussian_shared(row);
    const double weight = rows_.extent().weight;
    evaluation.values[first + p] += terms.value + weight * shared.value;
    precision.at[p] = terms.curvature;
    if (with_gradient && shape_.auxiliaries > 0) {
      evaluation.gradients(shape_.columns, first + p) +=
          terms.first_slope + weight * shared.first_slope;
    }
  }
  if (!with_gradient) return;
  const auto add_slopes = [&](size_t from, size_t lines) {
    for (size_t p = 0; p < count; ++p) {
      double* gradient = evaluation.gradients.column(first + p);
      for (size_t j = from; j < from + lines; ++j)
        gradient[j] += precision.at[p] * products.slopes[j].at[p];
    }
  };
  add_slopes(0, fixed);
  for_each_band([&](size_t /*index*/, const Band& band) { add_slopes(band.first, band.count); });
}

void LevelStatistics::add_from_rows(Evaluation& evaluation, const std::vector<size_t>& points) {
  Evaluation few(evaluation.want, shape_.size(), points.size());
  for (size_t p = 0; p < points.size(); ++p)
    std::copy_n(evaluation.points.column(points[p]), shape_.size(), few.points.column(p));
  of_rows().evaluate(few);
  for (size_t p = 0; p < points.size(); ++p) {
    evaluation.values[points[p]] += few.values[p];
    for (size_t j = 0; few.want == Want::kGradient && j < shape_.size(); ++j)
      evaluation.gradients(j, points[p]) += few.gradients(j, p);
  }
}

Likelihood& LevelStatistics::of_rows() {
  if (!of_rows_) of_rows_ = make_likelihood(*rows_.view(), workers_);
  return *of_rows_;
}

}  // namespace bayesgpu::native
