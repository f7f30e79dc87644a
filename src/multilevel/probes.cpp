#include "multilevel/probes.h"

#include <algorithm>

namespace bayesgpu {
namespace {

constexpr size_t kMaxAlone = 1500;
constexpr size_t kMaxAloneEntries = size_t{1} << 24;
constexpr size_t kMaxColours = 500;  // of one pool

using Lists = std::vector<std::vector<uint32_t>>;

// Each row's level. A categorical model's linear predictors share their columns.
std::vector<uint32_t> row_levels(const Pool& pool, const Model& model, const Data& data) {
  const SparseRows& sparse = data.sparse.value();
  const auto first = static_cast<int>(pool.first % model.shape.columns - data.first_predictor());
  std::vector<uint32_t> levels(data.rows);
  for (size_t row = 0; row < data.rows; ++row) {
    const int* start = sparse.starts + data.user_row(row);
    const int* entry =
        std::lower_bound(sparse.predictors + start[0], sparse.predictors + start[1], first);
    levels[row] = static_cast<uint32_t>(static_cast<size_t>(*entry - first) / pool.width);
  }
  return levels;
}

// For each level of the pool, the places of the later pools' effects that share a row with it.
Lists met_places(size_t p, const std::vector<const Pool*>& pools, const Lists& levels) {
  Lists met(pools[p]->levels);
  for (size_t q = p + 1; q < pools.size(); ++q) {
    std::vector<uint64_t> pairs(levels[p].size());
    for (size_t row = 0; row < pairs.size(); ++row)
      pairs[row] = uint64_t{levels[p][row]} << 32 | levels[q][row];
    std::sort(pairs.begin(), pairs.end());
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    for (const uint64_t pair : pairs) {
      const size_t first = pools[q]->first + static_cast<uint32_t>(pair) * pools[q]->width;
      for (size_t k = 0; k < pools[q]->width; ++k)
        met[pair >> 32].push_back(static_cast<uint32_t>(first + k));
    }
  }
  return met;
}

// Levels of one colour meet no place in common. Empty if there would be too many colours.
std::vector<uint32_t> colour_levels(const Lists& met, size_t places) {
  Lists taken(places);
  std::vector<uint32_t> colours;
  std::vector<size_t> barred_for(kMaxColours + 1, met.size());
  for (size_t level = 0; level < met.size(); ++level) {
    for (const uint32_t place : met[level]) {
      for (const uint32_t colour : taken[place]) barred_for[colour] = level;
    }
    uint32_t colour = 0;
    while (barred_for[colour] == level) ++colour;
    if (colour == kMaxColours) return {};
    colours.push_back(colour);
    for (const uint32_t place : met[level]) taken[place].push_back(colour);
  }
  return colours;
}

void add_probes(const Pool& pool, const Lists& met, const std::vector<uint32_t>& colours,
                std::vector<Probe>& probes) {
  const size_t earlier = probes.size();
  probes.resize(earlier + (*std::max_element(colours.begin(), colours.end()) + 1) * pool.width);
  for (size_t level = 0; level < pool.levels; ++level) {
    const size_t first = pool.first + level * pool.width;
    for (size_t k = 0; k < pool.width; ++k) {
      Probe& probe = probes[earlier + colours[level] * pool.width + k];
      probe.moved.push_back(first + k);
      for (size_t i = k; i < pool.width; ++i) probe.entries.emplace_back(first + i, first + k);
      for (const uint32_t place : met[level]) probe.entries.emplace_back(place, first + k);
    }
  }
}

}  // namespace

std::optional<Probes> plan_probes(const Model& model, const Data& data) {
  const size_t size = model.shape.size();
  Probes probes{!data.sparse, {}, {}};
  std::vector<const Pool*> pools;
  std::vector<bool> is_level(size);
  for (const Pool& pool : model.hierarchy.pools) {
    if (probes.dense_rows || !pool.is_factor()) continue;
    pools.push_back(&pool);
    for (size_t e = 0; e < pool.size(); ++e) is_level[pool.first + e] = true;
  }
  for (size_t j = 0; j < size; ++j) {
    if (!is_level[j]) probes.alone.push_back(j);
  }
  if (probes.alone.size() > kMaxAlone || probes.alone.size() * size > kMaxAloneEntries)
    return std::nullopt;

  // The levels of a factor that another is nested in then need just one colour.
  std::stable_sort(pools.begin(), pools.end(),
                   [](const Pool* a, const Pool* b) { return a->levels < b->levels; });
  Lists levels;
  for (const Pool* pool : pools) levels.push_back(row_levels(*pool, model, data));
  for (size_t p = 0; p < pools.size(); ++p) {
    const Lists met = met_places(p, pools, levels);
    const std::vector<uint32_t> colours = colour_levels(met, size);
    if (colours.empty()) return std::nullopt;
    add_probes(*pools[p], met, colours, probes.together);
  }
  return probes;
}

}  // namespace bayesgpu
