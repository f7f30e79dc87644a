// The likelihood on CPU cores, with SIMD and threads.
#pragma once

#include <memory>

#include "likelihood/data.h"
#include "likelihood/likelihood.h"
#include "native/kernels.h"
#include "support/workers.h"

namespace bayesgpu::native {

// Keeps a packed copy of the rows, so `data` may go afterwards; `workers` may not.
std::unique_ptr<Likelihood> make_likelihood(
    const Data& data, Workers& workers,
    const InstructionSet& instructions = usable_instruction_sets().back());

// The same without the terms of native/host_terms.h.
std::unique_ptr<Likelihood> make_row_terms(const Data& data, Workers& workers,
                                           const InstructionSet& instructions);

}  // namespace bayesgpu::native
