#include "likelihood/data.h"

#include <algorithm>

namespace bayesgpu {
namespace {

constexpr size_t kValuesPerTask = size_t{1} << 15;

template <class Real>
void pack_range(const Data& data, size_t tile_rows, Real* tiles) {
  const size_t tile_count = ceil_div(data.rows, tile_rows);
  std::vector<size_t> source(tile_count * tile_rows);
  for (size_t i = 0; i < source.size(); ++i) source[i] = data.user_row(std::min(i, data.rows - 1));

  const size_t tile_size = data.fields() * tile_rows;
  const auto pack_field = [&](size_t field, auto value_of) {
    for (size_t tile = 0; tile < tile_count; ++tile) {
      Real* out = tiles + tile * tile_size + field * tile_rows;
      const size_t* rows = &source[tile * tile_rows];
      for (size_t i = 0; i < tile_rows; ++i) out[i] = static_cast<Real>(value_of(rows[i]));
    }
  };
  size_t field = 0;
  pack_field(field++, [](size_t) { return 1.0; });
  for (const Predictor& x : data.predictors) {
    const double inverse_scale = 1 / x.scale;
    pack_field(field++, [=](size_t row) { return (x.values[row] - x.centre) * inverse_scale; });
  }
  pack_field(field++, [&](size_t row) { return data.response[row]; });
  if (data.weights != nullptr) pack_field(field, [&](size_t row) { return data.weights[row]; });
}

}  // namespace

Data Data::slice(size_t offset, size_t count) const {
  Data part = *this;
  part.first += offset;
  part.rows = std::min(count, rows - offset);
  return part;
}

template <class Real>
void pack_tiles(const Data& data, size_t tile_rows, Real* tiles, Workers& workers) {
  const size_t task_rows = ceil_div(kValuesPerTask, data.fields() * tile_rows) * tile_rows;
  workers.for_each(ceil_div(data.rows, task_rows), [&](size_t task, size_t) {
    const size_t offset = task * task_rows;
    pack_range(data.slice(offset, task_rows), tile_rows, tiles + offset * data.fields());
  });
}

template void pack_tiles<float>(const Data&, size_t, float*, Workers&);
template void pack_tiles<double>(const Data&, size_t, double*, Workers&);

}  // namespace bayesgpu
