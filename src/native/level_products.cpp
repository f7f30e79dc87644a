#include "native/level_products.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace bayesgpu::native {
namespace {

// These fix the order of the sums, so they do not depend on the threads.
constexpr size_t kFixedParts = 64;
constexpr size_t kLeastBandRows = 4096;
constexpr size_t kMostBands = 256;  // of one factor

using RowEntries = std::vector<std::pair<size_t, double>>;

void read_entries(const Data& data, size_t row, RowEntries& entries) {
  entries.clear();
  data.for_each_entry(row, [&](size_t column, double x) { entries.emplace_back(column, x); });
}

// `trailing` counts a row's entries in the factors.
Matrix fixed_products(const Data& data, size_t columns, size_t trailing, Workers& workers) {
  const size_t step = std::max(kLeastBandRows, ceil_div(data.rows, kFixedParts));
  std::vector<Matrix> parts(ceil_div(data.rows, step), Matrix(columns, columns));
  workers.for_ranges(data.rows, step, [&](size_t first, size_t end) {
    Matrix& sums = parts[first / step];
    RowEntries entries;
    for (size_t row = first; row < end; ++row) {
      read_entries(data, row, entries);
      for (size_t a = 0; a + trailing < entries.size(); ++a) {
        const double weighted = data.weight(row) * entries[a].second;
        double* column = sums.column(entries[a].first);
        for (size_t b = 0; b <= a; ++b) column[entries[b].first] += weighted * entries[b].second;
      }
    }
  });
  Matrix total(columns, columns);
  for (const Matrix& part : parts) total += part;
  for (size_t j = 0; j < columns; ++j) {
    for (size_t i = 0; i < j; ++i) total(j, i) = total(i, j);
  }
  return total;
}

// The rows of one factor, level by level.
struct LevelRows {
  const Data& data;
  FactorColumns factor;
  size_t trailing;  // a row's entries from this factor's on
  std::vector<size_t> starts = {};
  std::vector<uint32_t> rows = {};

  size_t level_of(size_t row) const {
    const SparseRows& sparse = data.sparse.value();
    const int* end = sparse.predictors + sparse.starts[data.user_row(row) + 1];
    return (data.first_predictor() + static_cast<size_t>(*(end - trailing)) - factor.first) /
           factor.width;
  }

  void sort(const Workers& workers) {
    starts.assign(factor.levels + 1, 0);
    for (size_t row = 0; row < data.rows; ++row) ++starts[level_of(row) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<size_t> next = starts;
    rows.resize(data.rows);
    for (size_t row = 0; row < data.rows; ++row) {
      rows[next[level_of(row)]++] = static_cast<uint32_t>(row);
      workers.check_interrupt_at(row);
    }
  }
};

// One level's products with the columns that its rows have entries in.
class LevelSums {
 public:
  explicit LevelSums(size_t columns) : slots_(columns, kUnused) {}

  void add_rows(const LevelRows& sorted, size_t level) {
    width_ = sorted.factor.width;
    for (size_t place = sorted.starts[level]; place < sorted.starts[level + 1]; ++place) {
      read_entries(sorted.data, sorted.rows[place], entries_);
      const double weight = sorted.data.weight(sorted.rows[place]);
      const auto* own = &entries_[entries_.size() - sorted.trailing];
      for (const auto& [column, x] : entries_) {
        double* sums = sums_of(column);
        for (size_t a = 0; a < width_; ++a) sums[a] += weight * (x * own[a].second);
      }
    }
  }

  // Appends the lines of the level whose first column is `first`, and begins anew. `ends` are the
  // blocks'.
  void move_to(Lines<double, size_t>& lines, size_t first, const std::vector<size_t>& ends,
               Vector& diagonal) {
    std::sort(used_.begin(), used_.end());
    for (size_t a = 0; a < width_; ++a) {
      auto column = used_.begin();
      for (const size_t end : ends) {
        for (; column != used_.end() && *column < end; ++column) {
          lines.indices.push_back(*column);
          lines.values.push_back(sums_of(*column)[a]);
          if (*column == first + a) diagonal[first + a] = lines.values.back();
        }
        lines.starts.push_back(lines.values.size());
      }
    }
    for (const uint32_t column : used_) slots_[column] = kUnused;
    used_.clear();
    sums_.clear();
  }

 private:
  static constexpr uint32_t kUnused = std::numeric_limits<uint32_t>::max();

  double* sums_of(size_t column) {
    if (slots_[column] == kUnused) {
      slots_[column] = static_cast<uint32_t>(used_.size());
      used_.push_back(static_cast<uint32_t>(column));
      for (size_t a = 0; a < width_; ++a) sums_.push_back(0);
    }
    return &sums_[slots_[column] * width_];
  }

  size_t width_ = 1;
  std::vector<uint32_t> slots_;
  std::vector<uint32_t> used_;
  Vector sums_;
  RowEntries entries_;
};

void add_bands(const LevelRows& sorted, size_t block, const std::vector<size_t>& ends,
               LevelProducts& products, Workers& workers) {
  const FactorColumns& factor = sorted.factor;
  const size_t least = std::max(kLeastBandRows, sorted.rows.size() / kMostBands);
  const size_t earlier = products.bands.size();
  for (size_t first = 0, end = 0; first < factor.levels; first = end) {
    while (end < factor.levels && sorted.starts[end] - sorted.starts[first] < least) ++end;
    products.bands.push_back(
        {block, factor.first + first * factor.width, (end - first) * factor.width});
  }
  std::vector<LevelSums> sums(workers.size(), LevelSums(ends.back()));
  workers.for_each(products.bands.size() - earlier, [&](size_t task, size_t worker) {
    Band& band = products.bands[earlier + task];
    band.lines.starts.push_back(0);
    for (size_t first = band.first; first < band.first + band.count; first += factor.width) {
      sums[worker].add_rows(sorted, (first - factor.first) / factor.width);
      sums[worker].move_to(band.lines, first, ends, products.diagonal);
    }
    band.lines.indices.shrink_to_fit();
    band.lines.values.shrink_to_fit();
  });
}

}  // namespace

LevelProducts level_products(const Data& data, const std::vector<FactorColumns>& factors,
                             Workers& workers) {
  std::vector<size_t> ends{factors.front().first};
  size_t trailing = 0;
  for (const FactorColumns& factor : factors) {
    ends.push_back(factor.first + factor.levels * factor.width);
    trailing += factor.width;
  }
  LevelProducts products{
      ends.size(), fixed_products(data, ends[0], trailing, workers), {}, Vector(ends.back())};
  for (size_t j = 0; j < ends[0]; ++j) products.diagonal[j] = products.fixed(j, j);
  for (size_t k = 0; k < factors.size(); ++k) {
    LevelRows sorted{data, factors[k], trailing};
    sorted.sort(workers);
    add_bands(sorted, k + 1, ends, products, workers);
    trailing -= factors[k].width;
  }
  return products;
}

}  // namespace bayesgpu::native
