// The joint sampler, which moves a hierarchical model's scales together with all its coefficients.
#pragma once

#include "sampler/sampler.h"

namespace bayesgpu {

// Null if it refuses.
std::unique_ptr<Sampler> begin_joint(const Sampling& sampling);

SharedState load_joint(Reader& reader);

}  // namespace bayesgpu
