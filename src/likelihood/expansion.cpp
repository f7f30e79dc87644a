#include "likelihood/expansion.h"

#include <cmath>

namespace bayesgpu {

Expansion::Expansion(Likelihood& exact, Vector anchor, Workers& workers)
    : shape_(exact.shape()), anchor_(std::move(anchor)), workers_(workers) {
  Evaluation first(Want::kGradient, Matrix(anchor_));
  Evaluation second(Want::kCurvature, Matrix(anchor_));
  exact.evaluate(first);
  exact.evaluate(second);
  value_ = first.values[0];
  gradient_ = first.gradients.values();
  curvature_ = std::move(second.curvature);
}

void Expansion::await(Evaluation& evaluation) {
  constexpr size_t kPointsPerTask = 256;
  const size_t size = anchor_.size();
  workers_.for_ranges(evaluation.count(), kPointsPerTask, [&](size_t first, size_t end) {
    Vector step(size);
    for (size_t p = first; p < end; ++p) {
      for (size_t j = 0; j < size; ++j) step[j] = evaluation.points(j, p) - anchor_[j];
      double change = 0;
      for (size_t j = 0; j < size; ++j) {
        double pull = curvature_(j, j) * step[j] / 2;
        for (size_t i = j + 1; i < size; ++i) pull += curvature_(i, j) * step[i];
        change += (gradient_[j] - pull) * step[j];
      }
      evaluation.values[p] += value_ + change;
    }
  });
}

// Entry (i, j) of the curvature is good to a share of sqrt(H_ii H_jj), and a step in coordinate j
// is at most |z| times the length of row j.
double Expansion::rounding(const Matrix& directions) const {
  double sum = 0;
  for (size_t j = 0; j < anchor_.size(); ++j) {
    double squares = 0;
    for (size_t c = 0; c < anchor_.size(); ++c) squares += directions(j, c) * directions(j, c);
    sum += std::sqrt(squares * curvature_(j, j));
  }
  return resolution() * sum * sum / 2;
}

}  // namespace bayesgpu
