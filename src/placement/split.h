// The rows of one process, shared among its devices and the native back end.
#pragma once

#include <memory>
#include <vector>

#include "opencl/opencl_likelihood.h"

namespace bayesgpu {

struct Allotment {
  opencl::Target target;
  size_t rows;
};

// Each device has the rows after those of the one before it. The native back end has the rest.
using Split = std::vector<Allotment>;

// Nominal times, in nanoseconds. The host counts as four cores.
constexpr double kHostMultiplyAdd = 0.02;
double multiply_add_cost(const opencl::Target& target);

// The rows for each device: in proportion to `shares`, or to the devices' nominal speeds if that is
// empty, and no more than its memory holds. What one cannot hold goes to those that have room.
std::vector<size_t> share_rows(const Data& data, const std::vector<opencl::Target>& targets,
                               Vector shares);

// The likelihood of all the rows, whose parts work at once. No allotment may be empty.
std::unique_ptr<Likelihood> load_rows(const Data& data, const Split& split, Workers& workers,
                                      Timeline& timeline);

}  // namespace bayesgpu
