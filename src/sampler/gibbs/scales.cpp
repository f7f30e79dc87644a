#include "sampler/gibbs/scales.h"

#include <algorithm>
#include <cmath>

namespace bayesgpu {
namespace {

constexpr size_t kTriesPerHyper = 5;
constexpr double kBestStep = 2.4;  // in sds (Gelman, Roberts and Gilks 1996)
constexpr double kLeastCurvature = 0.5;

// For each of the outer pool's effects, its twin's natural units in one of its own.
Vector exchange_rates(const Hierarchy& hierarchy, const Pool& inner) {
  Vector rates = hierarchy.pools[inner.parent.value()].scales;
  for (size_t a = 0; a < rates.size(); ++a)
    rates[a] = inner.scales[inner.parent_effects[a]] / rates[a];
  return rates;
}

// Metropolis steps along one line. `shift(amount)` moves the point along it.
template <class Shift, class Density>
void walk_along(Shift shift, double step, Density density, RandomStream& stream) {
  double here = density();
  for (size_t tried = 0; tried < kTriesPerHyper; ++tried) {
    const double amount = step * stream.normal();
    shift(amount);
    const double there = density();
    if (stream.accepts(there - here)) {
      here = there;
    } else {
      shift(-amount);
    }
  }
}

}  // namespace

size_t hyper_count(const Pool& pool) {
  size_t count = 0;
  for (const GroupTerm& term : pool.terms) count += term.hypers();
  return count;
}

void set_pulls(const Pool& pool, const double* point, const double* gradient, double rho,
               Vector& numbers) {
  const size_t width = pool.width;
  for (size_t j = 0; j < pool.levels; ++j) {
    double* own = &numbers[j * width * (width + 1)];
    const size_t first = pool.first + j * width;
    for (size_t a = 0; a < width; ++a) {
      own[width * width + a] = std::inner_product(own + a * width, own + (a + 1) * width,
                                                  point + first, gradient[first + a] / rho);
    }
  }
}

double quadratic_value(const Pool& pool, const Vector& numbers, double rho, const double* point) {
  const size_t width = pool.width;
  double sum = 0;
  for (size_t j = 0; j < pool.levels; ++j) {
    const double* own = &numbers[j * width * (width + 1)];
    const double* effects = point + pool.first + j * width;
    for (size_t a = 0; a < width; ++a) {
      const double bend = std::inner_product(effects, effects + width, own + a * width, 0.0);
      sum += effects[a] * (own[width * width + a] - bend / 2);
    }
  }
  return rho * sum;
}

HyperDensity collapsed_density(const Hierarchy& hierarchy, const Pool& pool, const Vector& numbers,
                               double rho) {
  return [&, rho](const double* point) {
    const Precisions precisions = hierarchy.precisions(pool, point);
    return hierarchy.hyper_log_prior(pool, point) +
           Levels{hierarchy, pool, numbers, precisions, rho}.log_marginal();
  };
}

HyperDensity centred_density(const Hierarchy& hierarchy, const Pool& pool, const double* point) {
  const size_t width = pool.width;
  Vector products(width * width);
  for (const double* own = point + pool.first; own < point + pool.first + pool.size();
       own += width) {
    for (size_t a = 0; a < width; ++a) {
      for (size_t b = 0; b < width; ++b) products[a * width + b] += own[a] * own[b];
    }
  }
  return [&, products](const double* at) {
    const Precisions precisions = hierarchy.precisions(pool, at);
    return hierarchy.hyper_log_prior(pool, at) + precisions.log_root -
           dot(products, precisions.values) / 2;
  };
}

Vector step_sizes(const Pool& pool, const HyperDensity& density, Vector point) {
  constexpr double kStep = 0.01;
  const double here = density(point.data());
  Vector steps;
  for (size_t j = pool.first_hyper; j < pool.first_hyper + hyper_count(pool); ++j) {
    const double held = point[j];
    double sides = 0;
    for (const double change : {-kStep, kStep}) {
      point[j] = held + change;
      sides += density(point.data());
    }
    point[j] = held;
    steps.push_back(kBestStep /
                    std::sqrt(std::fmax((2 * here - sides) / (kStep * kStep), kLeastCurvature)));
  }
  return steps;
}

void walk(const Pool& pool, const HyperDensity& density, const Vector& steps, RandomStream& stream,
          double* point) {
  double here = density(point);
  for (size_t tried = 0; tried < kTriesPerHyper * steps.size(); ++tried) {
    const auto j = static_cast<size_t>(stream.uniform() * static_cast<double>(steps.size()));
    double& value = point[pool.first_hyper + j];
    const double held = value;
    value += steps[j] * stream.normal();
    const double there = density(point);
    if (stream.accepts(there - here)) {
      here = there;
    } else {
      value = held;
    }
  }
}

void walk_horseshoe(const Hierarchy& hierarchy, RandomStream& stream, double* point) {
  const auto for_each_local = [&](auto visit) {
    for (const Pool& pool : hierarchy.pools) {
      for (size_t j = 0; pool.is_horseshoe() && j < pool.levels; ++j)
        visit(pool, j, point[pool.first_hyper + j]);
    }
  };
  double count = 0;
  for_each_local([&](const Pool& pool, size_t j, double& local) {
    walk_along([&](double amount) { local += amount; }, kBestStep,
               [&] { return hierarchy.local_log_density(pool, j, point); }, stream);
    count += 1;
  });
  const auto density = [&] { return hierarchy.horseshoe_log_density(point); };
  double* shared = point + hierarchy.horseshoe.value().first_hyper;
  const auto against_locals = [&](double amount) {
    shared[0] += amount;
    for_each_local([&](const Pool& /*pool*/, size_t /*j*/, double& local) { local -= amount; });
  };
  const double step = kBestStep / std::sqrt(count);
  walk_along(against_locals, step, density, stream);
  walk_along([&](double amount) { shared[0] += amount; }, step, density, stream);
  walk_along([&](double amount) { shared[1] += amount; }, 1, density, stream);
}

std::optional<size_t> exchange_partner(const Hierarchy& hierarchy, size_t inner) {
  const Pool& pool = hierarchy.pools[inner];
  return pool.parent_effects.empty() ? std::nullopt : pool.parent;
}

Vector exchange_numbers(const Hierarchy& hierarchy, size_t inner, const double* point) {
  const Pool& pool = hierarchy.pools[inner];
  const Pool& outer = hierarchy.pools[pool.parent.value()];
  const Vector precision = hierarchy.precisions(pool, point).values;
  const Vector rates = exchange_rates(hierarchy, pool);
  const size_t width = outer.width;
  Vector numbers(outer.size() * (width + 1));
  for (size_t j = 0; j < pool.levels; ++j) {
    const size_t first = pool.parent_levels[j] * width;
    const double* effects = point + pool.first + j * pool.width;
    double* own = &numbers[first * (width + 1)];
    for (size_t a = 0; a < width; ++a) {
      const double* row = &precision[pool.parent_effects[a] * pool.width];
      double& pull = own[width * width + a];
      pull += rates[a] * std::inner_product(effects, effects + pool.width, row, 0.0);
      for (size_t b = 0; b < width; ++b) {
        const double information = rates[a] * rates[b] * row[pool.parent_effects[b]];
        own[a * width + b] += information;
        pull += information * point[outer.first + first + b];
      }
    }
  }
  return numbers;
}

void exchange(const Hierarchy& hierarchy, size_t inner, const Pool& outer, const Vector& steps,
              RandomStream& stream, double* point) {
  const Pool& pool = hierarchy.pools[inner];
  const Vector numbers = exchange_numbers(hierarchy, inner, point);
  walk(outer, collapsed_density(hierarchy, outer, numbers, 1), steps, stream, point);
  const Vector before(point + outer.first, point + outer.first + outer.size());
  stream.fill_normals(point + outer.first, outer.size());
  Levels{hierarchy, outer, numbers, hierarchy.precisions(outer, point), 1}.to_effects(point);
  const Vector rates = exchange_rates(hierarchy, pool);
  for (size_t j = 0; j < pool.levels; ++j) {
    for (size_t a = 0; a < outer.width; ++a) {
      const size_t e = pool.parent_levels[j] * outer.width + a;
      point[pool.first + j * pool.width + pool.parent_effects[a]] -=
          rates[a] * (point[outer.first + e] - before[e]);
    }
  }
}

}  // namespace bayesgpu
