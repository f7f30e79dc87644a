// The loops for the vectors that every 64-bit processor has: SSE2, or NEON on Arm.
#include "native/kernels.h"

namespace bayesgpu::native {

namespace baseline {
constexpr size_t kLanes = 2;
#include "native/tile_loops.h"
}  // namespace baseline

InstructionSet baseline_instructions() {
#ifdef __aarch64__
  return baseline::instruction_set("NEON");
#else
  return baseline::instruction_set("baseline");
#endif
}

}  // namespace bayesgpu::native
