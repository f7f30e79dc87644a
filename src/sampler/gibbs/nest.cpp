#include "sampler/gibbs/nest.h"

#include <algorithm>

#include "sampler/gibbs/scales.h"

namespace bayesgpu {

const Hierarchy& nesting_of(const Blocks& blocks, const BlockPlan& plan) {
  const auto is_coupled = [](const PoolPlan& pool) { return !pool.couplings.empty(); };
  return std::any_of(plan.pools.begin(), plan.pools.end(), is_coupled) ? blocks.model.hierarchy
                                                                       : blocks.apart;
}

std::vector<std::vector<size_t>> nests_of(const Blocks& blocks, const BlockPlan& plan) {
  const Hierarchy& hierarchy = nesting_of(blocks, plan);
  std::vector<std::vector<size_t>> nests;
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const auto is_child = [&](const Pool& pool) { return pool.parent == k; };
    if (std::any_of(hierarchy.pools.begin(), hierarchy.pools.end(), is_child)) continue;
    std::vector<size_t>& nest = nests.emplace_back(1, k);
    for_each_enclosing(hierarchy, hierarchy.pools[k], 0,
                       [&](size_t outer, size_t, size_t) { nest.push_back(outer); });
  }
  return nests;
}

template <class Visit>
void Nest::for_each_coupling(size_t k, Visit visit) const {
  const Pool& pool = hierarchy_.pools[k];
  const LevelLayout layout(hierarchy_, pool);
  for (size_t j = 0; pool.parent && j < pool.levels; ++j) {
    const double* own = &numbers_[k][j * layout.size()];
    for_each_enclosing(hierarchy_, pool, j, [&](size_t outer, size_t level, size_t offset) {
      const size_t width = hierarchy_.pools[outer].width;
      for (size_t a = 0; a < pool.width; ++a) {
        for (size_t b = 0; b < width; ++b)
          visit(j, a, outer, level, b, own[layout.coupling(a, offset + b)]);
      }
    });
  }
}

// A level's slope is rho (h - I b - C a), less C' times the effects of each level within it.
Nest::Nest(const Blocks& blocks, const BlockPlan& plan, const std::vector<size_t>& pools,
           double rho, const double* point, const double* gradient)
    : hierarchy_(nesting_of(blocks, plan)),
      pools_(pools),
      rho_(rho),
      numbers_(hierarchy_.pools.size()) {
  std::vector<LevelLayout> layouts;
  for (const Pool& pool : hierarchy_.pools) layouts.emplace_back(hierarchy_, pool);
  for (const size_t k : pools) {
    const Pool& pool = hierarchy_.pools[k];
    Vector held = plan.pools[k].numbers;
    set_pulls(pool, point, gradient, rho, held);
    if (!pool.parent) {
      numbers_[k] = std::move(held);
      continue;
    }
    const size_t own = pool.width * (pool.width + 1);
    const size_t coupled = layouts[k].size() - own;
    numbers_[k].resize(pool.levels * layouts[k].size());
    for (size_t j = 0; j < pool.levels; ++j) {
      double* out = std::copy_n(&held[j * own], own, &numbers_[k][j * layouts[k].size()]);
      std::copy_n(&plan.pools[k].couplings[j * coupled], coupled, out);
    }
  }
  for (const size_t k : pools) {
    const Pool& pool = hierarchy_.pools[k];
    for_each_coupling(k, [&](size_t j, size_t a, size_t outer, size_t level, size_t b, double c) {
      const Pool& its = hierarchy_.pools[outer];
      numbers_[k][j * layouts[k].size() + layouts[k].pull(a)] +=
          c * point[its.first + level * its.width + b];
      numbers_[outer][level * layouts[outer].size() + layouts[outer].pull(b)] +=
          c * point[pool.first + j * pool.width + a];
    });
  }
}

void Nest::integrate(const double* point, const std::function<void(size_t, const Vector&)>& visit) {
  for (const size_t k : pools_) {
    const Pool& pool = hierarchy_.pools[k];
    if (!pool.parent) {
      visit(k, numbers_[k]);
      continue;
    }
    const LevelLayout layout(hierarchy_, pool);
    const size_t own = pool.width * (pool.width + 1);
    Vector held(pool.levels * own);
    for (size_t j = 0; j < pool.levels; ++j)
      std::copy_n(&numbers_[k][j * layout.size()], own, &held[j * own]);
    for_each_coupling(k, [&](size_t j, size_t a, size_t outer, size_t level, size_t b, double c) {
      const Pool& its = hierarchy_.pools[outer];
      held[j * own + layout.pull(a)] -= c * point[its.first + level * its.width + b];
    });
    visit(k, held);
    Levels{hierarchy_, pool, numbers_[k], hierarchy_.precisions(pool, point), rho_}.eliminate(
        numbers_);
  }
}

void Nest::draw_effects(RandomStream& stream, double* point) const {
  for (auto k = pools_.rbegin(); k != pools_.rend(); ++k) {
    const Pool& pool = hierarchy_.pools[*k];
    stream.fill_normals(point + pool.first, pool.size());
    Levels{hierarchy_, pool, numbers_[*k], hierarchy_.precisions(pool, point), rho_}.to_effects(
        point);
  }
}

}  // namespace bayesgpu
