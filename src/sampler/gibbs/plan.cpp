#include "sampler/gibbs/plan.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "sampler/gibbs/scales.h"

namespace bayesgpu {
namespace {

constexpr double kLogStep = 0.01;
constexpr size_t kDifferencesAtOnce = 8;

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

// No row is in two levels of a factor, so one difference serves them all.
Vector level_numbers(const Blocks& blocks, const Pool& pool, const Vector& reference,
                     const Differences& differences, const Workers& workers) {
  const LevelLayout layout(blocks.model.hierarchy, pool);
  const Precisions prior = blocks.model.hierarchy.precisions(pool, reference.data());
  const auto step_of = [&](size_t a) {
    return (blocks.model.linear ? 10 : kLogStep) / std::sqrt(prior.values[a * (pool.width + 1)]);
  };
  Vector numbers(pool.levels * layout.size());
  differences(
      pool.width,
      [&](size_t a, double sign, double* point) {
        for (size_t j = 0; j < pool.levels; ++j)
          point[pool.first + j * pool.width + a] += sign * step_of(a);
      },
      [&](size_t a, const Vector& product) {
        for (size_t e = 0; e < pool.size(); ++e) {
          numbers[e / pool.width * layout.size() + layout.information(a, e % pool.width)] =
              product[pool.first + e] / step_of(a);
        }
      });
  for (size_t j = 0; !blocks.model.linear && j < pool.levels; ++j) {
    keep_if_positive(&numbers[j * layout.size()], pool.width, workers);
  }
  return numbers;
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

bool has_positive_head(const Blocks& blocks, const BlockPlan& plan, const Workers& workers) {
  const size_t count = blocks.head.size();
  Matrix head(count, count);
  for (size_t j = 0; j < count; ++j) {
    std::copy_n(&plan.head_curvature[j * blocks.directions()], count, head.column(j));
  }
  return Cholesky(std::move(head), kHeadTolerance, workers).dependent().empty();
}

}  // namespace

Blocks::Blocks(const Model& whole) : model(whole), rows_model(whole), pools(whole.hierarchy.pools) {
  rows_model.hierarchy = {};
  rows_model.hierarchy.effects = model.hierarchy.effects;
  for (Pool& pool : pools) pool.parent.reset();
  const size_t coefficients = model.shape.coefficients();
  for (size_t j = 0; j + model.hierarchy.effects < coefficients; ++j) head.push_back(j);
  for (size_t j = coefficients; j < model.shape.size(); ++j) {
    (model.ordinal ? head : auxiliaries).push_back(j);
  }
}

std::optional<BlockPlan> plan_blocks(const Blocks& blocks, const Sampling& sampling) {
  Workers& workers = sampling.context.workers;
  const Hierarchy& hierarchy = blocks.model.hierarchy;
  const Vector& reference = sampling.initial.modes.front().point;
  BlockPlan plan;
  plan.log_dispersion = reference[hierarchy.dispersion];

  // A linear model's levels are drawn with no accept step, so their information must be exact.
  const auto host = sampling.rows.exact();
  Posterior exact(*host, blocks.rows_model, workers);
  Evaluation here(Want::kGradient, exact.dimension(), 1);
  std::copy_n(reference.data(), exact.dimension(), here.points.column(0));
  exact.evaluate(here);
  for (const Pool& pool : blocks.pools) {
    Vector& numbers = plan.pools.emplace_back().numbers;
    numbers = level_numbers(blocks, pool, reference, {exact, reference}, workers);
    set_pulls(pool, reference.data(), here.gradients.column(0), 1, numbers);
  }

  Posterior rows(sampling.posterior.likelihood(), blocks.rows_model, workers);
  const Differences differences(rows, reference);
  plan_head(blocks, reference, head_steps(blocks, sampling.initial.pooling.value()), differences,
            plan);
  if (!has_positive_head(blocks, plan, workers)) return std::nullopt;
  differences(
      blocks.auxiliaries.size(),
      [&](size_t c, double sign, double* point) {
        point[blocks.auxiliaries[c]] += sign * kLogStep;
      },
      [&](size_t c, const Vector& product) {
        plan.auxiliary_curvature.push_back(
            std::fmax(product[blocks.auxiliaries[c]] / kLogStep, 1.0));
      });

  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    PoolPlan& own = plan.pools[k];
    own.forms = prior_forms(pool, own.follow, blocks.head.size(), workers);
    own.collapsed_steps =
        step_sizes(pool, collapsed_density(hierarchy, pool, own.numbers, 1), reference);
    // With the effects held, each level adds 2 to a log sd's curvature, and 1 to a correlation's.
    own.centred_steps.assign(own.collapsed_steps.size(),
                             2 / std::sqrt(static_cast<double>(pool.levels)));
    if (const auto parent = exchange_partner(hierarchy, k)) {
      const Pool& outer = blocks.pools[*parent];
      const Vector numbers = exchange_numbers(hierarchy, k, reference.data());
      own.parent_steps =
          step_sizes(outer, collapsed_density(hierarchy, outer, numbers, 1), reference);
    }
  }
  return plan;
}

void check_plan(const BlockPlan& plan, const Blocks& blocks) {
  const size_t count = blocks.head.size();
  bool suits = plan.pools.size() == blocks.pools.size() &&
               plan.head_curvature.size() == blocks.directions() * blocks.directions() &&
               plan.auxiliary_curvature.size() == blocks.auxiliaries.size();
  for (size_t k = 0; suits && k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    const PoolPlan& own = plan.pools[k];
    suits = own.numbers.size() == pool.size() * (pool.width + 1) &&
            own.follow.size() == count * pool.size() &&
            own.forms.size() == count * count * pool.width * pool.width &&
            own.collapsed_steps.size() == hyper_count(pool) &&
            own.centred_steps.size() == hyper_count(pool) &&
            own.parent_steps.size() == (exchange_partner(blocks.model.hierarchy, k) ? 1 : 0);
  }
  if (!suits) throw FormatError("its groups are another model's");
}

void move_along(const Blocks& blocks, const BlockPlan& plan, const double* amounts, double* point) {
  for (const size_t j : blocks.head) point[j] += *amounts++;
  for (size_t k = 0; k < blocks.pools.size(); ++k) {
    const Pool& pool = blocks.pools[k];
    for (size_t h = 0; h < blocks.head.size(); ++h) {
      const double* follow = &plan.pools[k].follow[h * pool.size()];
      const double amount = *amounts++;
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
