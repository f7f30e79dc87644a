// Eigen, as a system header: its warnings are not ours to fix, nor the user's to read.
#pragma once
#pragma GCC system_header

#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>
#ifdef BAYESGPU_DECOMPOSITIONS
#include <Eigen/Eigenvalues>
#include <Eigen/SparseCholesky>
#endif
#include <cstddef>

namespace bayesgpu {

inline Eigen::Index as_index(std::size_t value) { return static_cast<Eigen::Index>(value); }

inline auto as_eigen(double* values, std::size_t count) {
  return Eigen::Map<Eigen::VectorXd>(values, as_index(count));
}

inline auto as_eigen(const double* values, std::size_t count) {
  return Eigen::Map<const Eigen::VectorXd>(values, as_index(count));
}

template <class Vector>
auto as_eigen(Vector& values) {
  return as_eigen(values.data(), values.size());
}

}  // namespace bayesgpu
