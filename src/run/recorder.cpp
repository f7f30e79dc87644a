#include "run/recorder.h"

#include <algorithm>

namespace bayesgpu {

void Recorder::add(size_t id, size_t iteration, const Vector& position, double log_density,
                   const SamplerValues& diagnostics) const {
  if (iteration % settings_.thin != 0) return;
  Matrix point(position);
  whitened_.unwhiten(point);
  Vector values = posterior_.parameters().to_user(point.column(0));
  values.push_back(log_density - whitened_.log_jacobian(position.data()));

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
