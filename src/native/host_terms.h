// The terms of a log likelihood that no linear predictor enters. The host always takes them.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/data.h"
#include "native/kernels.h"

namespace bayesgpu::native {

// The whole likelihood of `data`, from the slices that read its rows in `single` precision or not.
std::unique_ptr<Likelihood> with_host_terms(
    std::vector<std::unique_ptr<Likelihood>> slices, const Data& data, bool single,
    Workers& workers, const InstructionSet& instructions = usable_instruction_sets().back());

}  // namespace bayesgpu::native
