// Made-up rows with three grouping factors: two that are nested and have slopes, and a crossed one.
#pragma once

#include "fixtures.h"

namespace bayesgpu::testing {

struct Grouped {
  static constexpr size_t kFixed = 3;  // columns, with the intercept

  Problem problem;
  std::vector<Pool> pools;
  std::vector<int> starts{0};
  std::vector<int> places;
  Vector entries;

  // The inner factor has twice the outer one's levels. The effects' columns have different scales.
  Grouped(size_t rows, size_t outer, size_t crossed, bool weighted = false)
      : problem(rows, kFixed - 1, weighted) {
    add_pool(outer, {1, 2});
    add_pool(2 * outer, {0.5, 1});
    add_pool(crossed, {1});
    pools[1].parent = 0;
    pools[1].parent_effects = {0, 1};
    for (uint32_t j = 0; j < 2 * outer; ++j) pools[1].parent_levels.push_back(j / 2);
    for (size_t row = 0; row < rows; ++row) {
      const size_t inner = row * row * 2 * outer / (rows * rows);
      const size_t levels[] = {inner / 2, inner, row % crossed};
      for (size_t k = 0; k < pools.size(); ++k) {
        for (size_t a = 0; a < pools[k].width; ++a) {
          places.push_back(static_cast<int>(pools[k].first - 1 + levels[k] * pools[k].width + a));
          entries.push_back(a == 0 ? 1 : problem.x(row, 0));
        }
      }
      starts.push_back(static_cast<int>(places.size()));
    }
  }

  size_t effects() const { return pools.back().first + pools.back().size() - kFixed; }

  Data data() const {
    Data view = problem.data();
    for (const Pool& pool : pools) {
      for (size_t e = 0; e < pool.size(); ++e)
        view.predictors.push_back({nullptr, 0, pool.scales[e % pool.width]});
    }
    view.sparse = SparseRows{starts.data(), places.data(), entries.data(), kFixed - 1};
    return view;
  }

  double linear_predictor(const Data& view, size_t row, const double* point) const {
    double eta = view.offset_of(row);
    view.for_each_entry(row, [&](size_t column, double x) { eta += x * point[column]; });
    return eta;
  }

 private:
  void add_pool(size_t levels, const Vector& scales) {
    const size_t first = kFixed + (pools.empty() ? 0 : effects());
    const GroupTerm term{scales.size(),
                         std::vector<Prior>(scales.size(), {Distribution::kGamma, 0, 2, 2})};
    pools.push_back({first, levels, scales.size(), 0, {term}, scales, {}, {}});
  }
};

}  // namespace bayesgpu::testing
