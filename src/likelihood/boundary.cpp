#include "likelihood/boundary.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

namespace bayesgpu {
namespace {

void add_curvature(const Constraint& constraint, Evaluation& evaluation) {
  const double slack = constraint.slack(evaluation.points.column(0));
  const size_t size = constraint.normal.size();
  for (size_t j = 0; j < size; ++j) {
    const double share = constraint.normal[j] / (slack * slack);
    if (evaluation.want == Want::kDiagonal) {
      evaluation.curvature(j, 0) += share * constraint.normal[j];
    } else {
      for (size_t i = j; i < size; ++i) evaluation.curvature(i, j) += share * constraint.normal[i];
    }
  }
}

}  // namespace

std::vector<Constraint> nearest_constraints(const Data& data, double side, const Vector& point,
                                            size_t count, const Workers& workers) {
  std::priority_queue<std::pair<double, size_t>> nearest;
  for (size_t row = 0; row < data.rows; ++row) {
    double eta = data.offset_of(row);
    data.for_each_entry(row,
                        [&](size_t j, double x) { eta += data.owner(j) == 0 ? x * point[j] : 0; });
    if (nearest.size() < count || side * eta < nearest.top().first)
      nearest.emplace(side * eta, row);
    if (nearest.size() > count) nearest.pop();
    workers.check_interrupt_at(row);
  }

  std::vector<Constraint> constraints(nearest.size());
  for (; !nearest.empty(); nearest.pop()) {
    const size_t row = nearest.top().second;
    Constraint& constraint = constraints[nearest.size() - 1];
    constraint = {Vector(point.size()), side * data.offset_of(row)};
    data.for_each_entry(row, [&](size_t j, double x) {
      if (data.owner(j) == 0) constraint.normal[j] = side * x;
    });
  }
  return constraints;
}

void LogBarrier::await(Evaluation& evaluation) {
  likelihood_.await(evaluation);
  for (const Constraint& constraint : constraints_) {
    if (evaluation.wants_curvature()) {
      add_curvature(constraint, evaluation);
      continue;
    }
    for (size_t p = 0; p < evaluation.count(); ++p) {
      const double slack = constraint.slack(evaluation.points.column(p));
      evaluation.values[p] += std::log(slack);
      for (size_t j = 0; evaluation.want == Want::kGradient && j < constraint.normal.size(); ++j) {
        evaluation.gradients(j, p) += constraint.normal[j] / slack;
      }
    }
  }
}

}  // namespace bayesgpu
