#include "sampler/nuts/mode_coordinates.h"

#include <cmath>
#include <memory>
#include <utility>

namespace bayesgpu {
namespace {

// From the coordinates that one factor whitens to those that another does.
Matrix change_of_factor(const Factor& from, const Factor& to, size_t size, const Workers& workers) {
  Matrix change(size, size);
  for (size_t j = 0; j < size; ++j) {
    Matrix unit(size, 1);
    unit(j, 0) = 1;
    from.solve_transposed(unit);
    const Vector column = to.multiply_transposed(unit.values());
    std::copy(column.begin(), column.end(), change.column(j));
    workers.check_interrupt();
  }
  return change;
}

std::vector<Constraint> local_constraints(std::vector<Constraint> constraints,
                                          const ModeCoordinates& mode) {
  for (Constraint& constraint : constraints) {
    constraint.offset = constraint.slack(mode.centre.data());
    const Vector normal = constraint.normal;
    for (size_t j = 0; j < mode.to_point.columns(); ++j) {
      constraint.normal[j] = dot(normal, mode.to_point.copy_of_column(j));
    }
  }
  return constraints;
}

}  // namespace

// A mode without a dense factor of its own takes the shape of the first.
ModeList mode_coordinates(const Sampling& sampling) {
  const Initialisation& initial = sampling.initial;
  const Factor& first = *initial.mode.factor;
  const size_t size = sampling.posterior.dimension();
  ModeList modes;
  for (const WeightedMode& weighted : initial.modes) {
    ModeCoordinates& mode = modes.emplace_back();
    mode.centre = sampling.whitened.whiten(weighted.point);
    mode.share = weighted.share;
    const SharedFactor own = first.is_dense() ? sampling.posterior.factor(
                                                    weighted.point, initial.mode.scaling != nullptr)
                                              : nullptr;
    if (own && std::isfinite(own->log_determinant())) {
      mode.to_point = change_of_factor(*own, first, size, sampling.context.workers);
      mode.to_local = change_of_factor(first, *own, size, sampling.context.workers);
      mode.log_volume = first.log_determinant() - own->log_determinant();
    }
    if (initial.constraints.empty()) continue;
    mode.constraints =
        std::make_shared<std::vector<Constraint>>(local_constraints(initial.constraints, mode));
  }
  return modes;
}

}  // namespace bayesgpu
