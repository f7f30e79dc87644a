// A model, its plan and its chains, laid out for the kernels of inst/kernels/gibbs.
#pragma once

#include "opencl/chain_device.h"
#include "sampler/gibbs/sweeps.h"

namespace bayesgpu {

// Empty if those kernels lack a move or a prior that the model needs. `data` is its rows.
std::optional<opencl::ChainTables> chain_tables(const SweepJob& job, const Data& data);

}  // namespace bayesgpu
