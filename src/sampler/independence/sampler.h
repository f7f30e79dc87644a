// The independence sampler: whether to use it, its run, and whether to trust the result.
#pragma once

#include "sampler/sampler.h"

namespace bayesgpu {

// Null if it refuses the posterior. The initialisation then says why.
std::unique_ptr<Sampler> begin_independence(const Sampling& sampling, const ModeSearch& found);
SharedState load_independence(Reader& reader);

}  // namespace bayesgpu
