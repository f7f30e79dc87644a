#include "sampler/starts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "init/feasible.h"
#include "support/random.h"

namespace bayesgpu {
namespace {

constexpr double kLeastShare = 1e-3;

// As Stan does it: uniform around zero, or the exponential of that for what must be positive. Group
// effects and hyperparameters are left as they are.
void draw_within(double radius, Random random, const Posterior& posterior, Vector& user) {
  const Model& model = posterior.model();
  const std::vector<size_t>& places = posterior.parameters().own_places();
  for (size_t j = 0; j < places.size(); ++j) {
    user[j] = radius * (2 * random.uniform(Purpose::kStart, j) - 1);
  }
  for (const size_t place : posterior.parameters().logarithms()) {
    const bool is_auxiliary = place >= model.shape.coefficients();
    const auto j =
        static_cast<size_t>(std::lower_bound(places.begin(), places.end(), place) - places.begin());
    user[j] = std::exp(user[j]) + (model.ordinal && is_auxiliary ? user[j - 1] : 0);
    if (model.priors[place].of_odds) user[j] /= 1 + user[j];
  }
}

Vector with_init(Vector start, uint32_t chain, const FitSettings& settings,
                 const Posterior& posterior, const Whitened& whitened) {
  Matrix point(std::move(start));
  whitened.restore(point);
  Vector user = posterior.parameters().to_user(point.column(0));
  if (settings.init_radius)
    draw_within(*settings.init_radius, {settings.seed, chain, 1}, posterior, user);
  for (size_t j = 0; j < settings.init.rows(); ++j) {
    if (!std::isnan(settings.init(j, chain))) user[j] = settings.init(j, chain);
  }
  return whitened.whiten(posterior.parameters().from_user(std::move(user)));
}

}  // namespace

Vector dispersed_start(size_t dimension, uint32_t seed, uint32_t id) {
  Vector start = Random{seed, id, 0}.normals(Purpose::kStart, dimension);
  for (double& z : start) z *= 2;
  return start;
}

Matrix chain_starts(const FitSettings& settings, const Posterior& posterior, Whitened& whitened,
                    const std::vector<WeightedMode>& modes) {
  const size_t dimension = posterior.dimension();
  size_t usable = 1;
  while (usable < modes.size() && modes[usable].share >= kLeastShare) ++usable;
  Matrix anchors(dimension, settings.chains);
  Matrix offsets(dimension, settings.chains);
  for (uint32_t chain = 0; chain < settings.chains; ++chain) {
    const Vector anchor = whitened.whiten(modes[chain % usable].point);
    const Vector offset = dispersed_start(dimension, settings.seed, chain);
    std::copy(anchor.begin(), anchor.end(), anchors.column(chain));
    std::copy(offset.begin(), offset.end(), offsets.column(chain));
  }
  Matrix starts = feasible_sums(whitened, anchors, std::move(offsets));
  for (uint32_t chain = 0; settings.has_init() && chain < settings.chains; ++chain) {
    const Vector start =
        with_init(starts.copy_of_column(chain), chain, settings, posterior, whitened);
    std::copy(start.begin(), start.end(), starts.column(chain));
  }
  return starts;
}

std::vector<Vector> dispersed_points(const Sampling& sampling) {
  Matrix starts = chain_starts(sampling.settings, sampling.posterior, sampling.whitened,
                               sampling.initial.modes);
  sampling.whitened.restore(starts);
  std::vector<Vector> points;
  for (size_t id = 0; id < starts.columns(); ++id) points.push_back(starts.copy_of_column(id));
  return points;
}

}  // namespace bayesgpu
