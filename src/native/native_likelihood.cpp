#include "native/native_likelihood.h"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "likelihood/curvature_block.h"
#include "native/host_terms.h"
#include "support/machine.h"

namespace bayesgpu::native {
namespace {

// Rows are summed chunk by chunk, and the chunks in order. These sizes fix that order, so they
// depend on the data's shape alone, never on the number of threads.
constexpr size_t kValuesPerChunk = size_t{1} << 16;
constexpr size_t kMinTilesPerChunk = 4;
constexpr size_t kMinChunks = 16;
constexpr size_t kRowsWorthAThread = 1024;
constexpr size_t kEntriesWorthAThread = 4096;
constexpr size_t kMinEntriesPerColumn = 16;  // in a sparse chunk, whose sums cover every column
constexpr size_t kMaxCurvatureParts = 64;
constexpr size_t kCurvaturePartValues = size_t{1} << 20;

constexpr size_t kPointsPerTask = 32;
constexpr size_t kTasksPerPass = 64;  // where there are few chunks, threads share the points too
constexpr size_t kSumsPerTask = 16384;
constexpr size_t kPanelColumns = 32;

// Chunks of one size, and an even number of them, keep threads equally busy.
size_t entries_per_chunk(const Data& data) {
  const size_t total = data.total_entries();
  if (total <= 2 * kEntriesWorthAThread) return kValuesPerChunk;
  const size_t most =
      std::max(std::clamp(total / kMinChunks, kEntriesWorthAThread, kValuesPerChunk),
               kMinEntriesPerColumn * data.columns());
  return ceil_div(total, 2 * ceil_div(total, 2 * most)) + kTileRows * ceil_div(total, data.rows);
}

size_t chunk_rows(const Data& data, size_t start, size_t sparse_entries) {
  // Few and narrow rows are still worth sharing out, as most of their cost is the family's.
  size_t rows = std::min(kValuesPerChunk / data.fields(),
                         std::max(kRowsWorthAThread, data.rows / kMinChunks));
  if (data.sparse) rows = data.rows_within(start, sparse_entries);
  const size_t left = data.rows - start;
  return rows >= left ? left
                      : std::min(std::max(kMinTilesPerChunk, rows / kTileRows) * kTileRows, left);
}

// What the tiles hold. Of sparse data that is not categorical, that is its dense columns too.
Data tiled_part(const Data& data) {
  return data.family.predictors == 1 || data.family.composition ? data.dense_part() : data;
}

// As Chunk::owned, or empty if the linear predictors share columns or take them in turns.
std::vector<size_t> owned_columns(const Data& tiled) {
  std::vector<size_t> owners(tiled.owners != nullptr ? tiled.tile_columns() : 0);
  for (size_t j = 0; j < owners.size(); ++j) owners[j] = tiled.owner(j);
  if (owners.empty() || !std::is_sorted(owners.begin(), owners.end())) return {};
  std::vector<size_t> starts;
  for (size_t a = 0; a <= tiled.family.predictors; ++a) {
    const auto place = std::lower_bound(owners.begin(), owners.end(), a);
    starts.push_back(static_cast<size_t>(place - owners.begin()));
  }
  return starts;
}

class NativeLikelihood : public Likelihood {
 public:
  NativeLikelihood(const Data& data, Workers& workers, const InstructionSet& instructions)
      : workers_(workers), instructions_(instructions), family_(data.family), shape_(data.shape()) {
    const Composition* composition = family_.composition ? &*family_.composition : nullptr;
    const size_t family = instructions.find_family(data.family.function());
    if (family == kNoFamily && composition == nullptr)
      throw std::invalid_argument("No family " + data.family.function());

    const Data tiled = tiled_part(data);
    // Left uninitialised, so that pages are first touched by the threads that pack them.
    const size_t lines = ceil_div(data.rows, kTileRows) * tiled.fields() * kTileRows / kMaxLanes;
    storage_.reset(new Line[lines]);  // NOLINT(modernize-make-unique)
    prefer_huge_pages(storage_.get(), lines * sizeof(Line));
    auto* tiles = reinterpret_cast<double*>(storage_.get());
    pack_tiles(tiled, kTileRows, tiles, workers);
    if (data.sparse) entries_ = pack_rows<double, size_t>(data, workers, !tiled.sparse);

    owned_ = owned_columns(tiled);
    const size_t sparse_entries = data.sparse ? entries_per_chunk(data) : 0;
    for (size_t row = 0; row < data.rows; row += chunks_.back().rows) {
      chunks_.push_back({family, shape_, data.family.ordinal, data.weights != nullptr,
                         data.offset != nullptr, chunk_rows(data, row, sparse_entries),
                         tiles + row * tiled.fields(),
                         data.sparse ? &entries_.starts[row] : nullptr, entries_.indices.data(),
                         entries_.values.data(), tiled.tile_columns(), composition,
                         data.response_fields.size(), owned_.empty() ? nullptr : owned_.data()});
      scratch_lines_ = std::max(scratch_lines_, chunks_.back().scratch_lines());
    }
    scratch_.resize(workers.size());
  }

  Shape shape() const override { return shape_; }
  double resolution() const override { return kDoubleResolution; }

  // The caller's thread is one of the workers, so the work waits until devices have theirs.
  void submit(const Evaluation& /*evaluation*/) override {}

  void await(Evaluation& evaluation) override {
    if (evaluation.wants_curvature()) {
      for_each_block(evaluation, shape_, family_,
                     [&](const CurvatureBlock& block) { add_gram(block); });
      return;
    }
    const size_t most = kPointsPerTask * ceil_div(kTasksPerPass, chunks_.size() + 1);
    for (size_t first = 0; first < evaluation.count(); first += most) {
      add_pass(evaluation, first, std::min(most, evaluation.count() - first));
    }
  }

 private:
  // It grows with the columns, and a few rows keep only one worker busy.
  Line* scratch(size_t worker) {
    scratch_[worker].resize(scratch_lines_);
    return scratch_[worker].data();
  }

  void add_pass(Evaluation& evaluation, size_t first, size_t count) {
    const SweepJob job{evaluation.want == Want::kGradient, evaluation.by_column};
    const size_t slopes = job.with_gradient ? shape_.size() : 0;
    const size_t columns = job.by_column ? shape_.columns : 0;
    const size_t outputs = slopes + columns + 1;
    if (partials_.rows() != count * outputs) partials_.reset(count * outputs, chunks_.size());
    // Each pass starts where the last one ended, on the rows that are still in cache.
    backwards_ = !backwards_;
    const size_t step = points_per_task(count);
    const size_t blocks = ceil_div(count, step);
    workers_.for_each(chunks_.size() * blocks, [&](size_t task, size_t worker) {
      const size_t chunk = backwards_ ? chunks_.size() - 1 - task / blocks : task / blocks;
      const size_t end = std::min(count, (task % blocks + 1) * step);
      for (size_t p = task % blocks * step; p < end; p += kPointsAtOnce) {
        instructions_.sweep(chunks_[chunk], evaluation.points.column(first + p),
                            std::min(kPointsAtOnce, end - p), job, scratch(worker),
                            partials_.column(chunk) + p * outputs);
      }
    });
    const auto add_partials = [&](size_t p, size_t from, size_t size, double* out) {
      for (size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
        const double* partial = partials_.column(chunk) + p * outputs + from;
        for (size_t j = 0; j < size; ++j) out[j] += partial[j];
      }
    };
    const size_t together = ceil_div(kSumsPerTask, outputs * chunks_.size() + 1);
    workers_.for_ranges(count, together, [&](size_t p, size_t end) {
      for (; p < end; ++p) {
        if (slopes > 0) add_partials(p, 0, slopes, evaluation.gradients.column(first + p));
        if (columns > 0)
          add_partials(p, slopes, columns, evaluation.column_values.column(first + p));
        add_partials(p, slopes + columns, 1, &evaluation.values[first + p]);
      }
    });
  }

  // Many levels make chunks long and few. Threads that would idle then share a chunk's points.
  size_t points_per_task(size_t count) const {
    if (entries_.starts.empty() || entries_.values.size() < kValuesPerChunk) return kPointsPerTask;
    const size_t sharers = std::max<size_t>(workers_.size() / chunks_.size(), 1);
    return std::min(kPointsPerTask, ceil_div(count, sharers));
  }

  // A task is one panel of columns for one chunk. Narrow data has few panels, so several chunks
  // run at once, each into a matrix of its own.
  void add_gram(const CurvatureBlock& block) {
    const size_t columns = shape_.columns;
    const size_t width = block.only_diagonal() ? 1 : columns;
    const size_t panels = entries_.starts.empty() ? ceil_div(width, kPanelColumns) : 1;
    const size_t parts = std::min(
        {ceil_div(kCurvaturePartValues, columns * width), kMaxCurvatureParts, chunks_.size()});
    std::vector<Matrix> sums(parts, Matrix(columns, width));
    for (size_t first = 0; first < chunks_.size(); first += parts) {
      const size_t count = std::min(parts, chunks_.size() - first);
      workers_.for_each(count * panels, [&](size_t task, size_t worker) {
        const size_t part = task / panels;
        const size_t column = task % panels * kPanelColumns;
        const GramRequest request{block.evaluation.points.column(0),
                                  block.evaluation.row_curvature,
                                  block.a,
                                  block.b,
                                  block.only_diagonal(),
                                  column,
                                  std::min(column + kPanelColumns, columns)};
        instructions_.gram(chunks_[first + part], request, scratch(worker), sums[part].column(0));
      });
    }
    for (const Matrix& sum : sums) {
      for (size_t j = 0; j < width; ++j) {
        for (size_t i = j; i < columns; ++i) block.add(i, block.only_diagonal() ? i : j, sum(i, j));
      }
    }
  }

  Workers& workers_;
  InstructionSet instructions_;
  Family family_;
  Shape shape_;
  std::unique_ptr<Line[]> storage_;
  Lines<double, size_t> entries_;
  std::vector<size_t> owned_;
  std::vector<Chunk> chunks_;
  std::vector<std::vector<Line>> scratch_;
  size_t scratch_lines_ = 0;
  Matrix partials_;
  bool backwards_ = false;
};

}  // namespace

std::vector<InstructionSet> usable_instruction_sets() {
  std::vector<InstructionSet> sets{baseline_instructions()};
#ifdef BAYESGPU_AVX
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(avx2_instructions());
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
      sets.push_back(avx512_instructions());
    }
  }
#endif
  return sets;
}

std::unique_ptr<Likelihood> make_likelihood(const Data& data, Workers& workers,
                                            const InstructionSet& instructions) {
  std::vector<std::unique_ptr<Likelihood>> slices;
  slices.push_back(make_row_terms(data, workers, instructions));
  return with_host_terms(std::move(slices), data, false, workers, instructions);
}

std::unique_ptr<Likelihood> make_row_terms(const Data& data, Workers& workers,
                                           const InstructionSet& instructions) {
  return std::make_unique<NativeLikelihood>(data, workers, instructions);
}

}  // namespace bayesgpu::native
