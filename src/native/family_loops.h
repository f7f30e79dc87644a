// A family's mathematics over a tile. See tile_loops.h for how it is included.

// One point's sums over the tiles, and its auxiliary parameters, row by row.
struct Tally {
  real value;
  real excess;
  TileColumn first;
  TileColumn second;
  TileColumn first_slope;
  TileColumn second_slope;
  // An ordinal row adds to places y and y + 1, so the first and last belong to no threshold.
  double threshold_slopes[kMaxLevels + 1];
};

// What is asked of a family: slopes or, with a request, each row's curvature.
struct TileJob {
  const Doubles* y;
  const Doubles* weights;  // null if all are 1
  const Shape& shape;
  const GramRequest* request;
  bool with_slopes;               // if not, they may be left out
  bool keeps_values = false;      // eta[0] becomes the log likelihood, and nothing is tallied
  Doubles* row_values = nullptr;  // if given, it gets each row's weighted log likelihood
};

// Turns linear predictors into weighted slopes, in place, and adds to the tally. With a request,
// eta[0] becomes the curvature, unweighted. A point's next predictor is kPointsAtOnce columns on.
using FamilyLoop = void (*)(const TileJob& job, TileColumn* eta, Tally& tally, Prefetcher& ahead);

// Out of line, or every family would hold a copy of it.
FLAT __attribute__((noinline)) static void subtract_log1p(real& value, const real& excess) {
  value = value - log1p(excess);
}

static inline real row_value(const RowTerms& terms) {
  const real excess = terms.excess;
  real value = terms.value;
  if (sum_lanes(excess) != 0) subtract_log1p(value, excess);
  return value;
}

// One copy of the mathematics serves every job, which keeps the build short. What the loop
// keeps is copied first, since a store could otherwise be taken to change it.
template <RowTerms (*Terms)(Row)>
FLAT static void family_loop(const TileJob& job, TileColumn* eta, Tally& tally, Prefetcher& ahead) {
  const Doubles* y = job.y;
  const Doubles* weights = job.weights;
  Doubles* row_values = job.row_values;
  const bool wants_curvature = job.request != nullptr;
  const bool keeps_values = job.keeps_values;
  const bool has_auxiliaries = job.shape.auxiliaries > 0;
  Prefetcher held = ahead;
  for (size_t v = 0; v < kVectors; v += kBundle) {
    UNROLLED for (size_t i = 0; i < kStepsPerBundle; ++i) held.step();
    const RowTerms terms =
        Terms({load(y + v), load(*eta + v), load(tally.first + v), load(tally.second + v)});
    if (wants_curvature) {
      store(terms.curvature, *eta + v);
      continue;
    }
    if (keeps_values) {
      store(row_value(terms), *eta + v);
      continue;
    }
    if (has_auxiliaries) {
      store(terms.first_slope, tally.first_slope + v);
      store(terms.second_slope, tally.second_slope + v);
    }
    if (weights == nullptr && row_values == nullptr) {
      tally.value = tally.value + terms.value;
      tally.excess = combine_excess(tally.excess, terms.excess);
      store(terms.slope, *eta + v);
    } else {
      const real weight = weights != nullptr ? load(weights + v) : 1;
      store(weight * terms.slope, *eta + v);
      const real value = weight * row_value(terms);
      tally.value = tally.value + value;
      if (row_values != nullptr) store(value, row_values + v);
    }
  }
  ahead = held;
}

// The commonest job has a copy of its own, which is a fifth quicker.
template <bool WithSlopes>
FLAT static void plain_logit_loop(const Doubles* y, Doubles* eta, Tally& tally, Prefetcher& ahead) {
  Prefetcher held = ahead;
  for (size_t v = 0; v < kVectors; v += kBundle) {
    const RowTerms terms = binomial_logit({load(y + v), load(eta + v), 1, 1});
    tally.value = tally.value + terms.value;
    tally.excess = combine_excess(tally.excess, terms.excess);
    if (WithSlopes) store(terms.slope, eta + v);
    UNROLLED for (size_t i = 0; i < kStepsPerBundle; ++i) held.step();
  }
  ahead = held;
}

FLAT static void categorical_loop(const TileJob& job, TileColumn* eta, Tally& tally,
                                  Prefetcher& ahead) {
  const size_t count = job.shape.predictors;
  real predictors[kMaxLevels];
  for (size_t v = 0; v < kVectors; v += kBundle) {
    for (size_t c = 0; c < count; ++c) predictors[c] = load(eta[c * kPointsAtOnce] + v);
    if (job.request != nullptr) {
      store(
          categorical_curvature(predictors, static_cast<int>(count),
                                static_cast<int>(job.request->a), static_cast<int>(job.request->b)),
          *eta + v);
      continue;
    }
    const real weight = job.weights != nullptr ? load(job.weights + v) : 1;
    const real value = categorical_logit(load(job.y + v), predictors, static_cast<int>(count));
    tally.value = tally.value + weight * value;
    if (job.row_values != nullptr) store(weight * value, job.row_values + v);
    for (size_t c = 0; c < count; ++c) store(weight * predictors[c], eta[c * kPointsAtOnce] + v);
    UNROLLED for (size_t i = 0; i < kStepsPerBundle; ++i) ahead.step();
  }
}

struct NamedLoop {
  const char* name;
  FamilyLoop loop;
};

#define NAMED_LOOP(function) {#function, family_loop<function>},
#define TABULATED_LOOP(function) NAMED_LOOP(function##_tabulated)
constexpr NamedLoop kFamilyLoops[] = {{"categorical_logit", categorical_loop},
                                      BAYESGPU_ROW_TERMS(NAMED_LOOP)
                                          BAYESGPU_TABULATED(TABULATED_LOOP)};
#undef TABULATED_LOOP
#undef NAMED_LOOP

static size_t find_family(const std::string& function) {
  for (const NamedLoop& family : kFamilyLoops) {
    if (function == family.name) return static_cast<size_t>(&family - kFamilyLoops);
  }
  return kNoFamily;
}

static void composite_loop(const Chunk& chunk, size_t tile, const TileJob& job, Case& x,
                           TileColumn* eta, Tally& tally, real* auxiliary_slopes);

// The family at one point, over the tiles of a chunk.
class PointTerms {
 public:
  void begin(const Chunk& chunk, const double* point) {
    chunk_ = &chunk;
    auxiliaries_ = point + chunk.shape.coefficients();
    const size_t count = chunk.shape.auxiliaries;
    tally_.value = 0;
    tally_.excess = 0;
    first_sum_ = second_sum_ = Doubles{};
    for (size_t c = 0; c < count + 2; ++c) tally_.threshold_slopes[c] = 0;
    for (size_t v = 0; v < kVectors; ++v) {
      tally_.first[v] = splat(count > 0 ? auxiliaries_[0] : 1);
      tally_.second[v] = splat(count > 1 ? auxiliaries_[1] : 1);
    }
    if (chunk.composition == nullptr) return;
    for (size_t c = 0; c < count; ++c) {
      case_.auxiliaries[c] = auxiliaries_[c];
      composite_slopes_[c] = 0;
    }
    begin_case(chunk.composition, &case_);
  }

  void add_tile(size_t tile, const TileJob& job, TileColumn* eta, Prefetcher& ahead) {
    const Chunk& chunk = *chunk_;
    const TileColumn* outcome = tile_at(chunk, tile) + chunk.tile_columns();
    for (size_t v = 0; chunk.has_offset && v < kVectors; ++v) {
      (*eta)[v] += outcome[chunk.weighted ? 2 : 1][v];
    }
    if (chunk.composition != nullptr) {
      return composite_loop(chunk, tile, job, case_, eta, tally_, composite_slopes_);
    }
    if (chunk.ordinal) look_up_thresholds(*outcome);
    const FamilyLoop loop = kFamilyLoops[chunk.family].loop;
    if (loop == family_loop<binomial_logit> && job.weights == nullptr && job.request == nullptr &&
        job.row_values == nullptr) {
      (job.with_slopes ? plain_logit_loop<true> : plain_logit_loop<false>)(job.y, *eta, tally_,
                                                                           ahead);
    } else {
      loop(job, eta, tally_, ahead);
    }
    if (job.request != nullptr) return;
    if (job.with_slopes && chunk.shape.auxiliaries > 0) add_auxiliary_slopes(job.weights, *outcome);
    // A lane's excess stays under 4^256 for this many tiles.
    constexpr size_t kTilesPerLog = 256 * kBundle / kVectors;
    if ((tile + 1) % kTilesPerLog == 0 || tile + 1 == chunk.tile_count()) {
      subtract_log1p(tally_.value, tally_.excess);
      tally_.excess = 0;
    }
  }

  double value() const { return sum_lanes(tally_.value); }

  double auxiliary_slope(size_t c) const {
    if (chunk_->composition != nullptr) return sum_lanes(composite_slopes_[c]);
    if (chunk_->ordinal) return tally_.threshold_slopes[c + 1];
    return sum_lanes(c == 0 ? first_sum_ : second_sum_);
  }

 private:
  void look_up_thresholds(const TileColumn& y) {
    const size_t count = chunk_->shape.auxiliaries;
    double padded[kMaxLevels + 1];
    padded[0] = -FAR_THRESHOLD;
    for (size_t c = 0; c < count; ++c) padded[c + 1] = auxiliaries_[c];
    padded[count + 1] = FAR_THRESHOLD;
    for (size_t row = 0; row < kTileRows; ++row) {
      const double* pair = padded + static_cast<int>(cell(y, row));
      cell(tally_.first, row) = pair[0];
      cell(tally_.second, row) = pair[1];
    }
  }

  void add_auxiliary_slopes(const Doubles* weights, const TileColumn& y) {
    for (size_t v = 0; v < kVectors; ++v) {
      if (weights != nullptr) {
        tally_.first_slope[v] *= weights[v];
        tally_.second_slope[v] *= weights[v];
      }
      first_sum_ += tally_.first_slope[v];
      second_sum_ += tally_.second_slope[v];
    }
    for (size_t row = 0; chunk_->ordinal && row < kTileRows; ++row) {
      double* pair = tally_.threshold_slopes + static_cast<int>(cell(y, row));
      pair[0] += cell(tally_.first_slope, row);
      pair[1] += cell(tally_.second_slope, row);
    }
  }

  Tally tally_;
  Case case_;
  real composite_slopes_[MAX_AUXILIARIES];
  Doubles first_sum_;
  Doubles second_sum_;
  const Chunk* chunk_;
  const double* auxiliaries_;
};
