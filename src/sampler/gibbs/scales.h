// The moves of sds, correlations and the horseshoe's scales, which read no rows.
#pragma once

#include <functional>
#include <optional>

#include "multilevel/levels.h"
#include "support/random_stream.h"

namespace bayesgpu {

// Of one pool's hyperparameters in a point.
using HyperDensity = std::function<double(const double* point)>;

size_t hyper_count(const Pool& pool);

// Sets each level's h in `numbers`, so that its quadratic has this gradient at this point.
void set_pulls(const Pool& pool, const double* point, const double* gradient, double rho,
               Vector& numbers);

// The quadratics' sum at a point.
double quadratic_value(const Pool& pool, const Vector& numbers, double rho, const double* point);

// With the effects integrated out of those quadratics. It refers to its arguments.
HyperDensity collapsed_density(const Hierarchy& hierarchy, const Pool& pool, const Vector& numbers,
                               double rho);

// With the effects held where they are in `point`.
HyperDensity centred_density(const Hierarchy& hierarchy, const Pool& pool, const double* point);

// For walk(), from the density's curvature at a point.
Vector step_sizes(const Pool& pool, const HyperDensity& density, Vector point);

// Metropolis steps in one hyperparameter at a time, taken at random, so the whole is reversible.
void walk(const Pool& pool, const HyperDensity& density, const Vector& steps, RandomStream& stream,
          double* point);

// With the coefficients held. The global scale also moves with the local ones making up for it.
void walk_horseshoe(const Hierarchy& hierarchy, RandomStream& stream, double* point);

// An outer level's effects can gain what those of the levels within it lose, and no row changes.
// This is the pool with which pool `inner` does so, if it has one.
std::optional<size_t> exchange_partner(const Hierarchy& hierarchy, size_t inner);

// The inner pool's prior, as a quadratic in each outer level's effects, with the sums held.
Vector exchange_numbers(const Hierarchy& hierarchy, size_t inner, const double* point);

// Draws the outer hyperparameters and effects anew, with the sums held. `outer` is nested in none.
void exchange(const Hierarchy& hierarchy, size_t inner, const Pool& outer, const Vector& steps,
              RandomStream& stream, double* point);

}  // namespace bayesgpu
