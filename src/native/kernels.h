// The native back end's inner loops, built once for each instruction set.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "generated/family_list.h"
#include "likelihood/data.h"
#include "likelihood/pointwise.h"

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

// Consecutive tiles, as pack_tiles() wrote them, and for sparse data their rows' entries.
struct Chunk {
  size_t family;  // from InstructionSet::find_family()
  Shape shape;
  bool ordinal;
  bool weighted;
  bool has_offset;
  size_t rows;
  const double* tiles;
  const size_t* starts;  // null for dense data
  const uint32_t* indices;
  const double* values;
  size_t dense_columns = 0;  // of sparse data: the first few, which are in the tiles
  const Composition* composition = nullptr;
  size_t fields = 0;              // of the response, which end a tile
  const size_t* owned = nullptr;  // if not null, where each linear predictor's dense columns start

  size_t first_column(size_t a) const { return owned != nullptr ? owned[a] : 0; }
  size_t end_column(size_t a) const { return owned != nullptr ? owned[a + 1] : tile_columns(); }

  size_t tile_columns() const { return starts != nullptr ? dense_columns : shape.columns; }
  size_t tile_count() const { return ceil_div(rows, kTileRows); }
  size_t tile_size() const {
    return (tile_columns() + 1 + (weighted ? 1 : 0) + (has_offset ? 1 : 0) + fields) * kTileRows;
  }

  // Scratch memory holds sums for the coefficients, the linear predictors of a tile, and each row's
  // curvature. Dense sums take a vector for each point; sparse ones a double, beside a copy of it
  // and the sum of its rows' values.
  size_t dense_sum_lines() const { return tile_columns() * shape.predictors * kPointsAtOnce; }
  size_t sum_lines() const {
    return dense_sum_lines() + (starts != nullptr ? 2 * shape.coefficients() : 0);
  }
  size_t scratch_lines() const {
    return sum_lines() + (shape.predictors * kPointsAtOnce + tile_count()) * kTileRows / kMaxLanes;
  }
};

struct SweepJob {
  bool with_gradient;
  bool by_column;  // see Evaluation
};

// Asks for part of X' diag(h) X, for the linear predictors a and b.
struct GramRequest {
  const double* point;
  RowCurvature kind;
  size_t a;
  size_t b;
  bool only_diagonal;
  size_t first;  // the columns that are wanted; sparse data and a diagonal give them all
  size_t end;
};

// A tile's worth of draws, of which the first `count` are real.
struct DrawTile {
  size_t family;
  size_t tabulated;  // its other terms, or kNoFamily
  size_t link;       // its place in BAYESGPU_LINKS
  size_t own_mean;   // from own_mean_number()
  Shape shape;
  size_t levels;
  bool ordinal;
  Quantity quantity;  // for random outcomes, mu or each level's probability is filled in
  size_t width;       // see Question
  const double* draws;
  size_t stride;  // from one variable's draws to the next's
  const double* shared_terms;
  size_t first;  // the tile's place in a series
  size_t count;
  size_t series_step;
  const Composition* composition;
};

struct DrawRow {
  size_t entries;
  const uint32_t* indices;
  const double* values;
  double y;
  double offset;
  double weight;
  double addend;
  double* out;  // its series, each of whole tiles and aligned as a Line is
  double fields[MAX_FIELDS] = {};
};

enum class MathFunction { kExp, kExpm1, kLog, kLog1p, kAtan };

constexpr size_t kNoFamily = ~size_t{0};

struct InstructionSet {
  const char* name;

  // Takes Family::function(). Gives kNoFamily for an unknown one.
  size_t (*find_family)(const std::string& function);

  // For each of up to kPointsAtOnce points, writes the gradient and each column's value, if
  // wanted, then the value.
  void (*sweep)(const Chunk& chunk, const double* points, size_t count, SweepJob job, Line* scratch,
                double* out);

  // Adds to the lower triangle of a columns x columns matrix, or to one column for a diagonal.
  void (*gram)(const Chunk& chunk, const GramRequest& request, Line* scratch, double* matrix);

  // For each dense row x, with padding: x' anchor, and the squared length of x' directions, which
  // is upper triangular and has zero columns up to a multiple of kPointsAtOnce.
  void (*place_rows)(const Chunk& chunk, const double* anchor, const double* directions, Line* eta,
                     Line* squares);

  void (*fill_draws)(const DrawTile& tile, const DrawRow* rows, size_t count);

  // For such a series. See inst/kernels/series/order.cl.
  void (*exp_of_gaps)(double* values, int count, double from);

  // The vector mathematics by itself, so that its accuracy can be measured.
  double (*compute)(MathFunction function, double x);
};

InstructionSet baseline_instructions();
InstructionSet avx2_instructions();
InstructionSet avx512_instructions();

// Those that this processor runs, the fastest last.
std::vector<InstructionSet> usable_instruction_sets();

}  // namespace bayesgpu::native
