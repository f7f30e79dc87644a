// A view of the user's data, which owns none of it, and its packing for a back end.
#pragma once

#include <string>
#include <vector>

#include "support/matrix.h"
#include "support/workers.h"

namespace bayesgpu {

// Back ends store (value - centre) / scale, which keeps sums and curvature well conditioned.
struct Predictor {
  const double* values = nullptr;
  double centre = 0;
  double scale = 1;
};

struct Data {
  std::string family;  // a file in inst/kernels/families, without its extension
  std::vector<Predictor> predictors;
  const double* response = nullptr;
  const double* weights = nullptr;  // null when all are 1

  // The view holds rows `first` to `first + rows - 1`: of `row_map` if there is one, which lists
  // the user's rows that count, or else of the user's own.
  const size_t* row_map = nullptr;
  size_t first = 0;
  size_t rows = 0;

  // The intercept is stored column 0, a column of ones.
  size_t columns() const { return predictors.size() + 1; }

  // What is stored for a row: its columns, the response, and the weight if there is one.
  size_t fields() const { return columns() + (weights != nullptr ? 2 : 1); }

  size_t user_row(size_t row) const {
    return row_map != nullptr ? row_map[first + row] : first + row;
  }

  // Up to `count` rows, from row `offset` of this view.
  Data slice(size_t offset, size_t count) const;
};

// Writes the rows as tiles: `tile_rows` values of the first field, then of the second, and so on.
// The last row is repeated to fill the last tile, so padding is never less finite than the data.
template <class Real>
void pack_tiles(const Data& data, size_t tile_rows, Real* tiles, Workers& workers);

}  // namespace bayesgpu
