#include "native/remainders.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "likelihood/scalar_families.h"
#include "support/machine.h"

namespace bayesgpu::native {
namespace {

constexpr size_t kValuesPerBlock = size_t{1} << 15;
constexpr size_t kRowsAhead = 16;

using RowFunction = scalar::RowTerms (*)(scalar::Row);

RowFunction row_function(const Family& family) {
#define MATCH(name) \
  if (family.function() == #name) return scalar::name;
  BAYESGPU_ROW_TERMS(MATCH)
#undef MATCH
  throw std::invalid_argument("No family " + family.function());
}

// At least |(u' to)^3 - (u' from)^3| for every unit vector u.
double cubic_reach(const Vector& from, const Vector& to) {
  const double a = dot(from, from);
  const double b = dot(to, to);
  const double largest = (a + b) / 2 + std::hypot((a - b) / 2, dot(from, to));
  return std::min(largest * std::sqrt(largest), a * std::sqrt(a) + b * std::sqrt(b));
}

class Remainders : public RowRemainders {
 public:
  Remainders(const Data& data, ThirdDerivativeBound bound, Region region, Workers& workers,
             const InstructionSet& instructions)
      : data_(data), terms_(row_function(data.family)), region_(std::move(region)) {
    bound_rows(bound, workers, instructions);
  }

  double radius() const override { return region_.radius; }

  double rows_to_read(const Vector& from, const Vector& to) const override {
    return total_ * cubic_reach(from, to);
  }

  // Rows arrive as a Poisson process. Each is kept with the chance 1 - max(change, 0) / limit.
  double log_correction(const Vector& from, const Vector& to, const Random& random,
                        uint32_t step) const override {
    const double reach = cubic_reach(from, to);
    const Vector old_step = unwhitened(from);
    const Vector new_step = unwhitened(to);
    double correction = 0;
    double time = 0;
    uint64_t index = step_index(step);
    // Rows are asked for well before they are read, as each is a cache miss in every column.
    std::array<size_t, kRowsAhead> rows;
    for (size_t count = kRowsAhead; count == kRowsAhead; index += 2 * kRowsAhead) {
      for (count = 0; count < kRowsAhead; ++count) {
        const auto [wait, place] = random.pair(Purpose::kRows, index + count);
        time -= std::log(wait);
        if (time >= total_ * reach) break;
        rows[count] = fetch_row(place * total_);
      }
      for (size_t i = 0; i < count; ++i) {
        const size_t row = rows[i];
        const double limit = (ends_[row] - (row > 0 ? ends_[row - 1] : 0)) * reach;
        const double share = change(row, old_step, new_step, limit) / limit;
        if (share < 0) {
          correction += std::log1p(share);
        } else if (random.uniform(Purpose::kRows, index + kRowsAhead + i) > share) {
          correction -= std::log1p(-share);
        }
      }
    }
    return correction;
  }

 private:
  void bound_rows(ThirdDerivativeBound bound, Workers& workers,
                  const InstructionSet& instructions) {
    const size_t columns = data_.columns();
    Vector directions = region_.directions.values();
    directions.resize(ceil_div(columns, kPointsAtOnce) * kPointsAtOnce * columns);
    const size_t block_rows = ceil_div(kValuesPerBlock, data_.fields() * kTileRows) * kTileRows;
    const size_t lines = block_rows / kMaxLanes;
    std::vector<std::vector<Line>> scratch(workers.size());
    // Left uninitialised, so that pages are first touched by the threads that fill them.
    ends_.reset(new double[data_.rows]);  // NOLINT(modernize-make-unique)
    prefer_huge_pages(ends_.get(), data_.rows * sizeof(double));

    workers.for_each(ceil_div(data_.rows, block_rows), [&](size_t task, size_t worker) {
      const Data block = data_.slice(task * block_rows, block_rows);
      scratch[worker].resize((block.fields() + 2) * lines);
      Line* eta = scratch[worker].data();
      Line* squares = eta + lines;
      auto* tiles = reinterpret_cast<double*>(squares + lines);
      Workers alone(1);
      pack_tiles(block, kTileRows, tiles, alone);
      const Chunk chunk{0,
                        block.shape(),
                        false,
                        block.weights != nullptr,
                        block.offset != nullptr,
                        block.rows,
                        tiles,
                        nullptr,
                        nullptr,
                        nullptr};
      instructions.place_rows(chunk, region_.anchor.data(), directions.data(), eta, squares);
      for (size_t i = 0; i < block.rows; ++i) {
        const double square = squares[i / kMaxLanes].values[i % kMaxLanes];
        const double length = std::sqrt(square);
        const double centre = eta[i / kMaxLanes].values[i % kMaxLanes] + block.offset_of(i);
        ends_[task * block_rows + i] =
            block.weight(i) * bound(centre, length * region_.radius) * square * length / 6;
      }
    });
    std::partial_sum(ends_.get(), ends_.get() + data_.rows, ends_.get());
    total_ = ends_[data_.rows - 1];
  }

  size_t fetch_row(double place) const {
    const auto row = static_cast<size_t>(
        std::lower_bound(ends_.get(), ends_.get() + data_.rows, place) - ends_.get());
    const size_t source = data_.user_row(row);
    for (const Predictor& x : data_.predictors) __builtin_prefetch(x.values + source);
    __builtin_prefetch(data_.response + source);
    return row;
  }

  Vector unwhitened(const Vector& z) const {
    Vector step(z.size());
    for (size_t j = 0; j < z.size(); ++j) {
      for (size_t i = 0; i <= j; ++i) step[i] += region_.directions(i, j) * z[j];
    }
    return step;
  }

  // Of the row's remainder, between two steps from the anchor.
  double change(size_t row, const Vector& from, const Vector& to, double limit) const {
    double eta = data_.offset_of(row);
    double before = 0;
    double after = 0;
    data_.for_each_entry(row, [&](size_t j, double x) {
      eta += x * region_.anchor[j];
      before += x * from[j];
      after += x * to[j];
    });
    const double y = data_.response[data_.user_row(row)];
    const auto value = [&](double step) {
      const scalar::RowTerms terms = terms_({y, eta + step, 1, 1});
      return terms.value - std::log1p(terms.excess);
    };
    const scalar::RowTerms at = terms_({y, eta, 1, 1});
    const double quadratic = (after - before) * (at.slope - at.curvature * (after + before) / 2);
    const double result = data_.weight(row) * (value(after) - value(before) - quadratic);

    const double size = 1 + std::abs(at.value) + std::abs(at.slope) * (1 + std::abs(eta));
    const double rounding = kDoubleResolution * data_.weight(row) * (size + at.curvature);
    if (!(std::abs(result) <= limit * (1 + 1e-6) + rounding)) {
      throw std::logic_error(
          "A row broke the bound that the independence sampler relies on. This is a bug in "
          "bayesgpu; `algorithm = \"nuts\"` avoids it.");
    }
    return std::clamp(result, -limit, limit);
  }

  const Data& data_;
  RowFunction terms_;
  Region region_;
  std::unique_ptr<double[]> ends_;  // running sums of the rows' bounds
  double total_ = 0;
};

}  // namespace

std::unique_ptr<RowRemainders> make_remainders(const Data& data, ThirdDerivativeBound bound,
                                               Region region, Workers& workers,
                                               const InstructionSet& instructions) {
  return std::make_unique<Remainders>(data, bound, std::move(region), workers, instructions);
}

}  // namespace bayesgpu::native
