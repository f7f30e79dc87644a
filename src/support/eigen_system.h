// The eigenvalues and eigenvectors of a small symmetric matrix.
#pragma once

#include "support/matrix.h"

namespace bayesgpu {

struct EigenSystem {
  Vector values;   // rising
  Matrix vectors;  // one in each column
};

// Reads the lower triangle. It cannot be interrupted, and takes about 2 s at 1,000 rows.
EigenSystem eigen_system(const Matrix& symmetric);

}  // namespace bayesgpu
