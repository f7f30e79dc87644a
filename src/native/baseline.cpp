// The loops for the vectors that every 64-bit processor has: SSE2, or NEON on Arm.
#include "native/kernels.h"

namespace bayesgpu::native {

namespace baseline {
constexpr size_t kLanes = 2;
#include "native/tile_loops.h"
}  // namespace baseline

InstructionSet baseline_instructions() {
#ifdef __aarch64__
  return {"NEON",         baseline::find_family, baseline::sweep,
          baseline::gram, baseline::place_rows,  baseline::compute};
#else
  return {"baseline",     baseline::find_family, baseline::sweep,
          baseline::gram, baseline::place_rows,  baseline::compute};
#endif
}

}  // namespace bayesgpu::native
