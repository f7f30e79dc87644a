// The choice among the samplers, and the tags of their states. Nothing else names them all.
#pragma once

#include "sampler/sampler.h"

namespace bayesgpu {

// `found` is null once a sampler has run and refused its own draws.
std::unique_ptr<Sampler> choose_sampler(const Sampling& sampling, const ModeSearch* found);

// The state's tag, then its plan. What is loaded has no chains yet.
void save_sampler(Writer& writer, const SamplerState& state);
SharedState load_sampler(Reader& reader);

}  // namespace bayesgpu
