// The coordinates in which chains jump between the modes that were found.
#pragma once

#include "run/sampling.h"
#include "sampler/mode_jump.h"

namespace bayesgpu {

// Relative to the chains' whitened coordinates. They are not stored, but follow from the modes.
ModeList mode_coordinates(const Sampling& sampling);

}  // namespace bayesgpu
