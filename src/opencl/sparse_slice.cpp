#include "opencl/sparse_slice.h"

#include <algorithm>
#include <numeric>

namespace bayesgpu::opencl {
namespace {

// Columns are cut into pieces, so that a long one does not hold up the rest.
constexpr uint32_t kPieceEntries = 1024;
constexpr size_t kColumnsTogether = 4;  // as in inst/kernels/sparse.cl
constexpr size_t kMaxLanes = 32;
constexpr double kEntriesPerLane = 4;

// As in inst/kernels/sparse.cl.
struct Range {
  Range(size_t from, size_t to, size_t of)
      : first(as_int(from)), end(as_int(to)), all(as_int(of)) {}
  cl_int first;
  cl_int end;
  cl_int all;
};

// Suits the line that a typical entry is in, which is longer than the typical line.
size_t lanes_for(const std::vector<uint32_t>& starts, double entries_per_lane) {
  double squares = 0;
  for (size_t line = 0; line + 1 < starts.size(); ++line) {
    const double length = starts[line + 1] - starts[line];
    squares += length * length;
  }
  const double wanted = squares / std::max<double>(starts.back(), 1) / entries_per_lane;
  size_t lanes = 1;
  while (lanes < kMaxLanes && static_cast<double>(2 * lanes) <= wanted) lanes *= 2;
  return lanes;
}

// Each line is a whole column.
template <class Real>
Lines<Real, uint32_t> transposed(const Lines<Real, uint32_t>& rows, size_t columns,
                                 const Workers& workers) {
  Lines<Real, uint32_t> lines;
  lines.starts.assign(columns + 1, 0);
  for (const uint32_t column : rows.indices) ++lines.starts[column + 1];
  std::partial_sum(lines.starts.begin(), lines.starts.end(), lines.starts.begin());
  lines.indices.resize(lines.starts.back());
  lines.values.resize(lines.starts.back());
  std::vector<uint32_t> next = lines.starts;
  for (uint32_t row = 0; row + 1 < rows.starts.size(); ++row) {
    for (uint32_t entry = rows.starts[row]; entry < rows.starts[row + 1]; ++entry) {
      const uint32_t place = next[rows.indices[entry]]++;
      lines.indices[place] = row;
      lines.values[place] = rows.values[entry];
    }
    workers.check_interrupt_at(row);
  }
  return lines;
}

// Turns the starts of columns into those of pieces, and returns each column's first piece. Each of
// the `dense` columns gets `dense_pieces`, which are empty.
std::vector<uint32_t> cut_into_pieces(std::vector<uint32_t>& starts, size_t dense,
                                      size_t dense_pieces) {
  std::vector<uint32_t> pieces;
  std::vector<uint32_t> first_piece{0};
  for (size_t column = 0; column + 1 < starts.size(); ++column) {
    pieces.insert(pieces.end(), column < dense ? dense_pieces : 1, starts[column]);
    while (pieces.back() + kPieceEntries < starts[column + 1])
      pieces.push_back(pieces.back() + kPieceEntries);
    first_piece.push_back(static_cast<uint32_t>(pieces.size()));
  }
  pieces.push_back(starts.back());
  starts = std::move(pieces);
  return first_piece;
}

}  // namespace

SparseSlice::SparseSlice(const Data& data, const SliceContext& context)
    : Slice(data, context),
      row_product_(context.program, "row_product"),
      dense_pieces_(context.program, "dense_pieces"),
      sparse_pieces_(context.program, "sparse_pieces"),
      join_pieces_(context.program, "join_pieces"),
      weigh_rows_(context.program, "weigh_rows"),
      row_values_(context.program, "row_values"),
      sum_lines_(context.program, "sum_lines") {
  if (!data.family.composition) chain_rows_ = {context.program, "chain_rows"};
  allocate_sums(parts_ * tally_sums(max_batches_),
                gradient_sums(max_batches_) + tally_sums(max_batches_));
  if (plan_.single) {
    upload_entries<float>(data);
  } else {
    upload_entries<double>(data);
  }
  piece_sums_ = queue_.allocate(max_batches_ * plan_.shape.predictors * by_piece_.count *
                                plan_.stream_bytes());
}

template <class Real>
void SparseSlice::upload_entries(const Data& data) {
  const auto rows = pack_rows<Real, uint32_t>(data, workers_, true);
  by_row_ = upload_lines(rows);
  Lines<Real, uint32_t> columns = transposed(rows, data.columns(), workers_);
  first_pieces_ = cut_into_pieces(columns.starts, tile_columns_, ceil_div(rows_, kPieceEntries));
  by_piece_ = upload_lines(columns);
  first_piece_ = queue_.upload(first_pieces_);
  join_lanes_ = lanes_for(first_pieces_, 1);
}

template <class Real>
SparseSlice::DeviceLines SparseSlice::upload_lines(const Lines<Real, uint32_t>& lines) {
  return {queue_.upload(lines.starts), queue_.upload(lines.indices), queue_.upload(lines.values),
          lines.starts.size() - 1, lanes_for(lines.starts, kEntriesPerLane)};
}

void SparseSlice::start_sweep(size_t batches) {
  start_product(batches * plan_.shape.predictors, stage_);
  finish_sweep(batches);
}

void SparseSlice::finish_sweep(size_t batches) {
  const size_t streams = batches * plan_.shape.predictors;
  start_slopes(batches, tally_sums(batches), 0);
  start_transposed(streams, false, all_columns());
  start_total(parts_, tally_sums(batches), gradient_sums(batches));
}

void SparseSlice::start_product(size_t streams, const cl::Buffer& eta) {
  start_row_product(streams, true, eta);
}

void SparseSlice::start_row_product(size_t streams, bool whole, const cl::Buffer& eta) {
  const DeviceLines& x = by_row_;
  const size_t lanes = whole ? x.lanes : 1;
  queue_.launch(row_product_, ceil_div(rows_ * lanes, plan_.group) * streams, plan_.group, tiles_,
                as_long(rows_), plan_.tiling(), x.starts, x.indices, x.values,
                as_int(whole ? 1 : 0), as_int(lanes), points_, as_long(plan_.shape.columns),
                as_int(streams), eta);
}

void SparseSlice::start_transposed(size_t streams, bool squared, ColumnRange columns) {
  const DeviceLines& x = by_piece_;
  if (columns.first < tile_columns_) {
    const size_t groups = ceil_div(first_pieces_[1] * kMaxLanes, plan_.group);
    queue_.launch(dense_pieces_, groups * ceil_div(tile_columns_, kColumnsTogether) * streams,
                  plan_.group, tiles_, as_long(rows_), plan_.tiling(), as_int(kPieceEntries),
                  as_int(kMaxLanes), as_int(squared ? 1 : 0), stage_, as_int(streams),
                  as_long(x.count), piece_sums_);
  }
  const size_t first = first_pieces_[std::max(columns.first, tile_columns_)];
  const size_t end = first_pieces_[columns.end];
  if (first < end) {
    queue_.launch(sparse_pieces_, ceil_div((end - first) * x.lanes, plan_.group) * streams,
                  plan_.group, x.starts, x.indices, x.values, Range(first, end, x.count),
                  as_int(x.lanes), as_int(squared ? 1 : 0), stage_, as_long(rows_), as_int(streams),
                  piece_sums_);
  }
  queue_.launch(join_pieces_,
                ceil_div((columns.end - columns.first) * join_lanes_, plan_.group) * streams,
                plan_.group, first_piece_, Range(columns.first, columns.end, plan_.shape.columns),
                as_int(join_lanes_), piece_sums_, as_int(streams), totals_);
}

void SparseSlice::start_weighing(const cl::Buffer& h, size_t streams, bool replace) {
  queue_.launch(weigh_rows_, ceil_div(rows_, plan_.group), plan_.group, h, as_long(rows_),
                as_int(streams), as_int(replace ? 1 : 0), stage_);
}

void SparseSlice::allocate_line_sums() {
  if (host_line_sums_ != nullptr) return;
  const size_t pieces = by_piece_.count - first_pieces_[tile_columns_];
  const size_t bytes = max_batches_ * pieces * kBatchPoints * kWideBytes;
  row_sums_ = queue_.allocate(max_batches_ * rows_ * plan_.stream_bytes());
  line_sums_ = queue_.allocate(bytes);
  host_line_sums_ = queue_.pinned(bytes);
}

void SparseSlice::start_line_sums(size_t batches, ColumnRange columns) {
  const size_t first = first_pieces_[columns.first];
  const size_t pieces = first_pieces_[columns.end] - first;
  const size_t lanes = std::min(by_piece_.lanes, plan_.group / kBatchPoints);
  queue_.launch(sum_lines_, ceil_div(batches * pieces * kBatchPoints * lanes, plan_.group),
                plan_.group, by_piece_.starts, by_piece_.indices, as_long(first), as_long(pieces),
                as_int(lanes), row_sums_, as_long(rows_), as_int(batches), line_sums_);
}

void SparseSlice::start_sweep_by_column(size_t batches) {
  const size_t pieces = by_piece_.count - first_pieces_[tile_columns_];
  allocate_line_sums();
  start_product(batches * plan_.shape.predictors, stage_);
  queue_.launch(row_values_, ceil_div(batches * rows_ * kBatchPoints, plan_.group), plan_.group,
                tiles_, as_long(rows_), plan_.tiling(), points_, as_int(plan_.padded_columns()),
                as_int(batches), stage_, row_sums_);
  start_line_sums(batches, {tile_columns_, plan_.shape.columns});
  queue_.read(line_sums_, 0, batches * pieces * kBatchPoints * kWideBytes, host_line_sums_);
  finish_sweep(batches);
}

SparseSlice::ChainBuffers SparseSlice::share_with_chains(size_t batches) {
  allocate_line_sums();
  if (batches > dense_batches_) {
    dense_product_ =
        queue_.allocate(batches * plan_.shape.predictors * rows_ * plan_.stream_bytes());
    dense_batches_ = batches;
  }
  return {points_, totals_, first_piece_, line_sums_};
}

void SparseSlice::start_dense_product(size_t batches) {
  start_row_product(batches * plan_.shape.predictors, false, dense_product_);
}

void SparseSlice::start_chain_pass(size_t batches, const ChainPass& pass) {
  const size_t streams = batches * plan_.shape.predictors;
  const DeviceLines& x = by_row_;
  const bool with_slopes = pass.columns.first < pass.columns.end;
  queue_.launch(chain_rows_, parts_ * batches, plan_.group, tiles_, as_long(rows_), plan_.tiling(),
                x.starts, x.indices, x.values, points_, as_int(plan_.shape.columns),
                as_int(batches), dense_product_, as_int(with_slopes ? 1 : 0), stage_,
                as_int(pass.column_values ? 1 : 0), row_sums_, as_int(pass.tallies ? 1 : 0),
                partials_);
  if (pass.column_values) start_line_sums(batches, pass.columns);
  if (with_slopes) start_transposed(streams, false, pass.columns);
  if (pass.tallies) start_total(parts_, tally_sums(batches), gradient_sums(batches));
}

void SparseSlice::add_column_values(Evaluation& evaluation, size_t first, size_t count) {
  const size_t skipped = first_pieces_[tile_columns_];
  const size_t pieces = by_piece_.count - skipped;
  for (size_t p = 0; p < count; ++p) {
    const size_t start = p / kBatchPoints * pieces * kBatchPoints + p % kBatchPoints;
    for (size_t j = tile_columns_; j < plan_.shape.columns; ++j) {
      for (size_t piece = first_pieces_[j]; piece < first_pieces_[j + 1]; ++piece) {
        evaluation.column_values(j, first + p) +=
            wide_value(host_line_sums_, start + (piece - skipped) * kBatchPoints);
      }
    }
  }
}

// Column j of the product is X' (h X e_j), so a pass's own kernels give four for each stream.
void SparseSlice::add_gram(const cl::Buffer& h, const CurvatureBlock& block) {
  const size_t columns = plan_.shape.columns;
  const size_t stream_size = columns * kBatchPoints;
  queue_.finish();
  if (block.only_diagonal()) {
    start_weighing(h, 1, true);
    start_transposed(1, true, all_columns());
    start_read(stream_size);
    queue_.finish();
    for (size_t j = 0; j < columns; ++j) block.add(j, j, total(j * kBatchPoints));
    return;
  }
  const size_t step = max_batches_ * plan_.shape.predictors * kBatchPoints;
  const auto place = [&](size_t point, size_t column) {
    return point / kBatchPoints * stream_size + column * kBatchPoints + point % kBatchPoints;
  };
  for (size_t first = 0; first < columns; first += step) {
    const size_t count = std::min(step, columns - first);
    const size_t streams = ceil_div(count, kBatchPoints);
    send_points(streams * stream_size, [&](auto set) {
      for (size_t p = 0; p < count; ++p) set(place(p, first + p), 1);
    });
    start_product(streams, stage_);
    start_weighing(h, streams, false);
    start_transposed(streams, false, all_columns());
    start_read(streams * stream_size);
    queue_.finish();
    for (size_t p = 0; p < count; ++p) {
      for (size_t i = first + p; i < columns; ++i) block.add(i, first + p, total(place(p, i)));
    }
    workers_.check_interrupt();
  }
}

}  // namespace bayesgpu::opencl
