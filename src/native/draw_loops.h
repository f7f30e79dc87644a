// Rows under a tile of draws, which take the place of a tile's rows in the family's loops. See
// tile_loops.h for how it is included.

constexpr size_t kBundleDraws = kBundle * kLanes;

// R's vectors have no more than a double's alignment.
static inline real load_loose(const double* from) {
  // NOLINTNEXTLINE(modernize-use-using): clang ignores the alignment of an alias
  typedef double Loose __attribute__((vector_size(8 * kLanes), aligned(8)));
  real result;
  UNROLLED for (size_t i = 0; i < kBundle; ++i) {
    result.part[i] = *reinterpret_cast<const Loose*>(from + i * kLanes);
  }
  return result;
}

// Replaces the first `count` values, and more to the end of a bundle.
template <class Function>
static inline void map_draws(Doubles* values, size_t count, Function function) {
  for (size_t d = 0; d < count; d += kBundleDraws, values += kBundle) {
    store(function(load(values)), values);
  }
}

struct Scaling {
  double weight;
  double addend;
  real operator()(const real& x) const { return weight * x + addend; }
};

struct Gap {
  double from;
  real operator()(const real& x) const { return exp_of_negative(from - x); }
};

template <real (*Mean)(real)>
FLAT static void mean_loop(Doubles* values, size_t count) {
  map_draws(values, count, Mean);
}

FLAT static void exp_of_gaps(double* values, int count, double from) {
  map_draws(reinterpret_cast<Doubles*>(values), static_cast<size_t>(count), Gap{from});
}

#define MEAN_LOOP(link) mean_loop<link##_mean>,
constexpr void (*kMeanLoops[])(Doubles*, size_t) = {BAYESGPU_LINKS(MEAN_LOOP)};
#undef MEAN_LOOP

template <real (*Mean)(RowParameters)>
FLAT static void own_mean_loop(Doubles* mu, size_t count, const Tally& tally) {
  for (size_t v = 0; v * kLanes < count; v += kBundle) {
    store(Mean({load(mu + v), 1, load(tally.first + v), load(tally.second + v)}), mu + v);
  }
}

#define OWN_MEAN_LOOP(family) own_mean_loop<family##_mean>,
constexpr void (*kOwnMeanLoops[])(Doubles*, size_t, const Tally&) = {nullptr,
                                                                     BAYESGPU_MEANS(OWN_MEAN_LOOP)};
#undef OWN_MEAN_LOOP

class DrawFiller {
 public:
  explicit DrawFiller(const DrawTile& tile) : tile_(tile) {
    if (tile.composition != nullptr) begin_cases();
    if (tile.ordinal) return;
    load_auxiliary(0, 1, tally_.first);
    load_auxiliary(1, 1, tally_.second);
  }

  void fill(const DrawRow& row) {
    for (size_t a = 0; a < tile_.shape.predictors; ++a) predict(row, a, series(row, a));
    if (tile_.composition != nullptr) {
      to_composite(row);
    } else if (tile_.quantity == Quantity::kLogLikelihood) {
      to_log_likelihood(row);
    } else if (tile_.quantity != Quantity::kLink) {
      to_means(row);
    }
    for (size_t s = 0; tile_.quantity != Quantity::kOutcome && s < tile_.width; ++s) {
      map_draws(series(row, s), tile_.count, Scaling{row.weight, row.addend});
    }
  }

 private:
  Doubles* series(const DrawRow& row, size_t s) const {
    return reinterpret_cast<Doubles*>(row.out + s * tile_.series_step + tile_.first);
  }

  bool is_categorical() const { return tile_.levels > 0 && !tile_.ordinal; }

  void load_auxiliary(size_t c, double missing, Doubles* to) const {
    const bool present = c < tile_.shape.auxiliaries;
    const double* from =
        tile_.draws + (present ? tile_.shape.coefficients() + c : 0) * tile_.stride;
    for (size_t v = 0; v < kVectors; v += kBundle) {
      store(present ? load_loose(from + v * kLanes) : missing, to + v);
    }
  }

  FLAT void predict(const DrawRow& row, size_t a, Doubles* eta) const {
    const size_t stride = tile_.stride;
    const double* draws = tile_.draws + a * tile_.shape.columns * stride;
    // Two bundles keep two FMA units busy.
    for (size_t d = 0; d < tile_.count; d += 2 * kBundleDraws) {
      real low = a == 0 ? row.offset : 0;
      real high = low;
      for (size_t e = 0; e < row.entries; ++e) {
        const double* coefficients = draws + row.indices[e] * stride + d;
        const real x = row.values[e];
        low = low + x * load_loose(coefficients);
        high = high + x * load_loose(coefficients + kBundleDraws);
      }
      store(low, eta + d / kLanes);
      store(high, eta + d / kLanes + kBundle);
    }
  }

  // Of an outcome `y`, in place of the linear predictors.
  void family_values(double y, Doubles* eta) {
    if (tile_.ordinal) {
      const auto level = static_cast<size_t>(y);
      load_auxiliary(level > 0 ? level - 1 : tile_.levels, -FAR_THRESHOLD, tally_.first);
      load_auxiliary(level, FAR_THRESHOLD, tally_.second);
    }
    TileColumn outcome;
    for (Doubles& part : outcome) part = splat(y);
    Prefetcher idle{nullptr, 0};
    const TileJob job{outcome, nullptr, tile_.shape, nullptr, false, true};
    kFamilyLoops[tile_.family].loop(job, reinterpret_cast<TileColumn*>(eta), tally_, idle);
    if (tile_.tabulated == kNoFamily) return;
    TileColumn others = {};
    kFamilyLoops[tile_.tabulated].loop(job, &others, tally_, idle);
    for (size_t v = 0; v < kVectors; ++v) eta[v] += others[v];
  }

  // Leaves the log likelihood of `y` in the first series and, if asked, minus its slopes after it.
  FLAT __attribute__((noinline)) void categorical_values(const DrawRow& row, double y,
                                                         bool slopes) {
    const size_t count = tile_.shape.predictors;
    real eta[kMaxLevels];
    for (size_t v = 0; v * kLanes < tile_.count; v += kBundle) {
      for (size_t a = 0; a < count; ++a) eta[a] = load(series(row, a) + v);
      store(categorical_logit(y, eta, static_cast<int>(count)), series(row, 0) + v);
      for (size_t a = 0; slopes && a < count; ++a) store(-eta[a], series(row, a + 1) + v);
    }
  }

  void to_log_likelihood(const DrawRow& row) {
    Doubles* values = series(row, 0);
    if (is_categorical()) {
      categorical_values(row, row.y, false);
    } else {
      family_values(row.y, values);
    }
    for (size_t d = 0; d < tile_.count; d += kBundleDraws, values += kBundle) {
      const real value = load(values) + load_loose(tile_.shared_terms + d);
      store(choose(value > -__builtin_inf(), value, -__builtin_inf()), values);
    }
  }

  void begin_cases() {
    const double* auxiliaries = tile_.draws + tile_.shape.coefficients() * tile_.stride;
    for (size_t b = 0; b < kVectors / kBundle; ++b) {
      for (size_t c = 0; c < tile_.shape.auxiliaries; ++c)
        cases_[b].auxiliaries[c] = load_loose(auxiliaries + c * tile_.stride + b * kBundleDraws);
      begin_case(tile_.composition, &cases_[b]);
    }
  }

  // For random outcomes, the linear predictors stay.
  void to_composite(const DrawRow& row) {
    if (tile_.quantity == Quantity::kLink || tile_.quantity == Quantity::kOutcome) return;
    for (size_t v = 0; v * kLanes < tile_.count; v += kBundle) {
      Case& x = cases_[v / kBundle];
      x.y = row.y;
      for (size_t a = 0; a < tile_.shape.predictors; ++a) x.eta[a] = load(series(row, a) + v);
      for (size_t f = 0; f < MAX_FIELDS; ++f) x.fields[f] = row.fields[f];
      store(composite_quantity(tile_.composition, &x, static_cast<int>(tile_.quantity)),
            series(row, 0) + v);
    }
  }

  void to_means(const DrawRow& row) {
    if (tile_.levels == 0) {
      kMeanLoops[tile_.link](series(row, 0), tile_.count);
      const auto own_mean = kOwnMeanLoops[tile_.own_mean];
      if (own_mean != nullptr && tile_.quantity == Quantity::kMean)
        own_mean(series(row, 0), tile_.count, tally_);
    } else if (is_categorical()) {
      categorical_values(row, 0, true);
      mean_loop<log_mean>(series(row, 0), tile_.count);
    }
    // The first series holds the linear predictors, so it goes last.
    for (size_t level = tile_.ordinal ? tile_.levels : 0; level-- > 0;) {
      Doubles* values = series(row, level);
      for (size_t v = 0; v < kVectors; ++v) values[v] = series(row, 0)[v];
      family_values(static_cast<double>(level), values);
      mean_loop<log_mean>(values, tile_.count);
    }
  }

  const DrawTile& tile_;
  Tally tally_;
  Case cases_[kVectors / kBundle];
};

static void fill_draws(const DrawTile& tile, const DrawRow* rows, size_t count) {
  DrawFiller filler(tile);
  for (size_t row = 0; row < count; ++row) filler.fill(rows[row]);
}
