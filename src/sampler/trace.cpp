#include "sampler/trace.h"

#include <algorithm>
#include <cmath>

#include "diagnostics/convergence.h"

namespace bayesgpu {

void add_to_trace(const Posterior& posterior, const double* point, Vector& trace) {
  constexpr size_t kMostCoefficients = 100;
  const Model& model = posterior.model();
  const Vector values = posterior.parameters().to_user(point);
  const auto add = [&](size_t first, size_t end) {
    trace.insert(trace.end(), values.data() + first, values.data() + end);
  };
  // The user's parameters end with the effects, so those after the coefficients come sooner.
  const size_t effects = model.hierarchy.effects;
  const size_t coefficients = model.shape.coefficients() - effects;
  add(0, std::min(coefficients, kMostCoefficients));
  size_t next = coefficients;
  for (const Pool& pool : model.hierarchy.pools) {
    if (!pool.is_horseshoe()) continue;
    add(next, pool.first_hyper - effects);
    next = pool.first_hyper - effects + pool.levels;
  }
  add(next, values.size() - effects);
}

double iterations_per_effective_draw(const std::vector<Vector>& traces, size_t iterations,
                                     Workers& workers) {
  const size_t variables = traces[0].size() / iterations;
  Matrix draws(iterations * traces.size(), variables);
  for (size_t id = 0; id < traces.size(); ++id) {
    for (size_t i = 0; i < iterations * variables; ++i)
      draws(id * iterations + i / variables, i % variables) = traces[id][i];
  }
  auto lowest = static_cast<double>(draws.rows());
  for (const Convergence& one :
       diagnose({draws.column(0), iterations, traces.size(), variables}, workers)) {
    lowest = std::min(lowest, std::isnan(one.ess_bulk) ? 1 : one.ess_bulk);
  }
  return static_cast<double>(draws.rows()) / lowest;
}

double steps_per_draw(double per_effective_draw, double most) {
  return std::clamp(per_effective_draw / 3, 1.0, most);
}

}  // namespace bayesgpu
