// The native back end's inner loops, built once for each instruction set.
#pragma once

#include <string>
#include <vector>

#include "support/matrix.h"

// GCC on Windows keeps wide vectors in stack slots that it does not align, so AVX is safe there
// only if the assembler was told to emit unaligned moves. configure finds out whether it can be.
#if defined(__x86_64__) && \
    (!defined(_WIN32) || defined(__clang__) || defined(BAYESGPU_UNALIGNED_MOVES))
#define BAYESGPU_AVX
#endif

namespace bayesgpu::native {

constexpr size_t kTileRows = 64;
constexpr size_t kMaxLanes = 8;
constexpr size_t kPointsAtOnce = 4;

// The unit of storage, which keeps every vector load within a cache line.
struct alignas(64) Line {
  double values[kMaxLanes];
};

// Consecutive tiles, as pack_tiles() wrote them.
struct Chunk {
  const double* tiles;
  size_t rows;
  size_t columns;
  bool weighted;

  size_t tile_count() const { return ceil_div(rows, kTileRows); }
  size_t tile_size() const { return (columns + (weighted ? 2 : 1)) * kTileRows; }
  size_t scratch_lines() const {
    return (columns + 1) * kPointsAtOnce + tile_count() * kTileRows / kMaxLanes;
  }
};

struct FamilyKernels {
  // For each of up to kPointsAtOnce points, writes `columns` gradients, if wanted, then the value.
  void (*sweep)(const Chunk& chunk, const double* points, size_t count, bool with_gradient,
                Line* scratch, double* out);

  // Adds columns `first` to `end - 1` of the lower triangle to a columns x columns matrix.
  void (*curvature)(const Chunk& chunk, const double* point, size_t first, size_t end,
                    Line* scratch, double* matrix);
};

enum class MathFunction { kExp, kLog1p };

struct InstructionSet {
  const char* name;

  // Both pointers are null for an unknown family.
  FamilyKernels (*kernels)(const std::string& family);

  // The vector mathematics by itself, so that its accuracy can be measured.
  double (*compute)(MathFunction function, double x);
};

InstructionSet baseline_instructions();
InstructionSet avx2_instructions();
InstructionSet avx512_instructions();

// Those that this processor runs, the fastest last.
std::vector<InstructionSet> usable_instruction_sets();

}  // namespace bayesgpu::native
