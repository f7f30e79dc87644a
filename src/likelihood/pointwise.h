// The interface for what follows a fit: each row's value under every draw, and reductions of it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "likelihood/data.h"

namespace bayesgpu {

// On the user's scale, in the order of a point: `count` values of each variable in turn.
struct Draws {
  const double* values;
  size_t count;

  const double* of(size_t variable) const { return values + variable * count; }
};

// All but outcomes are multiplied by the row's weight, and get its addend. The kernels know these
// numbers, and Reduction's.
enum class Quantity : uint8_t {
  kLink = 0,           // a series for each linear predictor
  kMean = 1,           // or a series of each level's probability
  kLogLikelihood = 2,  // without terms in the response alone; minus infinity where it is not finite
  kOutcome = 3,        // random; see inst/kernels/row_terms.cl
  kLikelihood = 4,     // the exponential of kLogLikelihood, for a composite family
};

// What is kept of a series. inst/kernels/series/reduce.cl describes the middle three.
enum class Reduction : uint8_t {
  kNone = 0,
  kSummary = 1,
  kDensity = 2,    // the log of the mean likelihood, and the variance of the log likelihood
  kLeaveOut = 3,   // a row's setting is the length of its tail
  kPowerSums = 4,  // over rows, of the setting times the value, its square and its cube
};

constexpr size_t kPowers = 3;

struct Question {
  Quantity quantity = Quantity::kLink;
  Reduction reduction = Reduction::kNone;
  Vector probabilities = {};  // of a summary's quantiles, rising
  uint32_t seed = 0;

  // For each of the user's rows; null when all are 0.
  const double* addends = nullptr;
  const double* settings = nullptr;

  double addend(const Data& data, size_t row) const {
    return addends != nullptr ? addends[data.user_row(row)] : 0;
  }
  double setting(const Data& data, size_t row) const {
    return settings != nullptr ? settings[data.user_row(row)] : 0;
  }

  // The series that a row has in the answer, and that it needs on the way there.
  size_t width(const Family& family) const {
    if (quantity == Quantity::kLink) return family.predictors;
    return quantity == Quantity::kMean ? std::max<size_t>(family.levels(), 1) : 1;
  }
  size_t working_width(const Family& family) const {
    const bool from_means = quantity == Quantity::kOutcome;
    return std::max({width(family), family.predictors, from_means ? family.levels() : 1});
  }

  // The numbers that are kept of one series, unless rows are summed.
  size_t figures(size_t draws) const {
    if (reduction == Reduction::kSummary) return 2 + probabilities.size();
    if (reduction == Reduction::kDensity) return 2;
    return reduction == Reduction::kLeaveOut ? 5 : draws;
  }

  // Whether adding a constant to a series adds it to this figure. The others stay as they are.
  bool moves_with_series(size_t figure) const {
    if (reduction == Reduction::kSummary) return figure != 1;
    return figure < (reduction == Reduction::kLeaveOut ? 2 : 1);
  }

  // Draws that the user sees, and sums that are then differenced, keep all their digits.
  bool suits_single() const {
    return quantity != Quantity::kOutcome && reduction != Reduction::kNone &&
           reduction != Reduction::kPowerSums;
  }

  size_t answer_size(const Data& data, size_t draws) const {
    const size_t runs = reduction == Reduction::kPowerSums ? kPowers : data.rows;
    return width(data.family) * runs * figures(draws);
  }
};

// One family and one set of draws. Its memory does not grow with the rows.
class Pointwise {
 public:
  Pointwise() = default;
  virtual ~Pointwise() = default;
  Pointwise(const Pointwise&) = delete;
  Pointwise& operator=(const Pointwise&) = delete;

  // Writes [series][row][figure], or [series][power][draw]. The answer never depends on the thread
  // count. A row's random outcomes depend on the seed and on `data.first` plus its place.
  virtual void answer(const Question& question, const Data& data, double* out) = 0;
};

}  // namespace bayesgpu
