// Where a back end adds the curvature of one pair of linear predictors.
#pragma once

#include "likelihood/data.h"

namespace bayesgpu {

struct CurvatureBlock {
  Evaluation& evaluation;
  size_t columns;
  size_t a;  // the linear predictors, with a >= b
  size_t b;

  bool only_diagonal() const { return evaluation.want == Want::kDiagonal; }

  // Takes entry (i, j) of the symmetric X' diag(h) X, with i >= j.
  void add(size_t i, size_t j, double value) const {
    if (only_diagonal()) {
      if (i == j) evaluation.curvature(a * columns + i, 0) += value;
      return;
    }
    evaluation.curvature(a * columns + i, b * columns + j) += value;
    if (a != b && i != j) evaluation.curvature(a * columns + j, b * columns + i) += value;
  }
};

// Calls `fill(block)` for each block that the evaluation asks for, and that is not zero. A
// composite family's absolute curvature has none between its linear predictors.
template <class Fill>
void for_each_block(Evaluation& evaluation, const Shape& shape, const Family& family, Fill fill) {
  const size_t count = evaluation.row_curvature == RowCurvature::kUnit ? 1 : shape.predictors;
  const bool apart = evaluation.want == Want::kDiagonal ||
                     (family.composition && evaluation.row_curvature == RowCurvature::kAbsolute);
  for (size_t a = 0; a < count && shape.columns > 0; ++a) {
    for (size_t b = apart ? a : 0; b <= a; ++b) {
      if (family.composition && !are_coupled(*family.composition, a, b)) continue;
      fill(CurvatureBlock{evaluation, shape.columns, a, b});
    }
  }
}

}  // namespace bayesgpu
