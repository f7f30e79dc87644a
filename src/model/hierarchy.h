// Priors whose scales are parameters too: those of group effects, smooths, areas and the horseshoe.
//
// Such hyperparameters follow the likelihood's parameters in a point. A scale is its logarithm
// there, and a correlation the inverse tanh of a partial one.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "model/prior.h"
#include "model/structure.h"
#include "support/matrix.h"

namespace bayesgpu {

// The most effects of one level. As `max_group_width` in R/utils-limits.R.
constexpr size_t kMaxWidth = 20;

// Some correlated effects. Its hyperparameters are their sds, then their correlations row by row.
struct GroupTerm {
  size_t width = 1;
  std::vector<Prior> priors;  // one for each sd

  // If set, the first prior is on the sds' root mean square, over sigma if there is one, and the
  // variances' shares are uniform.
  bool joint = false;

  // Empty, or for each effect what was taken from its column. The first is then the intercept, and
  // a point has its value, sd and correlations at these centres. The user's are at zero.
  Vector centres = {};

  size_t hypers() const { return width * (width + 1) / 2; }
};

// Consecutive coefficients that are normal with a mean of zero. Each level has `width` of them, and
// levels are independent unless they have a `structure`.
struct Pool {
  size_t first = 0;  // this and `first_hyper` are places in a point
  size_t levels = 0;
  size_t width = 1;
  size_t first_hyper = 0;
  std::vector<GroupTerm> terms;  // none for the horseshoe, whose levels each have a local scale
  Vector scales;                 // natural over user's: for each effect of a level, or each level

  // An earlier pool in whose levels these are nested. No two pools have the same one.
  std::optional<size_t> parent;
  std::vector<uint32_t> parent_levels;

  // For each of the parent's effects, the one here that has its column. Empty if one has none.
  std::vector<size_t> parent_effects = {};

  bool basis = false;  // its levels are a smooth's columns
  std::shared_ptr<const Structure> structure = nullptr;

  bool is_horseshoe() const { return terms.empty(); }
  bool is_factor() const { return !is_horseshoe() && !basis; }  // a row is in just one level
  size_t size() const { return levels * width; }
};

// Piironen and Vehtari (2017). Its hyperparameters are the global scale, then the slab's.
struct Horseshoe {
  size_t first_hyper = 0;
  double global_scale = 1;  // over sigma, if there is one
  double local_df = 1;
  double slab_scale = 1;
  double slab_df = 1;
};

// Riebler et al. (2016): an area's effect is the sum of one in each of two pools. The user has the
// sum in place of the first, and for their two sds, the sum's sd and the second's share of its
// variance.
struct Bym2 {
  size_t independent;
  size_t spatial;
  Prior sd;
  Prior share;
};

// One matrix for all of a pool's levels, or a number for each.
struct Precisions {
  Vector values;
  size_t step = 0;      // from one level's to the next's
  double log_root = 0;  // of their determinants, over all levels
};

struct Hierarchy {
  std::vector<Pool> pools;
  std::optional<Horseshoe> horseshoe;
  std::vector<Bym2> bym2 = {};
  size_t effects = 0;  // in all pools but the horseshoe's. Each linear predictor ends with a share
  size_t hypers = 0;

  // A row's information goes as the first auxiliary parameter to this power, which is -2 for sigma.
  size_t dispersion = 0;
  double power = 0;

  bool empty() const { return pools.empty(); }

  // Whether the rows or the prior tie the levels of some pool together.
  bool has_tied_levels() const;

  Precisions precisions(const Pool& pool, const double* point) const;

  // Takes slopes in the precisions' values, and the slope in their log_root. Adds to `gradient`.
  void pull_back(const Pool& pool, const double* point, const Precisions& at, const Vector& slopes,
                 double root_slope, double* gradient) const;

  // Of one group's hyperparameters alone, with the Jacobian.
  double hyper_log_prior(const Pool& pool, const double* point) const;

  // Of the horseshoe's coefficients and scales, with the Jacobian; and the part that one local
  // scale enters.
  double horseshoe_log_density(const double* point) const;
  double local_log_density(const Pool& pool, size_t level, const double* point) const;

  // Of the pools and the hyperparameters, with the Jacobian. Adds to `gradient`.
  double log_prior(const double* point, double* gradient) const;

  // These change a point's hyperparameters in place, and its effects if they are centred. The
  // effects must be in the user's units.
  void to_user(double* point) const;
  void from_user(double* point) const;
};

// The logarithm of a product, with few calls to log().
class LogProduct {
 public:
  void times(double factor) {
    product_ *= factor;
    if (product_ > 1e-100 && product_ < 1e100) return;
    logs_ += std::log(product_);
    product_ = 1;
  }
  double value() const { return logs_ + std::log(product_); }

 private:
  double product_ = 1;
  double logs_ = 0;
};

}  // namespace bayesgpu
