// A question about the rows of a finished fit, from start to end.
#pragma once

#include <optional>
#include <vector>

#include "likelihood/pointwise.h"
#include "opencl/opencl_likelihood.h"

namespace bayesgpu {

struct PointwiseJob {
  Question question;
  Draws draws;
  std::vector<size_t> group_sizes;       // of consecutive rows; each group gets its own answer
  std::optional<opencl::Target> device;  // empty for the native back end

  size_t answer_size(const Data& data) const;
};

// Writes the groups' answers in turn. A device must first agree with the host on a few rows.
void evaluate(const PointwiseJob& job, const Data& data, Workers& workers, double* out);

}  // namespace bayesgpu
