// Each level's effects as a function of standard normals, whatever its prior's scale.
//
// Near some reference, let a level's rows have the log likelihood rho (b' (h - C a) - b' I b / 2),
// where a is the effects of the levels that it is nested in, and rho follows the dispersion. With
// the prior's precision P, let R R' = rho I + P. Then b = R'^-1 (R^-1 rho (h - C a) + w), and w is
// standard normal whatever P is. A level with few rows is thus not centred, and one with many is.
#pragma once

#include "model/hierarchy.h"

namespace bayesgpu {

// Where one level's I, h and C lie among its numbers. Both matrices are stored row by row.
struct LevelLayout {
  size_t width;
  size_t above = 0;  // effects of the levels that it is nested in, the nearest first

  LevelLayout(const Hierarchy& hierarchy, const Pool& pool);

  size_t information(size_t i, size_t j) const { return i * width + j; }
  size_t pull(size_t i) const { return width * width + i; }
  size_t coupling(size_t i, size_t k) const { return width * (width + 1) + i * above + k; }
  size_t size() const { return width * (width + 1 + above); }
};

// Calls `visit(pool, level, offset)` for each level that this one is nested in. `offset` counts the
// effects of the nearer ones.
template <class Visit>
void for_each_enclosing(const Hierarchy& hierarchy, const Pool& pool, size_t level, Visit visit) {
  size_t offset = 0;
  for (const Pool* inner = &pool; inner->parent;) {
    const size_t outer = *inner->parent;
    level = inner->parent_levels[level];
    visit(outer, level, offset);
    inner = &hierarchy.pools[outer];
    offset += inner->width;
  }
}

// One pool's levels at one point, whose hyperparameters and enclosing pools are set.
struct Levels {
  const Hierarchy& hierarchy;
  const Pool& pool;
  const Vector& numbers;
  const Precisions& precisions;
  double rho;

  // These two work in place. The first returns the log Jacobian.
  double to_effects(double* point) const;
  void to_normals(double* point) const;

  // The log of the integral over the effects, up to a constant, for a pool that is nested in none.
  double log_marginal() const;

  // Turns slopes in the effects into slopes in `normals`, and adds to those in the enclosing pools
  // and the hyperparameters, the log Jacobian's included. Returns the slope in log rho.
  double pull_back(const double* point, const double* normals, double* gradient) const;

  // Takes the levels out of the enclosing pools' I, h and C, which then hold whatever these do.
  void eliminate(std::vector<Vector>& all_numbers) const;
};

}  // namespace bayesgpu
