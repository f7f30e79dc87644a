#include "sampler/gibbs/plan.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "sampler/gibbs/nest.h"
#include "sampler/gibbs/scales.h"
#include "support/errors.h"

namespace bayesgpu {
namespace {

constexpr double kLogStep = 0.01;
constexpr size_t kDifferencesAtOnce = 8;

// Of a level's information to its prior's precision. Past it, what is left of the enclosing
// level's information would have few digits.
constexpr double kMostNestedInformation = 1e7;

// Minus the Hessian times some directions, from the gradient a step to either side.
class Differences {
 public:
  using Direction = std::function<void(size_t index, double sign, double* point)>;
  using Use = std::function<void(size_t index, const Vector& product)>;

  Differences(Posterior& rows, const Vector& reference) : rows_(rows), reference_(reference) {}

  void operator()(size_t count, const Direction& step, const Use& use) const {
    const size_t size = rows_.dimension();
    for (size_t first = 0; first < count; first += kDifferencesAtOnce) {
      Evaluation sides(Want::kGradient, size, 2 * std::min(kDifferencesAtOnce, count - first));
      for (size_t p = 0; p < sides.count(); ++p) {
        std::copy_n(reference_.data(), size, sides.points.column(p));
        step(first + p / 2, p % 2 == 0 ? -1 : 1, sides.points.column(p));
      }
      rows_.evaluate(sides);
      Vector product(size);
      for (size_t p = 0; p < sides.count(); p += 2) {
        for (size_t j = 0; j < size; ++j)
          product[j] = (sides.gradients(j, p) - sides.gradients(j, p + 1)) / 2;
        use(first + p / 2, product);
      }
    }
  }

 private:
  Posterior& rows_;
  const Vector& reference_;
};

// A likelihood that is not concave may leave a level none, and its prior then sets the steps.
void keep_if_positive(double* information, size_t width, const Workers& workers) {
  Matrix block(width, width);
  for (size_t a = 0; a < width; ++a) {
    for (size_t b = 0; b <= a; ++b) {
      block(a, b) = (information[a * width + b] + information[b * width + a]) / 2;
      information[a * width + b] = information[b * width + a] = block(a, b);
    }
  }
  const bool positive =
      width == 1 ? block(0, 0) >= 0 : !Cholesky(block, 1e-8, workers).was_indefinite();
  if (!positive) std::fill_n(information, width * width, 0.0);
}

// No row is in two levels of a factor, so one difference serves them all: for their own I, and for
// the C of the levels within them.
void measure_levels(const Blocks& blocks, size_t k, const std::vector<Vector>& points,
                    Posterior& rows, BlockPlan& plan) {
  const Vector& reference = points.front();
  const double share = 1 / static_cast<double>(points.size());
  const Hierarchy& hierarchy = blocks.model.hierarchy;
  const Pool& pool = blocks.pools[k];
  const LevelLayout layout(hierarchy, pool);
  const Precisions prior = hierarchy.precisions(pool, reference.data());
  const auto step_of = [&](size_t a) {
    return (blocks.model.linear ? 1 : kLogStep) / std::sqrt(prior.values[a * (pool.width + 1)]);
  };
  Vector& numbers = plan.pools[k].numbers;
  numbers.resize(pool.levels * layout.size());
  const auto use = [&](size_t a, const Vector& product) {
    for (size_t e = 0; e < pool.size(); ++e) {
      numbers[e / pool.width * layout.size() + layout.information(a, e % pool.width)] +=
          share * product[pool.first + e] / step_of(a);
    }
    for (size_t inner = k; blocks.model.linear && inner < blocks.pools.size(); ++inner) {
      const Pool& its = hierarchy.pools[inner];
      const size_t above = LevelLayout(hierarchy, its).above;
      Vector& couplings = plan.pools[inner].couplings;
      couplings.resize(its.size() * above);
      for_each_enclosing(hierarchy, its, 0, [&](size_t outer, size_t /*level*/, size_t offset) {
        for (size_t e = 0; outer == k && e < its.size(); ++e)
          couplings[e * above + offset + a] += share * product[its.first + e] / step_of(a);
      });
    }
  };
  const auto step = [&](size_t a, double sign, double* point) {
    for (size_t j = 0; j < pool.levels; ++j)
      point[pool.first + j * pool.width + a] += sign * step_of(a);
  };
  for (const Vector& point : points) Differences(rows, point)(pool.width, step, use);
  for (size_t j = 0; !blocks.model.linear && j < pool.levels; ++j) {
    keep_if_positive(&numbers[j * layout.size()], pool.width, rows.workers());
  }
}

// The quadratics' slopes are then right on average.
void set_mean_pulls(const Pool& pool, const Evaluation& there, Vector& numbers) {
  const auto mean = [&](const Matrix& columns) {
    Vector sum(columns.rows());
    for (size_t p = 0; p < there.count(); ++p) {
      for (size_t j = pool.first; j < pool.first + pool.size(); ++j)
        sum[j] += columns(j, p) / static_cast<double>(there.count());
    }
    return sum;
  };
  set_pulls(pool, mean(there.points).data(), mean(there.gradients).data(), 1, numbers);
}

bool nests_keep_digits(const Blocks& blocks, const BlockPlan& plan, const Vector& reference) {
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    const Vector prior = blocks.apart.precisions(pool, reference.data()).values;
    for (size_t e = 0; !plan.pools[k].couplings.empty() && e < pool.size(); ++e) {
      const size_t diagonal = e % pool.width * (pool.width + 1);
      const double own = plan.pools[k].numbers[(e - e % pool.width) * (pool.width + 1) + diagonal];
      if (own > kMostNestedInformation * prior[diagonal]) return false;
    }
  }
  return true;
}

void plan_walks(const Blocks& blocks, const Vector& reference, const double* gradient,
                BlockPlan& plan) {
  const Hierarchy& hierarchy = blocks.model.hierarchy;
  const auto steps_of = [&](size_t k, const Vector& numbers) {
    const Pool& pool = blocks.pools[k];
    return step_sizes(pool, collapsed_density(hierarchy, pool, numbers, 1), reference);
  };
  for (const std::vector<size_t>& pools : nests_of(blocks, plan)) {
    if (!blocks.model.linear) {
      plan.pools[pools[0]].collapsed_steps = steps_of(pools[0], plan.pools[pools[0]].numbers);
      continue;
    }
    Nest(blocks, plan, pools, 1, reference.data(), gradient)
        .integrate(reference.data(), [&](size_t k, const Vector& numbers) {
          plan.pools[k].collapsed_steps = steps_of(k, numbers);
        });
  }
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    PoolPlan& own = plan.pools[k];
    // With the effects held, each level adds 2 to a log sd's curvature, and 1 to a correlation's.
    own.centred_steps.assign(own.collapsed_steps.size(),
                             2 / std::sqrt(static_cast<double>(blocks.pools[k].levels)));
    if (const auto parent = exchange_partner(hierarchy, k)) {
      own.parent_steps = steps_of(*parent, exchange_numbers(hierarchy, k, reference.data()));
    }
  }
}

// A step in each of the head's coordinates, of about its posterior sd with the rest held.
Vector head_steps(const Blocks& blocks, const Pooling& pooling) {
  Vector steps(blocks.head.size(), kLogStep);
  for (size_t k = 0; k < pooling.head.size(); ++k) {
    const auto found = std::lower_bound(blocks.head.begin(), blocks.head.end(), pooling.head[k]);
    double squares = 0;
    for (size_t c = 0; c <= k; ++c) squares += std::pow(pooling.head_factor->lower()(k, c), 2);
    if (found != blocks.head.end() && *found == pooling.head[k] && std::isnormal(squares)) {
      steps[static_cast<size_t>(found - blocks.head.begin())] = 0.3 / std::sqrt(squares);
    }
  }
  return steps;
}

// Each pool's effects fall by (I + P)^-1 times their coupling with the coordinate.
void add_follow(const Blocks& blocks, const Vector& reference, const Vector& coupling,
                BlockPlan& plan) {
  const Hierarchy& hierarchy = blocks.model.hierarchy;
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    Vector numbers = plan.pools[k].numbers;
    Vector fall(coupling.size());
    set_pulls(pool, fall.data(), coupling.data(), 1, numbers);
    Levels{hierarchy, pool, numbers, hierarchy.precisions(pool, reference.data()), 1}.to_effects(
        fall.data());
    plan.pools[k].follow.insert(plan.pools[k].follow.end(), &fall[pool.first],
                                &fall[pool.first] + pool.size());
  }
}

Vector prior_forms(const Pool& pool, const Vector& follow, size_t count, const Workers& workers) {
  Vector forms;
  for (size_t pair = 0; pair < pool.width * pool.width; ++pair) {
    for (size_t cell = 0; cell < count * count; ++cell) {
      const double* left = &follow[cell % count * pool.size() + pair / pool.width];
      const double* right = &follow[cell / count * pool.size() + pair % pool.width];
      double sum = 0;
      for (size_t e = 0; e < pool.size(); e += pool.width) sum += left[e] * right[e];
      forms.push_back(sum);
      workers.check_interrupt_at(cell);
    }
  }
  return forms;
}

void plan_head(const Blocks& blocks, const Vector& reference, const Vector& steps,
               const Differences& differences, BlockPlan& plan) {
  const size_t count = blocks.head.size();
  differences(
      count,
      [&](size_t h, double sign, double* point) { point[blocks.head[h]] += sign * steps[h]; },
      [&](size_t h, Vector product) {
        for (double& entry : product) entry /= steps[h];
        add_follow(blocks, reference, product, plan);
      });
  differences(
      blocks.directions(),
      [&](size_t d, double sign, double* point) {
        Vector amounts(blocks.directions());
        amounts[d] = sign * steps[d % count];
        move_along(blocks, plan, amounts.data(), point);
      },
      [&](size_t d, const Vector& product) {
        const Matrix column = slopes_along(blocks, plan, product.data());
        for (const double entry : column.values())
          plan.head_curvature.push_back(entry / steps[d % count]);
      });
}

bool has_positive_head(const Blocks& blocks, const BlockPlan& plan, const Vector& reference,
                       const Workers& workers) {
  const Matrix whole = head_curvature(blocks, plan, 1, reference.data());
  const size_t count = blocks.head.size();
  Matrix head(count, count);
  for (size_t j = 0; j < count; ++j) std::copy_n(whole.column(j), count, head.column(j));
  return Cholesky(std::move(head), kHeadTolerance, workers).dependent().empty();
}

}  // namespace

Blocks::Blocks(const Model& whole) : model(whole), rows_model(whole), apart(whole.hierarchy) {
  rows_model.hierarchy = {};
  rows_model.hierarchy.effects = model.hierarchy.effects;
  for (Pool& pool : apart.pools) {
    pool.parent.reset();
    if (!pool.is_horseshoe()) pools.push_back(pool);
  }
  for (const size_t j : model.own_places()) {
    (model.ordinal || j < model.shape.coefficients() ? head : auxiliaries).push_back(j);
  }
}

std::optional<BlockPlan> plan_blocks(const Blocks& blocks, Posterior& posterior, Likelihood& exact,
                                     std::vector<Vector> points, const Pooling& pooling) {
  const Vector& reference = points.front();
  Workers& workers = posterior.workers();
  BlockPlan plan;
  plan.log_dispersion = reference[blocks.apart.dispersion];

  // A linear model's levels are drawn with no accept step, so their information must be exact.
  Posterior exact_rows(exact, blocks.rows_model, workers);
  Evaluation there(Want::kGradient, exact_rows.dimension(), points.size());
  for (size_t p = 0; p < points.size(); ++p) {
    for (const size_t j : blocks.auxiliaries) points[p][j] = reference[j];
    std::copy_n(points[p].data(), exact_rows.dimension(), there.points.column(p));
  }
  exact_rows.evaluate(there);
  plan.pools.resize(blocks.pools.size());
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    measure_levels(blocks, k, points, exact_rows, plan);
    set_mean_pulls(blocks.pools[k], there, plan.pools[k].numbers);
  }
  if (!nests_keep_digits(blocks, plan, reference)) {
    for (PoolPlan& pool : plan.pools) pool.couplings.clear();
  }
  plan_walks(blocks, reference, there.gradients.column(0), plan);

  Posterior rows(posterior.likelihood(), blocks.rows_model, workers);
  const Differences differences(rows, reference);
  plan_head(blocks, reference, head_steps(blocks, pooling), differences, plan);
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    PoolPlan& own = plan.pools[k];
    own.forms = prior_forms(blocks.pools[k], own.follow, blocks.head.size(), workers);
  }
  if (!has_positive_head(blocks, plan, reference, workers)) return std::nullopt;
  differences(
      blocks.auxiliaries.size(),
      [&](size_t c, double sign, double* point) {
        point[blocks.auxiliaries[c]] += sign * kLogStep;
      },
      [&](size_t c, const Vector& product) {
        plan.auxiliary_curvature.push_back(
            std::fmax(product[blocks.auxiliaries[c]] / kLogStep, 1.0));
      });
  return plan;
}

void check_plan(const BlockPlan& plan, const Blocks& blocks) {
  const size_t count = blocks.head.size();
  bool suits = plan.pools.size() == blocks.pools.size() &&
               plan.head_curvature.size() == blocks.directions() * blocks.directions() &&
               plan.auxiliary_curvature.size() == blocks.auxiliaries.size();
  const Hierarchy& nested = nesting_of(blocks, plan);
  for (size_t k = 0; suits && k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    const PoolPlan& own = plan.pools[k];
    const auto parent = exchange_partner(blocks.model.hierarchy, k);
    suits = own.couplings.size() == pool.size() * LevelLayout(nested, nested.pools[k]).above &&
            own.numbers.size() == pool.size() * (pool.width + 1) &&
            own.follow.size() == count * pool.size() &&
            own.forms.size() == count * count * pool.width * pool.width &&
            own.collapsed_steps.size() == hyper_count(pool) &&
            own.centred_steps.size() == hyper_count(pool) &&
            own.parent_steps.size() == (parent ? hyper_count(blocks.pools[*parent]) : 0);
  }
  if (!suits) throw FormatError("its groups are another model's");
}

Matrix head_curvature(const Blocks& blocks, const BlockPlan& plan, double rho,
                      const double* point) {
  const size_t count = blocks.head.size();
  Matrix curvature(blocks.directions(), blocks.directions());
  std::transform(plan.head_curvature.begin(), plan.head_curvature.end(), curvature.column(0),
                 [rho](double entry) { return rho * entry; });
  for (size_t k = 0; k < blocks.apart.pools.size(); ++k) {
    const Pool& pool = blocks.apart.pools[k];
    const Vector precisions = blocks.apart.precisions(pool, point).values;
    if (pool.is_horseshoe()) {
      auto j = static_cast<size_t>(std::find(blocks.head.begin(), blocks.head.end(), pool.first) -
                                   blocks.head.begin());
      for (const double precision : precisions) {
        curvature(j, j) += precision;
        ++j;
      }
      continue;
    }
    const size_t first = (k + 1) * count;
    const double* form = plan.pools[k].forms.data();
    for (const double precision : precisions) {
      for (size_t j = 0; j < count; ++j) {
        for (size_t i = 0; i < count; ++i) curvature(first + i, first + j) += precision * *form++;
      }
    }
  }
  return curvature;
}

void move_along(const Blocks& blocks, const BlockPlan& plan, const double* amounts, double* point) {
  for (const size_t j : blocks.head) point[j] += *amounts++;
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    for (size_t h = 0; h < blocks.head.size(); ++h) {
      const double* follow = &plan.pools[k].follow[h * pool.size()];
      const double amount = *amounts++;
      if (amount == 0) continue;
      for (size_t e = 0; e < pool.size(); ++e) point[pool.first + e] -= amount * follow[e];
    }
  }
}

Matrix slopes_along(const Blocks& blocks, const BlockPlan& plan, const double* gradient) {
  Vector slopes;
  for (const size_t j : blocks.head) slopes.push_back(gradient[j]);
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    for (size_t h = 0; h < blocks.head.size(); ++h) {
      const double* follow = &plan.pools[k].follow[h * pool.size()];
      slopes.push_back(
          -std::inner_product(follow, follow + pool.size(), gradient + pool.first, 0.0));
    }
  }
  return Matrix(std::move(slopes));
}

}  // namespace bayesgpu
