#include "native/cross_products.h"

#include <algorithm>
#include <utility>

#include "native/native_likelihood.h"

namespace bayesgpu::native {
namespace {

// These fix the order of the sums, so they do not depend on the number of threads.
constexpr size_t kValuesPerSlice = size_t{1} << 15;
constexpr size_t kMinRowsPerColumn = 2;  // in a slice, so that adding its matrix costs little
constexpr size_t kMaxParts = 256;
constexpr size_t kPartValues = size_t{1} << 22;
constexpr size_t kValuesInCache = size_t{1} << 17;

// Packs a few tiles at a time into `memory`, which one thread keeps.
void add_dense(const Data& data, std::vector<Line>& memory, Matrix& sum) {
  static const InstructionSet instructions = usable_instruction_sets().back();
  const size_t step = ceil_div(kValuesInCache, data.fields() * kTileRows) * kTileRows;
  Workers alone(1);
  for (size_t first = 0; first < data.rows; first += step) {
    const Data some = data.slice(first, step);
    Chunk chunk{0,       some.shape(), false,  some.weights != nullptr, false, some.rows, nullptr,
                nullptr, nullptr,      nullptr};
    const size_t tile_lines = chunk.tile_count() * chunk.tile_size() / kMaxLanes;
    memory.resize(std::max(memory.size(), tile_lines + chunk.scratch_lines()));
    auto* tiles = reinterpret_cast<double*>(memory.data());
    pack_tiles(some, kTileRows, tiles, alone);
    chunk.tiles = tiles;
    instructions.gram(chunk, {nullptr, RowCurvature::kUnit, 0, 0, false, 0, some.columns()},
                      memory.data() + tile_lines, sum.column(0));
  }
}

void add_sparse(const Data& data, Matrix& sum) {
  Workers alone(1);
  Evaluation unit(Want::kCurvature, data.columns(), 1);
  unit.row_curvature = RowCurvature::kUnit;
  make_likelihood(data, alone)->evaluate(unit);
  sum += unit.curvature;
}

}  // namespace

Matrix cross_products(const Data& data, Workers& workers) {
  Data plain = data;
  plain.family = {"poisson", "log"};  // any would do
  plain.offset = nullptr;
  plain.response_fields.clear();
  plain.owners = nullptr;
  plain.baseline = 0;
  const size_t side = data.columns();
  const size_t rows = std::max(kValuesPerSlice / side, kMinRowsPerColumn * side);
  const size_t slices = ceil_div(data.rows, rows);
  std::vector<Matrix> sums(
      std::min({std::max<size_t>(kPartValues / (side * side), 1), kMaxParts, slices}));
  std::vector<std::vector<Line>> memory(workers.size());
  for (size_t first = 0; first < slices; first += sums.size()) {
    workers.for_each(std::min(sums.size(), slices - first), [&](size_t part, size_t worker) {
      if (first == 0) sums[part].reset(side, side);
      const Data slice = plain.slice((first + part) * rows, rows);
      data.sparse ? add_sparse(slice, sums[part]) : add_dense(slice, memory[worker], sums[part]);
    });
  }
  for (size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return std::move(sums[0]);
}

}  // namespace bayesgpu::native
