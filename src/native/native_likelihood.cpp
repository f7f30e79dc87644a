#include "native/native_likelihood.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "support/machine.h"

namespace bayesgpu::native {
namespace {

// Rows are summed chunk by chunk, and the chunks in order. These sizes fix that order, so they
// depend on the data's shape alone, never on the number of threads.
constexpr size_t kValuesPerChunk = size_t{1} << 16;
constexpr size_t kMinTilesPerChunk = 4;
constexpr size_t kMaxCurvatureParts = 64;
constexpr size_t kCurvaturePartValues = size_t{1} << 20;

constexpr size_t kPointsPerPass = 32;
constexpr size_t kPanelColumns = 32;

class NativeLikelihood : public Likelihood {
 public:
  NativeLikelihood(const Data& data, Workers& workers, FamilyKernels kernels)
      : workers_(workers), kernels_(kernels), columns_(data.columns()) {
    const size_t tile_size = data.fields() * kTileRows;
    // Left uninitialised, so that pages are first touched by the threads that pack them.
    const size_t storage_lines = ceil_div(data.rows, kTileRows) * tile_size / kMaxLanes;
    storage_.reset(new Line[storage_lines]);  // NOLINT(modernize-make-unique)
    prefer_huge_pages(storage_.get(), storage_lines * sizeof(Line));
    auto* tiles = reinterpret_cast<double*>(storage_.get());
    pack_tiles(data, kTileRows, tiles, workers);

    const size_t chunk_rows = std::max(kMinTilesPerChunk, kValuesPerChunk / tile_size) * kTileRows;
    for (size_t row = 0; row < data.rows; row += chunk_rows) {
      chunks_.push_back({tiles + row * data.fields(), std::min(chunk_rows, data.rows - row),
                         columns_, data.weights != nullptr});
    }
    const size_t lines = chunks_.empty() ? 0 : chunks_.front().scratch_lines();
    scratch_.assign(workers.size(), std::vector<Line>(lines));
  }

  Shape shape() const override { return {columns_}; }
  double resolution() const override { return kDoubleResolution; }

  // The caller's thread is one of the workers, so the work waits until devices have theirs.
  void submit(const Evaluation& /*evaluation*/) override {}

  void await(Evaluation& evaluation) override {
    if (evaluation.want == Want::kCurvature) {
      add_curvature(evaluation);
      return;
    }
    for (size_t first = 0; first < evaluation.count(); first += kPointsPerPass) {
      add_pass(evaluation, first, std::min(kPointsPerPass, evaluation.count() - first));
    }
  }

 private:
  void add_pass(Evaluation& evaluation, size_t first, size_t count) {
    const bool with_gradient = evaluation.want == Want::kGradient;
    const size_t outputs = with_gradient ? columns_ + 1 : 1;
    partials_.reset(count * outputs, chunks_.size());
    // Each pass starts where the last one ended, on the rows that are still in cache.
    backwards_ = !backwards_;
    workers_.for_each(chunks_.size(), [&](size_t task, size_t worker) {
      const size_t chunk = backwards_ ? chunks_.size() - 1 - task : task;
      for (size_t p = 0; p < count; p += kPointsAtOnce) {
        kernels_.sweep(chunks_[chunk], evaluation.points.column(first + p),
                       std::min(kPointsAtOnce, count - p), with_gradient, scratch_[worker].data(),
                       partials_.column(chunk) + p * outputs);
      }
    });
    for (size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      const double* partial = partials_.column(chunk);
      for (size_t p = first; p < first + count; ++p) {
        for (size_t j = 0; j + 1 < outputs; ++j) evaluation.gradients(j, p) += *partial++;
        evaluation.values[p] += *partial++;
      }
    }
  }

  // A task is one panel of columns for one chunk. Narrow data has few panels, so several chunks
  // run at once, each into a matrix of its own.
  void add_curvature(Evaluation& evaluation) {
    const size_t panels = ceil_div(columns_, kPanelColumns);
    const size_t parts = std::min(
        {ceil_div(kCurvaturePartValues, columns_ * columns_), kMaxCurvatureParts, chunks_.size()});
    std::vector<Matrix> sums(parts, Matrix(columns_, columns_));
    for (size_t first = 0; first < chunks_.size(); first += parts) {
      const size_t count = std::min(parts, chunks_.size() - first);
      workers_.for_each(count * panels, [&](size_t task, size_t worker) {
        const size_t part = task / panels;
        const size_t column = task % panels * kPanelColumns;
        kernels_.curvature(chunks_[first + part], evaluation.points.column(0), column,
                           std::min(column + kPanelColumns, columns_), scratch_[worker].data(),
                           sums[part].column(0));
      });
    }
    for (const Matrix& sum : sums) evaluation.curvature += sum;
  }

  Workers& workers_;
  FamilyKernels kernels_;
  size_t columns_;
  std::unique_ptr<Line[]> storage_;
  std::vector<Chunk> chunks_;
  std::vector<std::vector<Line>> scratch_;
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
  const FamilyKernels kernels = instructions.kernels(data.family);
  if (kernels.sweep == nullptr) throw std::invalid_argument("Unknown family: " + data.family);
  return std::make_unique<NativeLikelihood>(data, workers, kernels);
}

}  // namespace bayesgpu::native
