// Eigen, as a system header: its warnings are not ours to fix, nor the user's to read.
#pragma once
#pragma GCC system_header

#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>
