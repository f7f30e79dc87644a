// NUTS, from its starts to its last draw. It takes any model.
#pragma once

#include "sampler/sampler.h"

namespace bayesgpu {

std::unique_ptr<Sampler> begin_nuts(const Sampling& sampling);
SharedState load_nuts(Reader& reader);

}  // namespace bayesgpu
