#include "run/recorder.h"

#include <algorithm>

namespace bayesgpu {

void Recorder::add(size_t id, size_t iteration, const Chain& chain) {
  const TransitionStatistics& statistics = chain.statistics();
  if (statistics.divergent) ++divergences_;
  if (statistics.tree_depth == settings_.max_depth) ++saturated_trees_;
  if (iteration % settings_.thin != 0) return;

  const Sample& sample = chain.sample();
  Matrix point(sample.position);
  whitened_.unwhiten(point);
  Vector values = posterior_.parameters().to_user(point.column(0));
  values.push_back(sample.log_density - whitened_.log_jacobian(sample.position.data()));
  const std::array<double, kSamplerVariables.size()> diagnostics = {
      statistics.accept_stat,
      statistics.step_size,
      static_cast<double>(statistics.tree_depth),
      static_cast<double>(statistics.leapfrogs),
      statistics.divergent ? 1.0 : 0.0,
      sample.energy};

  const size_t draw = id * settings_.kept_draws() + iteration / settings_.thin;
  for (size_t v = 0; v < values.size(); ++v) store_.draws[v * draw_count() + draw] = values[v];
  for (size_t v = 0; v < diagnostics.size(); ++v) {
    store_.sampler[v * draw_count() + draw] = diagnostics[v];
  }
}

Matrix Recorder::spaced_draws(size_t count) const {
  Matrix points(posterior_.dimension(), std::min(count, draw_count()));
  Vector parameters(points.rows());
  for (size_t p = 0; p < points.columns(); ++p) {
    const size_t draw = p * draw_count() / points.columns();
    for (size_t v = 0; v < points.rows(); ++v)
      parameters[v] = store_.draws[v * draw_count() + draw];
    const Vector point = posterior_.parameters().from_user(parameters);
    std::copy(point.begin(), point.end(), points.column(p));
  }
  return points;
}

}  // namespace bayesgpu
