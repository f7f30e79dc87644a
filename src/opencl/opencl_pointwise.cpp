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
constexpr size_t kRowFields = 4;  // before the linear predictors
constexpr size_t kDrawsPerItem = 8;

constexpr size_t kSeriesGroup = 32;
constexpr size_t kBlockEntries = size_t{1} << 21;

// One work-item takes a whole series, so it takes a large block to keep a card busy.
constexpr size_t kOwnBlockBytes = size_t{1} << 30;
constexpr size_t kSharedBlockBytes = size_t{1} << 26;  // where the device's memory is the host's

cl::Program pointwise_program(const Data& data, const Target& target) {
  const Family& family = data.family;
  const DeviceInfo& device = target.device;
  if (!target.single && !device.has_double) throw DeviceError("the device has no double precision");
  std::vector<std::string> files = family_files(family);
  files.insert(files.begin() + 1, "series/device");  // after the number types
  files.insert(files.end(), {"series/order", "series/pareto", "series/reduce", "pointwise"});
  std::string options = family_options(family, family.composition ? data.response_fields.size() : 0,
                                       target.single, kSeriesGroup) +
                        define("LEVELS", family.levels()) + " -DINVERSE_LINK=" + family.link +
                        "_mean";
  if (!target.single) {
    files.insert(files.begin() + 2, "series/random");
    options += " -DOUTCOMES -DOUTCOME=" + family.name + "_outcome";
  }
  if (family.has_tabulated_terms()) options += " -DTABULATED=" + family.function() + "_tabulated";
  if (family.own_mean_number() > 0) options += " -DMEAN=" + family.name + "_mean";
  return program_for(device, family_macros(family) + read_source(target.kernel_folder, files),
                     options, target.store)
      .program;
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
        single_(target.single),
        draws_(draws),
        count_(draws.count),
        workers_(workers),
        program_(pointwise_program(data, target)),
        queue_(open_queue(program_.getInfo<CL_PROGRAM_CONTEXT>(), untraced_), untraced_),
        predict_(program_, "predict"),
        transform_(program_, "transform"),
        reduce_series_(program_, "reduce_series"),
        sum_powers_(program_, "sum_powers") {
    const Shape shape = data.shape();
    if (shape.size() * count_ * real_bytes() > device_.max_allocation) {
      throw DeviceError("the draws are larger than the device's largest allocation");
    }
    if (!single_) draw_outcomes_ = {program_, "draw_outcomes"};
    upload_coefficients(shape.coefficients());
    const double* auxiliaries = draws.of(shape.coefficients());
    auxiliaries_ = upload({auxiliaries, auxiliaries + shape.auxiliaries * count_});
    Vector shared = shared_values(data, draws);
    held_back_ = single_ ? shared[0] : 0;
    for (double& value : shared) value -= held_back_;
    shared_terms_ = upload(shared);
  }

  void answer(const Question& question, const Data& data, double* out) override {
    if (single_ && !question.suits_single()) throw std::logic_error("The question needs doubles");
    translating_errors([&] {
      const size_t most = std::min(most_rows(question), data.rows);
      const size_t bytes = most * question.working_width(family_) * count_ * real_bytes();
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
    if (single_) add_constants(question, data, out);
  }

 private:
  size_t real_bytes() const { return single_ ? sizeof(float) : sizeof(double); }

  cl::Buffer upload(const Vector& values) {
    return single_ ? queue_.upload(std::vector<float>(values.begin(), values.end()))
                   : queue_.upload(values);
  }

  // Each less its first draw, so that rounding is in proportion to the posterior's spread.
  void upload_coefficients(size_t coefficients) {
    constexpr size_t kPieceValues = size_t{1} << 20;
    coefficients_ = queue_.allocate(coefficients * count_ * real_bytes());
    const size_t step = ceil_div(kPieceValues, count_);
    const auto send = [&](auto piece) {
      using Real = typename decltype(piece)::value_type;
      for (size_t first = 0; first < coefficients; first += step) {
        piece.clear();
        for (size_t j = first; j < std::min(first + step, coefficients); ++j) {
          const double* values = draws_.of(j);
          for (size_t d = 0; d < count_; ++d)
            piece.push_back(static_cast<Real>(values[d] - *values));
        }
        queue_.write(coefficients_, first * count_ * sizeof(Real), piece.size() * sizeof(Real),
                     piece.data());
        queue_.finish();
      }
    };
    single_ ? send(std::vector<float>()) : send(Vector());
  }

  // What is the same at every draw would cost a float its digits, and only moves some figures.
  void add_constants(const Question& question, const Data& data, double* out) const {
    const double shared = question.quantity == Quantity::kLogLikelihood ? held_back_ : 0;
    const size_t figures = question.figures(count_);
    for (size_t series = 0; series < question.width(family_) * data.rows; ++series) {
      const size_t row = series % data.rows;
      const double constant = question.addend(data, row) + data.weight(row) * shared;
      for (size_t f = 0; f < figures; ++f) {
        if (question.moves_with_series(f)) out[series * figures + f] += constant;
      }
    }
  }

  size_t most_rows(const Question& question) const {
    const size_t bytes = std::min({device_.shares_host_memory ? kSharedBlockBytes : kOwnBlockBytes,
                                   device_.max_allocation, device_.memory / 8});
    const size_t values =
        std::min(bytes / real_bytes(), launch_budget(device_, single_) / family_cost(family_));
    const size_t row_values = question.working_width(family_) * std::max<size_t>(count_, 64);
    return std::max<size_t>(values / row_values, 1);
  }

  size_t most_entries() const {
    const size_t entry_cost = kSparseEntryCost * family_.predictors * count_;
    return std::min(kBlockEntries, launch_budget(device_, single_) / entry_cost);
  }

  static size_t groups(size_t items) { return ceil_div(items, kSeriesGroup); }

  Block fill(const Question& question, const Data& data) {
    const size_t rows = data.rows;
    const auto entries = pack_rows<double, uint32_t>(data, workers_);
    Vector fields((kRowFields + family_.predictors + data.response_fields.size()) * rows);
    Vector first_draw(data.shape().coefficients());
    for (size_t j = 0; j < first_draw.size(); ++j) first_draw[j] = *draws_.of(j);
    for (size_t row = 0; row < rows; ++row) {
      size_t field = 0;
      for (const double value :
           {data.response[data.user_row(row)], data.weight(row),
            single_ ? 0 : question.addend(data, row), question.setting(data, row)}) {
        fields[field++ * rows + row] = value;
      }
      for (size_t a = 0; a < family_.predictors; ++a) {
        double eta = a == 0 ? data.offset_of(row) : 0;
        for (size_t e = entries.starts[row]; e < entries.starts[row + 1]; ++e) {
          eta += entries.values[e] * first_draw[a * data.columns() + entries.indices[e]];
        }
        fields[field++ * rows + row] = eta;
      }
      for (const double* values : data.response_fields)
        fields[field++ * rows + row] = values[data.user_row(row)];
    }
    // Series that are read whole lie as R has them.
    const bool whole = question.reduction == Reduction::kNone;
    Block block{rows, upload(fields), as_long(whole ? count_ : 1),
                as_long(whole ? 1 : rows * question.working_width(family_))};
    const cl::Buffer starts = queue_.upload(entries.starts);
    const cl::Buffer indices = queue_.upload(entries.indices);
    const cl::Buffer values = upload(entries.values);
    queue_.launch(predict_, groups(rows) * ceil_div(count_, kDrawsPerItem), kSeriesGroup, starts,
                  indices, values, block.fields, as_int(rows), coefficients_, auxiliaries_,
                  as_int(count_), as_long(data.columns()), series_, block.series_step,
                  block.draw_step);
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
    const size_t bytes = block.rows * figures * real_bytes();
    cl::Buffer results = series_;
    if (question.reduction != Reduction::kNone) {
      results = queue_.allocate(width * bytes);
      const cl::Buffer probabilities = upload(question.probabilities);
      queue_.launch(reduce_series_, groups(width * block.rows), kSeriesGroup,
                    static_cast<cl_int>(question.reduction), probabilities,
                    as_int(question.probabilities.size()), block.fields, as_int(block.rows),
                    as_int(width), as_int(count_), series_, block.draw_step, as_int(figures),
                    results);
    }
    for (size_t s = 0; s < width; ++s) {
      double* target = out + s * all_rows * figures;
      std::vector<float> floats(single_ ? block.rows * figures : 0);
      queue_.read(results, s * bytes, bytes, single_ ? static_cast<void*>(floats.data()) : target);
      queue_.finish();
      std::copy(floats.begin(), floats.end(), target);
    }
  }

  DeviceInfo device_;
  Family family_;
  bool single_;
  Draws draws_;
  size_t count_;
  double held_back_ = 0;  // of the shared terms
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
