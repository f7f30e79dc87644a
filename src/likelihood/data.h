// A view of the user's data, which owns none of it, and its packing for a back end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "likelihood/composition.h"
#include "likelihood/likelihood.h"
#include "support/matrix.h"
#include "support/workers.h"

namespace bayesgpu {

// The most levels of an ordinal or categorical outcome.
constexpr size_t kMaxLevels = 100;

struct Family {
  std::string name;  // a file in inst/kernels/families, without its extension
  std::string link;
  size_t predictors = 1;
  size_t auxiliaries = 0;
  bool ordinal = false;  // the auxiliary parameters are thresholds, and the response a level from 0
  std::optional<Composition> composition = {};  // then `name` and `link` are its base family's

  std::string function() const { return name + "_" + link; }

  // Whether it is not composite, and has the function <family>_shared; <family>_<link>_tabulated.
  bool has_shared_terms() const;
  bool has_tabulated_terms() const;

  // Of an ordinal or categorical outcome, or else 0.
  size_t levels() const {
    if (ordinal) return auxiliaries + 1;
    return name == "categorical" ? predictors + 1 : 0;  // two levels have one predictor too
  }

  // Its place in BAYESGPU_MEANS, from 1; or 0 if its mean is the inverse link.
  size_t own_mean_number() const;
};

// Back ends store (value - centre) / scale, which keeps sums and curvature well conditioned. A
// sparse column's zeros are not stored, so it may have a centre only if it has none.
struct Predictor {
  const double* values = nullptr;  // null if it is sparse
  double centre = 0;
  double scale = 1;

  double stored(double value) const { return (value - centre) / scale; }
};

// Row i has the entries from starts[i] up to starts[i + 1], in the order of their predictors.
// The predictors before `first` are dense, as fixed effects are beside a group's indicators.
struct SparseRows {
  const int* starts;
  const int* predictors;
  const double* values;
  size_t first = 0;
};

struct Data {
  Family family;
  bool intercept = true;  // stored as column 0, a column of ones
  std::vector<Predictor> predictors;
  std::optional<SparseRows> sparse;
  const double* response = nullptr;
  // The response's other fields, but for those that only weigh a row. Rows that differ in one are
  // never merged, and have other hashes.
  std::vector<const double*> response_fields;
  const double* weights = nullptr;  // null when all are 1
  const double* offset = nullptr;   // null when all are 0

  // Of a composite family with several linear predictors: the one that each predictor is in. The
  // last columns may be two sets of `baseline` columns, which share their coefficients. The model
  // has those as its first auxiliary parameters. See likelihood/embedded.h.
  const int* owners = nullptr;
  size_t baseline = 0;

  // The view holds rows `first` to `first + rows - 1`: of `row_map` if there is one, which lists
  // the user's rows that count, or else of the user's own.
  const size_t* row_map = nullptr;
  size_t first = 0;
  size_t rows = 0;

  size_t first_predictor() const { return intercept ? 1 : 0; }
  size_t columns() const { return first_predictor() + predictors.size(); }

  // A back end's, and the model's.
  Shape shape() const { return {columns(), family.predictors, family.auxiliaries}; }
  Shape model_shape() const {
    if (owners == nullptr) return shape();
    return {columns() - 2 * baseline, 1, baseline + family.auxiliaries};
  }

  size_t owner(size_t column) const {
    if (owners == nullptr || column < first_predictor()) return 0;
    return static_cast<size_t>(owners[column - first_predictor()]);
  }

  // A tile holds the columns of dense data, the response, the weight and offset if there are, and
  // the response's other fields.
  size_t tile_columns() const { return sparse ? 0 : columns(); }
  size_t fields() const {
    return tile_columns() + 1 + (weights != nullptr ? 1 : 0) + (offset != nullptr ? 1 : 0) +
           response_fields.size();
  }

  size_t user_row(size_t row) const {
    return row_map != nullptr ? row_map[first + row] : first + row;
  }

  // These take a row of the view.
  double weight(size_t row) const { return weights != nullptr ? weights[user_row(row)] : 1; }
  double offset_of(size_t row) const { return offset != nullptr ? offset[user_row(row)] : 0; }

  // Calls `work(user_row, weight)` with functions like those two. Where all rows count alike, they
  // are ones that cost a loop nothing.
  template <class Work>
  auto with_row_functions(Work work) const {
    if (row_map == nullptr && weights == nullptr) {
      return work([start = first](size_t row) { return start + row; }, [](size_t) { return 1.0; });
    }
    return work([this](size_t row) { return user_row(row); },
                [this](size_t row) { return weight(row); });
  }

  size_t entries(size_t row) const {
    if (!sparse) return columns();
    const int* start = sparse->starts + user_row(row);
    return first_predictor() + sparse->first + static_cast<size_t>(start[1] - start[0]);
  }

  // Calls `visit(stored column, stored value)` for each entry, in order.
  template <class Visit>
  void for_each_entry(size_t row, Visit visit) const {
    const size_t source = user_row(row);
    if (intercept) visit(size_t{0}, 1.0);
    const size_t dense = sparse ? sparse->first : predictors.size();
    for (size_t j = 0; j < dense; ++j)
      visit(first_predictor() + j, predictors[j].stored(predictors[j].values[source]));
    if (sparse) for_each_sparse_entry(row, visit);
  }

  // The same for those that follow the dense columns.
  template <class Visit>
  void for_each_sparse_entry(size_t row, Visit visit) const {
    const int* start = sparse->starts + user_row(row);
    for (int e = start[0]; e < start[1]; ++e) {
      const auto j = static_cast<size_t>(sparse->predictors[e]);
      visit(first_predictor() + j, predictors[j].stored(sparse->values[e]));
    }
  }

  // The same rows without their sparse columns.
  Data dense_part() const;

  size_t total_entries() const;
  double total_weight() const;

  // Up to `count` rows, from row `start` of this view.
  Data slice(size_t start, size_t count) const;

  // The rows from `start` on that hold at most `limit` entries, or one row if that holds more.
  size_t rows_within(size_t start, size_t limit) const;
};

// Writes the rows as tiles: `tile_rows` values of the first field, then of the second, and so on.
// The last row is repeated to fill the last tile, so padding is never less finite than the data.
template <class Real>
void pack_tiles(const Data& data, size_t tile_rows, Real* tiles, Workers& workers);

// A sparse matrix as lines, which are rows or pieces of columns.
template <class Real, class Offset>
struct Lines {
  std::vector<Offset> starts;  // one more than there are lines
  std::vector<uint32_t> indices;
  std::vector<Real> values;
};

// It leaves out the dense columns of sparse data if they are `tiled`.
template <class Real, class Offset>
Lines<Real, Offset> pack_rows(const Data& data, const Workers& workers, bool tiled = false) {
  const size_t skipped = tiled ? data.first_predictor() + data.sparse->first : 0;
  Lines<Real, Offset> lines;
  lines.starts.reserve(data.rows + 1);
  lines.indices.reserve(data.total_entries() - skipped * data.rows);
  lines.values.reserve(lines.indices.capacity());
  lines.starts.push_back(0);
  const auto add = [&](size_t column, double value) {
    lines.indices.push_back(static_cast<uint32_t>(column));
    lines.values.push_back(static_cast<Real>(value));
  };
  for (size_t row = 0; row < data.rows; ++row) {
    tiled ? data.for_each_sparse_entry(row, add) : data.for_each_entry(row, add);
    lines.starts.push_back(static_cast<Offset>(lines.values.size()));
    workers.check_interrupt_at(row);
  }
  return lines;
}

}  // namespace bayesgpu
