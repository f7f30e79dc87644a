// The failures that callers tell apart. R sees each type's name as a condition class.
#pragma once

#include <stdexcept>
#include <string>

namespace bayesgpu {

// A device or its driver failed, or returned wrong numbers. Another device may do the job.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A call into the driver failed. A new context may do the job.
class DriverError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// Single precision is too coarse for this posterior. Double precision will do the job.
class PrecisionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The model cannot be sampled as it was given, on any device.
class ModelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `chain` counts from 0.
inline ModelError impossible_start(std::size_t chain) {
  return ModelError{"The log density is not finite at the initial values of chain " +
                    std::to_string(chain + 1) + "."};
}

// Stored bytes are not what this version can read.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Flat priors leave the posterior without a finite integral.
class ImproperError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The same, because a linear model fits every row exactly.
class ExactFitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace bayesgpu
