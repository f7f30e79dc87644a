// The loops for AVX-512. Library headers come before the target is raised, so that no
// inline function shared with other files is built with instructions a processor may lack.
#include "native/kernels.h"

#ifdef BAYESGPU_AVX
namespace bayesgpu::native {

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx512f,avx512dq,fma")
#endif
namespace avx512 {
constexpr size_t kLanes = 8;
#include "native/tile_loops.h"
}  // namespace avx512
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

InstructionSet avx512_instructions() { return avx512::instruction_set("AVX-512"); }

}  // namespace bayesgpu::native
#endif
