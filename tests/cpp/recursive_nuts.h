// NUTS as the papers state it, by recursion over whole lists of points: the oracle for Trajectory.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "sampler/nuts/trajectory.h"

namespace bayesgpu::testing {

// Returns the log density and fills in the gradient.
using LogDensity = std::function<double(const Vector& position, Vector& gradient)>;

class RecursiveNuts {
 public:
  RecursiveNuts(LogDensity density, Integrator integrator, Random random)
      : density_(std::move(density)), integrator_(std::move(integrator)), random_(random) {}

  TransitionStatistics statistics;

  Sample transition(const Sample& start) {
    Point first{start, random_.normals(Purpose::kMomentum, start.position.size())};
    for (size_t j = 0; j < first.momentum.size(); ++j) {
      first.momentum[j] /= std::sqrt(integrator_.inverse_metric[j]);
    }
    initial_energy_ = first.sample.energy = energy(first);
    Tree tree{{first}, first.sample};
    while (statistics.tree_depth < integrator_.max_depth) {
      const auto doubling = static_cast<uint64_t>(statistics.tree_depth);
      const bool forward = random_.uniform(Purpose::kDirection, doubling) < 0.5;
      const auto half =
          build(forward ? tree.points.back() : tree.points.front(), forward, statistics.tree_depth);
      if (!half) break;
      const double chance = weight(*half) / weight(tree);
      const bool turned = !merge(tree, *half, forward, statistics.tree_depth, chance);
      ++statistics.tree_depth;
      if (turned) break;
    }
    statistics.accept_stat /= static_cast<double>(statistics.leapfrogs);
    return tree.sample;
  }

 private:
  struct Point {
    Sample sample;
    Vector momentum;
  };
  struct Tree {
    std::vector<Point> points;  // in order of time
    Sample sample;
  };

  double energy(const Point& point) const {
    double sum = -point.sample.log_density;
    for (size_t j = 0; j < point.momentum.size(); ++j) {
      sum += integrator_.inverse_metric[j] * point.momentum[j] * point.momentum[j] / 2;
    }
    return sum;
  }

  double weight(const Tree& tree) const {
    double sum = 0;
    for (const Point& point : tree.points) sum += std::exp(initial_energy_ - point.sample.energy);
    return sum;
  }

  bool turns(const std::vector<Point>& points, size_t from, size_t to) const {
    for (const size_t end : {from, to}) {
      double along = 0;
      for (size_t i = from; i <= to; ++i) {
        for (size_t j = 0; j < points[i].momentum.size(); ++j) {
          along += points[end].momentum[j] * integrator_.inverse_metric[j] * points[i].momentum[j];
        }
      }
      if (along <= 0) return true;
    }
    return false;
  }

  bool merge(Tree& tree, const Tree& added, bool forward, int depth, double chance) const {
    const uint64_t index = Trajectory::join_index(statistics.leapfrogs, depth);
    if (random_.uniform(Purpose::kJoin, index) < chance) tree.sample = added.sample;
    auto& points = tree.points;
    points.insert(forward ? points.end() : points.begin(), added.points.begin(),
                  added.points.end());
    const size_t last = points.size() - 1;
    return !turns(points, 0, last) && !turns(points, 0, last / 2 + 1) &&
           !turns(points, last / 2, last);
  }

  std::optional<Tree> leapfrog(Point point, bool forward) {
    const double step = forward ? integrator_.step_size : -integrator_.step_size;
    Sample& sample = point.sample;
    const auto kick = [&] {
      for (size_t j = 0; j < sample.gradient.size(); ++j) {
        point.momentum[j] += step / 2 * sample.gradient[j];
      }
    };
    kick();
    for (size_t j = 0; j < sample.position.size(); ++j) {
      sample.position[j] += step * integrator_.inverse_metric[j] * point.momentum[j];
    }
    sample.log_density = density_(sample.position, sample.gradient);
    kick();
    sample.energy = energy(point);
    ++statistics.leapfrogs;
    if (!(sample.energy - initial_energy_ <= 1000)) {
      statistics.divergent = true;
      return std::nullopt;
    }
    statistics.accept_stat += std::min(1.0, std::exp(initial_energy_ - sample.energy));
    return Tree{{point}, sample};
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  std::optional<Tree> build(const Point& from, bool forward, int depth) {
    if (depth == 0) return leapfrog(from, forward);
    auto inner = build(from, forward, depth - 1);
    if (!inner) return std::nullopt;
    const auto outer =
        build(forward ? inner->points.back() : inner->points.front(), forward, depth - 1);
    if (!outer) return std::nullopt;
    const double chance = weight(*outer) / (weight(*inner) + weight(*outer));
    if (!merge(*inner, *outer, forward, depth - 1, chance)) return std::nullopt;
    return inner;
  }

  LogDensity density_;
  Integrator integrator_;
  Random random_;
  double initial_energy_ = 0;
};

}  // namespace bayesgpu::testing
