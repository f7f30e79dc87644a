// Puts the chains' draws, on the user's scale, into the caller's arrays.
#pragma once

#include "model/whitened.h"
#include "run/fit.h"
#include "sampler/chain.h"

namespace bayesgpu {

class Recorder {
 public:
  Recorder(const FitSettings& settings, DrawStore store, const Posterior& posterior,
           const Whitened& whitened)
      : settings_(settings), store_(store), posterior_(posterior), whitened_(whitened) {}

  // `iteration` counts from 0 at the end of warm-up.
  void add(size_t id, size_t iteration, const Chain& chain);

  size_t divergences() const { return divergences_; }
  size_t saturated_trees() const { return saturated_trees_; }

  // Up to `count` of the recorded draws, from all chains, as points of the posterior.
  Matrix spaced_draws(size_t count) const;

 private:
  size_t draw_count() const { return settings_.kept_draws() * settings_.chains; }

  const FitSettings& settings_;
  DrawStore store_;
  const Posterior& posterior_;
  const Whitened& whitened_;
  size_t divergences_ = 0;
  size_t saturated_trees_ = 0;
};

}  // namespace bayesgpu
