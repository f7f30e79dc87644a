// Chains that share each evaluation of the density, whatever their own trees are doing.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "model/density.h"
#include "sampler/nuts/chain.h"
#include "support/workers.h"

namespace bayesgpu {

class Ensemble {
 public:
  Ensemble(std::vector<Chain> chains, Workers& workers)
      : chains_(std::move(chains)), workers_(workers) {}

  const std::vector<Chain>& chains() const { return chains_; }

  // No chain goes past this many iterations, until release().
  void hold_at(uint32_t iterations) { limit_ = iterations; }

  void release(uint32_t trajectories_per_draw) {
    limit_ = std::numeric_limits<uint32_t>::max();
    for (Chain& chain : chains_) chain.set_trajectories_per_draw(trajectories_per_draw);
  }

  // One evaluation for every unfinished chain, then `on_iteration(id, chain)` for each that has
  // completed an iteration, on any thread. An interrupt never comes between a chain's step and
  // that call. Returns false, having done nothing, once all are finished.
  template <class OnIteration>
  bool advance(Density& density, OnIteration on_iteration) {
    active_.clear();
    for (size_t id = 0; id < chains_.size(); ++id) {
      if (!chains_[id].finished() && chains_[id].iterations() < limit_) active_.push_back(id);
    }
    if (active_.empty()) return false;

    if (evaluation_.count() != active_.size()) {
      evaluation_.points.reset(density.dimension(), active_.size());
    }
    for (size_t p = 0; p < active_.size(); ++p) {
      const Vector& point = chains_[active_[p]].next_point();
      std::copy(point.begin(), point.end(), evaluation_.points.column(p));
    }
    density.evaluate(evaluation_);
    const auto tell = [&](size_t p, size_t /*worker*/) {
      Chain& chain = chains_[active_[p]];
      if (chain.tell(evaluation_.values[p], evaluation_.gradients.column(p))) {
        on_iteration(active_[p], std::as_const(chain));
      }
    };
    if (density.dimension() >= kWorthThreads) {
      workers_.for_each(active_.size(), tell);
    } else {
      for (size_t p = 0; p < active_.size(); ++p) tell(p, 0);
    }
    return true;
  }

 private:
  static constexpr size_t kWorthThreads = 1000;

  std::vector<Chain> chains_;
  Workers& workers_;
  std::vector<size_t> active_;
  Evaluation evaluation_;
  uint32_t limit_ = std::numeric_limits<uint32_t>::max();
};

}  // namespace bayesgpu
