// What each way to sample would cost, counted from the data's shape and the device's properties.
// No clock and no thread count enters, as the choices change the draws.
#pragma once

#include "likelihood/rows.h"
#include "sampler/settings.h"

namespace bayesgpu {

// All are in nanoseconds, and the host is a nominal one with four cores. Only ratios of two or more
// matter.
class Costs {
 public:
  Costs(const Extent& extent, const FitSettings& settings);

  // For each effective draw, warm-up included.
  double nuts(double misfit) const;

  double leapfrogs() const;  // in an iteration

  double full_step() const { return host_step() + value_; }  // one of a large batch
  double ordinary_step() const;                              // by itself, among subsampled ones
  double subsampled_step(double rows) const { return 2 * host_step() + rows * row_; }
  double bounding_rows() const { return bounding_; }

  // The rows that take as long to read as an ordinary step.
  double rows_worth_reading() const { return ordinary_step() / row_; }

 private:
  double host_step() const;

  const FitSettings& settings_;
  double dimension_;
  double round_trip_;
  double value_;  // at one point
  double gradient_;
  double row_;
  double bounding_;
};

}  // namespace bayesgpu
