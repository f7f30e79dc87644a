// An accept step that reads few of the user's own rows (Prado, Nemeth and Sherlock 2024).
#pragma once

#include <memory>

#include "likelihood/expansion.h"
#include "likelihood/third_derivative.h"
#include "native/kernels.h"

namespace bayesgpu::native {

// The whitened point z stands for the coefficients anchor + directions z.
struct Region {
  Vector anchor;
  Matrix directions;  // upper triangular
  double radius;      // of the z for which the bounds hold
};

// Reads dense `data` once, to bound each row, and keeps a number for each. `data` must stay.
std::unique_ptr<RowRemainders> make_remainders(
    const Data& data, ThirdDerivativeBound bound, Region region, Workers& workers,
    const InstructionSet& instructions = usable_instruction_sets().back());

}  // namespace bayesgpu::native
