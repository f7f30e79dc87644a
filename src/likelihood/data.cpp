#include "likelihood/data.h"

#include <algorithm>

#include "generated/family_list.h"

namespace bayesgpu {
namespace {

constexpr size_t kValuesPerTask = size_t{1} << 15;

// Four values are read before any is written, which lets the compiler make them one vector.
template <class Real, class Value>
void pack_run(Real* out, size_t count, Value value) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const double four[] = {value(i), value(i + 1), value(i + 2), value(i + 3)};
    _Pragma("GCC unroll 4") for (size_t k = 0; k < 4; ++k) out[i + k] = static_cast<Real>(four[k]);
  }
  for (; i < count; ++i) out[i] = static_cast<Real>(value(i));
}

template <class Real>
void pack_range(const Data& data, size_t start, size_t count, size_t tile_rows, Real* tiles) {
  const size_t tile_size = data.fields() * tile_rows;
  const auto pack_field = [&](auto value_of) {
    Real* out = tiles;
    for (size_t done = 0; done < count; done += tile_rows, out += tile_size) {
      const size_t first = data.first + start + done;
      if (data.row_map == nullptr && done + tile_rows <= count) {
        pack_run(out, tile_rows, [=](size_t i) { return value_of(first + i); });
        continue;
      }
      for (size_t i = 0; i < tile_rows; ++i) {
        out[i] = static_cast<Real>(value_of(data.user_row(start + std::min(done + i, count - 1))));
      }
    }
    tiles += tile_rows;
  };
  if (!data.sparse) {
    if (data.intercept) pack_field([](size_t) { return 1.0; });
    for (const Predictor& x : data.predictors) {
      const double inverse_scale = 1 / x.scale;
      pack_field([=](size_t row) { return (x.values[row] - x.centre) * inverse_scale; });
    }
  }
  for (const double* field : {data.response, data.weights, data.offset}) {
    if (field != nullptr) pack_field([=](size_t row) { return field[row]; });
  }
  for (const double* field : data.response_fields)
    pack_field([=](size_t row) { return field[row]; });
}

}  // namespace

size_t Data::total_entries() const {
  if (!sparse) return rows * columns();
  size_t total = 0;
  for (size_t row = 0; row < rows; ++row) total += entries(row);
  return total;
}

double Data::total_weight() const {
  if (weights == nullptr) return static_cast<double>(rows);
  double total = 0;
  for (size_t row = 0; row < rows; ++row) total += weight(row);
  return total;
}

size_t Family::own_mean_number() const {
#define NAME(family) #family,
  const std::vector<std::string> names{"", BAYESGPU_MEANS(NAME)};
#undef NAME
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? 0 : static_cast<size_t>(found - names.begin());
}

bool Family::has_tabulated_terms() const {
#define MATCH(name) \
  if (function() == #name) return !composition;
  BAYESGPU_TABULATED(MATCH)
#undef MATCH
  return false;
}

Data Data::dense_part() const {
  Data part = *this;
  if (sparse) part.predictors.resize(sparse->first);
  part.sparse.reset();
  return part;
}

Data Data::slice(size_t start, size_t count) const {
  Data part = *this;
  part.first += start;
  part.rows = std::min(count, rows - start);
  return part;
}

size_t Data::rows_within(size_t start, size_t limit) const {
  if (!sparse) return std::clamp<size_t>(limit / fields(), 1, rows - start);
  size_t count = 1;
  for (size_t total = entries(start); start + count < rows; ++count) {
    total += entries(start + count);
    if (total > limit) break;
  }
  return count;
}

template <class Real>
void pack_tiles(const Data& data, size_t tile_rows, Real* tiles, Workers& workers) {
  const size_t task_rows = ceil_div(kValuesPerTask, data.fields() * tile_rows) * tile_rows;
  workers.for_each(ceil_div(data.rows, task_rows), [&](size_t task, size_t) {
    const size_t start = task * task_rows;
    pack_range(data, start, std::min(task_rows, data.rows - start), tile_rows,
               tiles + start * data.fields());
  });
}

template void pack_tiles<float>(const Data&, size_t, float*, Workers&);
template void pack_tiles<double>(const Data&, size_t, double*, Workers&);

}  // namespace bayesgpu
