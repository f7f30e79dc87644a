// Chains that stay on a device beside its rows, described without OpenCL's own types.
#pragma once

#include <memory>
#include <vector>

#include "opencl/opencl_likelihood.h"

namespace bayesgpu::opencl {

#include "gibbs/layout.cl"

struct ColumnRange {
  size_t first = 0;
  size_t end = 0;
};

// What is wanted of a pass at the points that the chains' kernels have written.
struct ChainPass {
  ColumnRange columns;         // of the gradient
  bool column_values = false;  // not with the tallies
  bool tallies = false;        // the log likelihood, and its slopes in the auxiliary parameters
};

struct ChainTables {
  ChainLayout layout{};
  Vector plan;
  std::vector<int> places;
  Vector states;     // of all chains, as they start
  size_t draws = 0;  // numbers that follow those
};

// All but the last of these queue their work, and return at once.
class ChainDevice {
 public:
  virtual ~ChainDevice() = default;

  // A kernel of inst/kernels/gibbs, with this many work-groups or work-items for each chain.
  virtual void launch_groups(const char* kernel, size_t groups, const ChainStep& step) = 0;
  virtual void launch_items(const char* kernel, size_t items, const ChainStep& step) = 0;

  // The dense columns' part of the linear predictors, which passes use until it is computed again.
  virtual void start_dense_product() = 0;
  virtual void start_pass(const ChainPass& pass) = 0;

  virtual void start_reading_draws(size_t count) = 0;
  virtual Vector await_draws() = 0;
};

// Null unless the likelihood is one slice of sparse rows, on a device that has doubles and room for
// these chains. It must outlive the result, and may be used between batches of work.
std::unique_ptr<ChainDevice> open_chains(Likelihood& likelihood, const Family& family,
                                         const Target& target, const ChainTables& tables);

}  // namespace bayesgpu::opencl
