#include "support/eigen_system.h"

#define BAYESGPU_DECOMPOSITIONS
#include "support/eigen.h"

namespace bayesgpu {

EigenSystem eigen_system(const Matrix& symmetric) {
  const size_t side = symmetric.rows();
  EigenSystem system{Vector(side), Matrix(side, side)};
  if (side == 0) return system;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(symmetric.column(0), as_index(side), as_index(side)));
  as_eigen(system.values.data(), side) = solver.eigenvalues();
  as_eigen(system.vectors.column(0), side * side) =
      as_eigen(solver.eigenvectors().data(), side * side);
  return system;
}

}  // namespace bayesgpu
