// The loops for the vectors that every 64-bit processor has: SSE2, or NEON on Arm.
#include <cstdint>

#include "native/kernels.h"

namespace bayesgpu::native {

namespace baseline {
constexpr size_t kLanes = 2;
#include "native/tile_loops.h"
}  // namespace baseline

InstructionSet baseline_instructions() {
#ifdef __aarch64__
  return {"NEON", baseline::kernels, baseline::compute};
#else
  return {"baseline", baseline::kernels, baseline::compute};
#endif
}

}  // namespace bayesgpu::native
