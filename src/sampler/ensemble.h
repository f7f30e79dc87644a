// Chains that share each evaluation of the density, whatever their own trees are doing.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "model/density.h"
#include "sampler/chain.h"

namespace bayesgpu {

class Ensemble {
 public:
  explicit Ensemble(std::vector<Chain> chains) : chains_(std::move(chains)) {}

  const std::vector<Chain>& chains() const { return chains_; }

  // One evaluation for every unfinished chain, then `on_iteration(id, chain)` for each that has
  // completed an iteration. Returns false, having done nothing, once all are finished.
  template <class OnIteration>
  bool advance(Density& density, OnIteration on_iteration) {
    active_.clear();
    for (size_t id = 0; id < chains_.size(); ++id) {
      if (!chains_[id].finished()) active_.push_back(id);
    }
    if (active_.empty()) return false;

    evaluation_.points.reset(density.dimension(), active_.size());
    for (size_t p = 0; p < active_.size(); ++p) {
      const Vector& point = chains_[active_[p]].next_point();
      std::copy(point.begin(), point.end(), evaluation_.points.column(p));
    }
    density.evaluate(evaluation_);
    for (size_t p = 0; p < active_.size(); ++p) {
      Chain& chain = chains_[active_[p]];
      if (chain.tell(evaluation_.values[p], evaluation_.gradients.column(p))) {
        on_iteration(active_[p], std::as_const(chain));
      }
    }
    return true;
  }

 private:
  std::vector<Chain> chains_;
  std::vector<size_t> active_;
  Evaluation evaluation_;
};

}  // namespace bayesgpu
