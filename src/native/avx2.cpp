// The loops for AVX2 with FMA. Library headers come before the target is raised, so that no
// inline function shared with other files is built with instructions a processor may lack.
#include "native/kernels.h"

#ifdef BAYESGPU_AVX
namespace bayesgpu::native {

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#endif
namespace avx2 {
constexpr size_t kLanes = 4;
#include "native/tile_loops.h"
}  // namespace avx2
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

InstructionSet avx2_instructions() { return avx2::instruction_set("AVX2"); }

}  // namespace bayesgpu::native
#endif
