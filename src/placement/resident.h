// Rows that stay on a device from one fit to the next, for cross-validation.
#pragma once

#include <memory>

#include "opencl/opencl_likelihood.h"

namespace bayesgpu {

class ResidentRows {
 public:
  explicit ResidentRows(Workers& workers) : workers_(workers) {}

  // `data` must have weights, and differ from call to call only in those and in its responses. X is
  // uploaded when the device or the precision is new.
  Likelihood& on(const opencl::Target& target, const Data& data);

  // After a fault, so that the rows go to a new context.
  void drop() { likelihood_.reset(); }

 private:
  Workers& workers_;
  Timeline untraced_;
  opencl::Target target_;
  std::unique_ptr<Likelihood> likelihood_;
};

}  // namespace bayesgpu
