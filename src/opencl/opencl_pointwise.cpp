#include "opencl/opencl_pointwise.h"

#include <algorithm>
#include <functional>

#include "likelihood/shared_terms.h"
#include "opencl/plan.h"
#include "opencl/programs.h"
#include "opencl/queue.h"

namespace bayesgpu::opencl {
namespace {

// As in inst/kernels/pointwise.cl.
constexpr size_t kRowFields = 5;
constexpr size_t kDrawsPerItem = 8;

constexpr size_t kSeriesGroup = 32;
constexpr size_t kBlockEntries = size_t{1} << 21;

// One work-item takes a whole series, so it takes a large block to keep a card busy.
constexpr size_t kOwnBlockBytes = size_t{1} << 30;
constexpr size_t kSharedBlockBytes = size_t{1} << 26;  // where the device's memory is the host's

cl::Program pointwise_program(const Family& family, const Target& target) {
  const DeviceInfo& device = target.device;
  if (!device.has_double) throw DeviceError("the device has no double precision");
  std::vector<std::string> files = family_files(family);
  files.insert(files.begin() + 1, {"series/device", "series/random"});  // after the number types
  files.insert(files.end(), {"series/order", "series/pareto", "series/reduce", "pointwise"});
  std::string options = family_options(family, false, kSeriesGroup) +
                        define("LEVELS", family.levels()) + " -DINVERSE_LINK=" + family.link +
                        "_mean -DOUTCOMES -DOUTCOME=" + family.name + "_outcome";
  if (family.own_mean_number() > 0) options += " -DMEAN=" + family.name + "_mean";
  return program_for(device, read_source(target.kernel_folder, files), options, target.store);
}

// Some rows on the device, and where their series lie.
struct Block {
  size_t rows;
  cl::Buffer fields;
  cl_long series_step;
  cl_long draw_step;
};

class DevicePointwise : public Pointwise {
 public:
  DevicePointwise(const Data& data, const Draws& draws, const Target& target, Workers& workers)
      : device_(target.device),
        family_(data.family),
        count_(draws.count),
        workers_(workers),
        program_(pointwise_program(family_, target)),
        queue_(open_queue(program_.getInfo<CL_PROGRAM_CONTEXT>(), untraced_), untraced_),
        predict_(program_, "predict"),
        transform_(program_, "transform"),
        draw_outcomes_(program_, "draw_outcomes"),
        reduce_series_(program_, "reduce_series"),
        sum_powers_(program_, "sum_powers") {
    const Shape shape = data.shape();
    if (shape.size() * count_ * sizeof(double) > device_.max_allocation) {
      throw DeviceError("the draws are larger than the device's largest allocation");
    }
    coefficients_ = queue_.upload(draws.values, shape.coefficients() * count_);
    auxiliaries_ = queue_.upload(draws.of(shape.coefficients()), shape.auxiliaries * count_);
    shared_terms_ = queue_.upload(shared_values(data, draws));
  }

  void answer(const Question& question, const Data& data, double* out) override {
    translating_errors([&] {
      const size_t most = std::min(most_rows(question), data.rows);
      const size_t bytes = most * question.working_width(family_) * count_ * sizeof(double);
      if (bytes > series_bytes_) series_ = queue_.allocate(series_bytes_ = bytes);
      if (question.reduction == Reduction::kPowerSums) {
        std::fill_n(out, question.answer_size(data, count_), 0.0);
      }
      for (size_t first = 0, rows = 0; first < data.rows; first += rows) {
        rows = std::min(most, data.slice(first, most).rows_within(0, most_entries()));
        const Block block = fill(question, data.slice(first, rows));
        if (question.reduction == Reduction::kPowerSums) {
          add_powers(question, block, out);
        } else {
          read_rows(question, block, data.rows, out + first * question.figures(count_));
        }
        workers_.check_interrupt();
      }
    });
  }

 private:
  size_t most_rows(const Question& question) const {
    const size_t bytes = std::min({device_.shares_host_memory ? kSharedBlockBytes : kOwnBlockBytes,
                                   device_.max_allocation, device_.memory / 8});
    const size_t values =
        std::min(bytes / sizeof(double), launch_budget(device_, false) / kFamilyCost);
    const size_t row_values = question.working_width(family_) * std::max<size_t>(count_, 64);
    return std::max<size_t>(values / row_values, 1);
  }

  size_t most_entries() const {
    const size_t entry_cost = kSparseEntryCost * family_.predictors * count_;
    return std::min(kBlockEntries, launch_budget(device_, false) / entry_cost);
  }

  static size_t groups(size_t items) { return ceil_div(items, kSeriesGroup); }

  Block fill(const Question& question, const Data& data) {
    const size_t rows = data.rows;
    Vector fields(kRowFields * rows);
    for (size_t row = 0; row < rows; ++row) {
      size_t field = 0;
      for (const double value :
           {data.response[data.user_row(row)], data.weight(row), data.offset_of(row),
            question.addend(data, row), question.setting(data, row)}) {
        fields[field++ * rows + row] = value;
      }
    }
    const auto entries = pack_rows<double, uint32_t>(data, workers_);
    // Series that are read whole lie as R has them.
    const bool whole = question.reduction == Reduction::kNone;
    Block block{rows, queue_.upload(fields), as_long(whole ? count_ : 1),
                as_long(whole ? 1 : rows * question.working_width(family_))};
    const cl::Buffer starts = queue_.upload(entries.starts);
    const cl::Buffer indices = queue_.upload(entries.indices);
    const cl::Buffer values = queue_.upload(entries.values);
    queue_.launch(predict_, groups(rows) * ceil_div(count_, kDrawsPerItem), kSeriesGroup, starts,
                  indices, values, block.fields, as_int(rows), coefficients_, as_int(count_),
                  as_long(data.columns()), series_, block.series_step, block.draw_step);
    queue_.launch(transform_, groups(rows * count_), kSeriesGroup,
                  static_cast<cl_int>(question.quantity), as_int(question.width(family_)),
                  block.fields, as_int(rows), auxiliaries_, shared_terms_, as_int(count_), series_,
                  block.series_step, block.draw_step);
    if (question.quantity == Quantity::kOutcome) {
      queue_.launch(draw_outcomes_, groups(rows), kSeriesGroup, cl_uint{question.seed},
                    as_long(data.first), block.fields, as_int(rows), auxiliaries_, as_int(count_),
                    series_, block.series_step, block.draw_step);
    }
    return block;
  }

  void add_powers(const Question& question, const Block& block, double* out) {
    const size_t width = question.width(family_);
    Vector sums(width * kPowers * count_);
    const cl::Buffer results = queue_.allocate(sums.size() * sizeof(double));
    queue_.launch(sum_powers_, groups(width * count_), kSeriesGroup, block.fields,
                  as_int(block.rows), as_int(width), as_int(count_), series_, block.draw_step,
                  results);
    queue_.read(results, 0, sums.size() * sizeof(double), sums.data());
    queue_.finish();
    std::transform(sums.begin(), sums.end(), out, out, std::plus<>());
  }

  // `out` is the place of the block's first row, in an answer for `all_rows`.
  void read_rows(const Question& question, const Block& block, size_t all_rows, double* out) {
    const size_t width = question.width(family_);
    const size_t figures = question.figures(count_);
    const size_t bytes = block.rows * figures * sizeof(double);
    cl::Buffer results = series_;
    if (question.reduction != Reduction::kNone) {
      results = queue_.allocate(width * bytes);
      const cl::Buffer probabilities = queue_.upload(question.probabilities);
      queue_.launch(reduce_series_, groups(width * block.rows), kSeriesGroup,
                    static_cast<cl_int>(question.reduction), probabilities,
                    as_int(question.probabilities.size()), block.fields, as_int(block.rows),
                    as_int(width), as_int(count_), series_, block.draw_step, as_int(figures),
                    results);
    }
    for (size_t s = 0; s < width; ++s) {
      queue_.read(results, s * bytes, bytes, out + s * all_rows * figures);
    }
    queue_.finish();
  }

  DeviceInfo device_;
  Family family_;
  size_t count_;
  Workers& workers_;
  Timeline untraced_;
  cl::Program program_;
  Queue queue_;
  Kernel predict_;
  Kernel transform_;
  Kernel draw_outcomes_;
  Kernel reduce_series_;
  Kernel sum_powers_;
  cl::Buffer coefficients_;
  cl::Buffer auxiliaries_;
  cl::Buffer shared_terms_;
  cl::Buffer series_;
  size_t series_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Pointwise> make_pointwise(const Data& data, const Draws& draws,
                                          const Target& target, Workers& workers) {
  return translating_errors([&]() -> std::unique_ptr<Pointwise> {
    return std::make_unique<DevicePointwise>(data, draws, target, workers);
  });
}

}  // namespace bayesgpu::opencl
