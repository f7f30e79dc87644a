// What follows a fit, on the processor's cores.
#pragma once

#include <memory>

#include "likelihood/pointwise.h"
#include "native/kernels.h"

namespace bayesgpu::native {

// Takes the family and the columns of `data`. The draws and `workers` must outlive it.
std::unique_ptr<Pointwise> make_pointwise(
    const Data& data, const Draws& draws, Workers& workers,
    const InstructionSet& instructions = usable_instruction_sets().back());

}  // namespace bayesgpu::native
