// X' W X for rows with group-level terms. It holds a level's own sums, and those that it shares
// with each level that it has rows in common with.
#pragma once

#include "likelihood/data.h"

namespace bayesgpu::native {

// The columns of one grouping factor. Every row has an entry in each of one level's, and the
// factors' entries are its last.
struct FactorColumns {
  size_t first;
  size_t levels;
  size_t width;
};

// The matrix's lines for some consecutive levels. A *block* of columns is the fixed ones, or a
// factor's. Each line is stored as one line for each block.
struct Band {
  size_t block;
  size_t first;
  size_t count;
  Lines<double, size_t> lines = {};
};

struct LevelProducts {
  size_t blocks = 1;
  Matrix fixed;  // among the fixed columns, which come first
  std::vector<Band> bands;
  Vector diagonal;
};

LevelProducts level_products(const Data& data, const std::vector<FactorColumns>& factors,
                             Workers& workers);

}  // namespace bayesgpu::native
