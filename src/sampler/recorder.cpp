#include "sampler/recorder.h"

#include <algorithm>

namespace bayesgpu {

void Recorder::add(size_t id, size_t iteration, const Vector& position, double log_density,
                   const SamplerValues& diagnostics) const {
  if (iteration % settings_.thin != 0) return;
  Matrix point(position);
  const double extra = whitened_.restore(point)[0];
  add_point(id, iteration, point.column(0), log_density - extra, diagnostics);
}

void Recorder::add_point(size_t id, size_t iteration, const double* point, double log_density,
                         const SamplerValues& diagnostics) const {
  if (iteration % settings_.thin != 0) return;
  Vector values = posterior_.parameters().to_user(point);
  values.push_back(log_density);

  const size_t kept = iteration / settings_.thin;
  if (store_.left_out > 0) {
    const size_t place = settings_.level_draws(kept);
    const size_t rows = settings_.level_draws(settings_.kept_draws());
    for (size_t v = 0; settings_.level_draws(kept + 1) > place && v < values.size(); ++v) {
      store_.whole[(v * settings_.chains + id) * rows + place] = values[v];
    }
    values.resize(values.size() - store_.left_out);
    values.back() = log_density;
  }
  const size_t draw = id * settings_.kept_draws() + kept;
  for (size_t v = 0; v < values.size(); ++v) store_.draws[v * draw_count() + draw] = values[v];
  for (size_t v = 0; v < diagnostics.size(); ++v) {
    store_.sampler[v * draw_count() + draw] = diagnostics[v];
  }
}

StoredDraws spaced_draws(DrawStore store, const FitSettings& settings, const Posterior& posterior,
                         size_t kept, size_t count) {
  kept = settings.level_draws(kept);
  const size_t rows = settings.level_draws(settings.kept_draws());
  const double* values = store.left_out > 0 ? store.whole : store.draws;
  const size_t available = kept * settings.chains;
  const size_t stride = rows * settings.chains;
  StoredDraws draws{Matrix(posterior.dimension(), std::min(count, available)), {}};
  Vector parameters(posterior.dimension());
  for (size_t p = 0; p < draws.points.columns(); ++p) {
    const size_t draw = p * available / draws.points.columns();
    const double* first = values + draw / kept * rows + draw % kept;
    for (size_t v = 0; v < parameters.size(); ++v) parameters[v] = first[v * stride];
    const Vector point = posterior.parameters().from_user(parameters);
    std::copy(point.begin(), point.end(), draws.points.column(p));
    draws.log_densities.push_back(first[parameters.size() * stride]);
  }
  return draws;
}

}  // namespace bayesgpu
