#include "native/native_pointwise.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "likelihood/scalar_families.h"
#include "likelihood/shared_terms.h"
#include "support/series.h"

namespace bayesgpu::native {
namespace {

// A block's series stay in a core's cache from their making to their reduction.
constexpr size_t kBlockValues = size_t{1} << 15;
constexpr size_t kBlocksPerTask = 8;

// Each task of a wave has its own sums. Their number fixes the order of addition.
constexpr size_t kWaveTasks = 64;
constexpr size_t kWaveSums = size_t{1} << 22;

using OutcomeFunction = double (*)(series::Stream*, scalar::RowParameters);

OutcomeFunction outcome_function(const Family& family) {
#define MATCH(function) \
  if (family.name == #function) return scalar::function##_outcome;
  BAYESGPU_OUTCOMES(MATCH)
#undef MATCH
  return nullptr;
}

size_t link_number(const Family& family) {
#define NAME(link) #link,
  const std::vector<std::string> names{BAYESGPU_LINKS(NAME)};
#undef NAME
  return static_cast<size_t>(std::find(names.begin(), names.end(), family.link) - names.begin());
}

void add_powers(const double* values, size_t count, double weight, double* sums) {
  for (size_t d = 0; d < count; ++d) {
    const double term = weight * values[d];
    sums[d] += term;
    sums[count + d] += term * values[d];
    sums[2 * count + d] += term * values[d] * values[d];
  }
}

// One thread's memory.
struct Scratch {
  std::vector<Line> series;
  std::vector<DrawRow> rows;
  Lines<double, size_t> entries;
  Vector probabilities;
};

class NativePointwise : public Pointwise {
 public:
  NativePointwise(const Data& data, const Draws& draws, Workers& workers,
                  const InstructionSet& instructions)
      : workers_(workers),
        instructions_(instructions),
        family_(data.family),
        shape_(data.shape()),
        family_number_(instructions.find_family(family_.function())),
        tabulated_(instructions.find_family(family_.function() + "_tabulated")),
        link_(link_number(family_)),
        own_mean_(family_.own_mean_number()),
        outcome_(outcome_function(family_)),
        draws_(draws),
        padded_(ceil_div(draws.count, kTileRows) * kTileRows),
        shared_terms_(shared_values(data, draws)),
        last_tile_(kTileRows, shape_.size()),
        scratches_(workers.size()) {
    if (family_number_ == kNoFamily && !family_.composition)
      throw std::invalid_argument("No family " + family_.function());
    shared_terms_.resize(padded_);
    for (size_t j = 0; j < shape_.size(); ++j) {
      for (size_t d = 0; d < kTileRows; ++d) {
        last_tile_(d, j) = draws.of(j)[std::min(padded_ - kTileRows + d, draws.count - 1)];
      }
    }
  }

  void answer(const Question& question, const Data& data, double* out) override {
    const size_t block_rows = ceil_div(kBlockValues, question.working_width(family_) * padded_);
    const size_t task_rows = kBlocksPerTask * block_rows;
    const size_t tasks = ceil_div(data.rows, task_rows);
    const auto run_task = [&](size_t task, size_t worker, double* results) {
      const size_t end = std::min(data.rows, (task + 1) * task_rows);
      for (size_t first = task * task_rows; first < end; first += block_rows) {
        fill(question, data.slice(first, block_rows), scratches_[worker]);
        reduce(question, data, first, scratches_[worker], results);
      }
    };
    if (question.reduction != Reduction::kPowerSums) {
      workers_.for_each(tasks, [&](size_t task, size_t worker) { run_task(task, worker, out); });
      return;
    }
    const size_t size = question.answer_size(data, draws_.count);
    Matrix sums(size, std::min({kWaveTasks, ceil_div(kWaveSums, size), tasks}));
    for (size_t first = 0; first < tasks; first += sums.columns()) {
      workers_.for_each(std::min(sums.columns(), tasks - first), [&](size_t task, size_t worker) {
        run_task(first + task, worker, sums.column(task));
      });
    }
    std::fill_n(out, size, 0.0);
    for (size_t task = 0; task < sums.columns(); ++task) {
      for (size_t i = 0; i < size; ++i) out[i] += sums(i, task);
    }
  }

 private:
  void fill(const Question& question, const Data& block, Scratch& scratch) const {
    const size_t row_values = question.working_width(family_) * padded_;
    scratch.series.resize(std::max(scratch.series.size(), block.rows * row_values / kMaxLanes));
    scratch.entries = pack_rows<double, size_t>(block, Workers(1));
    scratch.rows.clear();
    for (size_t row = 0; row < block.rows; ++row) {
      const size_t start = scratch.entries.starts[row];
      scratch.rows.push_back(
          {scratch.entries.starts[row + 1] - start, scratch.entries.indices.data() + start,
           scratch.entries.values.data() + start, block.response[block.user_row(row)],
           block.offset_of(row), block.weight(row), question.addend(block, row),
           reinterpret_cast<double*>(scratch.series.data()) + row * row_values});
      for (size_t f = 0; f < block.response_fields.size() && f < MAX_FIELDS; ++f)
        scratch.rows.back().fields[f] = block.response_fields[f][block.user_row(row)];
    }
    for (size_t first = 0; first < draws_.count; first += kTileRows) {
      const bool last = first + kTileRows == padded_;
      instructions_.fill_draws(
          {family_number_, tabulated_, link_, own_mean_, shape_, family_.levels(), family_.ordinal,
           question.quantity, question.width(family_),
           last ? last_tile_.column(0) : draws_.values + first, last ? kTileRows : draws_.count,
           &shared_terms_[first], first, std::min(kTileRows, draws_.count - first), padded_,
           family_.composition ? &*family_.composition : nullptr},
          scratch.rows.data(), block.rows);
    }
    for (size_t row = 0; question.quantity == Quantity::kOutcome && row < block.rows; ++row) {
      draw_outcomes(series::stream_of(question.seed, block.first + row), scratch.rows[row]);
    }
  }

  void draw_outcomes(series::Stream stream, const DrawRow& row) const {
    if (family_.composition) return draw_composite(*family_.composition, stream, row);
    const size_t levels = family_.levels();
    const auto auxiliary = [&](size_t c, size_t d) {
      return c < shape_.auxiliaries ? draws_.of(shape_.coefficients() + c)[d] : 1;
    };
    double probabilities[kMaxLevels];
    for (size_t d = 0; d < draws_.count; ++d) {
      for (size_t level = 0; level < levels; ++level) {
        probabilities[level] = row.out[level * padded_ + d];
      }
      row.out[d] =
          levels > 0
              ? series::random_level(&stream, {probabilities, static_cast<int>(levels)})
              : outcome_(&stream, {row.out[d], row.weight, auxiliary(0, d), auxiliary(1, d)});
    }
  }

  void draw_composite(const Composition& composition, series::Stream stream,
                      const DrawRow& row) const {
    scalar::Case x{};
    std::copy_n(row.fields, MAX_FIELDS, x.fields);
    for (size_t d = 0; d < draws_.count; ++d) {
      for (size_t a = 0; a < shape_.predictors; ++a) x.eta[a] = row.out[a * padded_ + d];
      for (size_t c = 0; c < shape_.auxiliaries; ++c)
        x.auxiliaries[c] = draws_.of(shape_.coefficients() + c)[d];
      row.out[d] = scalar::composite_outcome(&composition, &x, &stream, row.weight);
    }
  }

  // `scratch` holds the rows of `data` from `first` on.
  void reduce(const Question& question, const Data& data, size_t first, Scratch& scratch,
              double* results) const {
    const size_t count = draws_.count;
    const size_t figures = question.figures(count);
    scratch.probabilities = question.probabilities;
    const series::Series probabilities{scratch.probabilities.data(),
                                       static_cast<int>(scratch.probabilities.size())};
    for (size_t row = first; row < first + scratch.rows.size(); ++row) {
      const double setting = question.setting(data, row);
      for (size_t s = 0; s < question.width(family_); ++s) {
        double* values = scratch.rows[row - first].out + s * padded_;
        if (question.reduction == Reduction::kPowerSums) {
          add_powers(values, count, setting, results + s * kPowers * count);
          continue;
        }
        double* out = results + (s * data.rows + row) * figures;
        if (question.reduction == Reduction::kNone) {
          std::copy_n(values, count, out);
          continue;
        }
        series::reduce(static_cast<int>(question.reduction),
                       {values, static_cast<int>(count), instructions_.exp_of_gaps}, probabilities,
                       static_cast<int>(setting), {out, static_cast<int>(figures)});
      }
    }
  }

  Workers& workers_;
  InstructionSet instructions_;
  Family family_;
  Shape shape_;
  size_t family_number_;
  size_t tabulated_;
  size_t link_;
  size_t own_mean_;
  OutcomeFunction outcome_;
  Draws draws_;
  size_t padded_;  // the draws, to the end of a tile
  Vector shared_terms_;
  Matrix last_tile_;
  std::vector<Scratch> scratches_;
};

}  // namespace

std::unique_ptr<Pointwise> make_pointwise(const Data& data, const Draws& draws, Workers& workers,
                                          const InstructionSet& instructions) {
  return std::make_unique<NativePointwise>(data, draws, workers, instructions);
}

}  // namespace bayesgpu::native
