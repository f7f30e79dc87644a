// The block sampler for models with group-level terms: whether to use it, and its run.
#pragma once

#include "sampler/sampler.h"

namespace bayesgpu {

// Null if it refuses the posterior. The initialisation then says why.
std::unique_ptr<Sampler> begin_gibbs(const Sampling& sampling);
SharedState load_gibbs(Reader& reader);

}  // namespace bayesgpu
