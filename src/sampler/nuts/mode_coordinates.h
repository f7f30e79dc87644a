// The coordinates in which chains jump between the modes that were found.
#pragma once

#include "sampler/nuts/mode_jump.h"
#include "sampler/sampler.h"

namespace bayesgpu {

// Relative to the chains' whitened coordinates. They are not stored, but follow from the modes.
ModeList mode_coordinates(const Sampling& sampling);

}  // namespace bayesgpu
