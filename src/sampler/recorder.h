// Puts the chains' draws, on the user's scale, into the caller's arrays.
#pragma once

#include "model/posterior.h"
#include "model/whitened.h"
#include "sampler/settings.h"

namespace bayesgpu {

using SamplerValues = std::array<double, kSamplerVariables.size()>;

class Recorder {
 public:
  Recorder(const FitSettings& settings, DrawStore store, const Posterior& posterior,
           const Whitened& whitened)
      : settings_(settings), store_(store), posterior_(posterior), whitened_(whitened) {}

  // `iteration` counts from 0 at the end of warm-up. Chains may call this at the same time.
  void add(size_t id, size_t iteration, const Vector& position, double log_density,
           const SamplerValues& diagnostics) const;

  // The same for one of the model's own points.
  void add_point(size_t id, size_t iteration, const double* point, double log_density,
                 const SamplerValues& diagnostics) const;

 private:
  size_t draw_count() const { return settings_.kept_draws() * settings_.chains; }

  const FitSettings& settings_;
  DrawStore store_;
  const Posterior& posterior_;
  const Whitened& whitened_;
};

struct StoredDraws {
  Matrix points;  // of the posterior
  Vector log_densities;
};

// Up to `count`, from the first `kept` of every chain.
StoredDraws spaced_draws(DrawStore store, const FitSettings& settings, const Posterior& posterior,
                         size_t kept, size_t count);

}  // namespace bayesgpu
