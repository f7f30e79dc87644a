// A fit from start to end.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "diagnostics/convergence.h"
#include "likelihood/data.h"
#include "model/posterior.h"
#include "opencl/opencl_likelihood.h"
#include "run/survey.h"
#include "support/timeline.h"

namespace bayesgpu {

enum class Algorithm : uint8_t { kAuto, kNuts, kIndependence };

struct FitSettings {
  Algorithm algorithm = Algorithm::kAuto;
  uint32_t chains = 4;
  uint32_t iter_sampling = 1000;
  std::optional<uint32_t> iter_warmup;  // empty for as long as the model needs
  uint32_t thin = 1;
  uint32_t seed = 0;
  double adapt_delta = 0.8;
  int max_depth = 10;

  // Initial values on the user's scale, a column for each chain, with NaN for "near the mode".
  // With a radius, the NaNs are uniform within it of zero instead.
  Matrix init;
  std::optional<double> init_radius;

  std::optional<opencl::Target> device;  // empty for the native back end
  bool find_collinear = true;
  bool always_thin = false;  // for tests: small data never reads few rows, as that saves nothing

  bool is_single() const { return device && device->single; }
  bool has_init() const { return init_radius || init.columns() > 0; }
  size_t kept_draws() const { return ceil_div(iter_sampling, thin); }
};

constexpr std::array<const char*, 6> kSamplerVariables = {
    "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"};

// The caller's memory for the results. Both are arrays of kept draws x chains x variables.
struct DrawStore {
  double* draws;    // the user's parameters, then the log density
  double* sampler;  // kSamplerVariables
};

struct Progress {
  uint32_t iterations;  // that the slowest chain has completed
  uint32_t warmup;
  uint32_t total;
};

// Why the independence sampler's draws are not the result. R/algorithm.R has the words.
enum class Refusal : uint8_t {
  kNone,
  kNotLogConcave,
  kSeveralModes,
  kNotGaussian,
  kHeavyTail,
  kDearer,
  kStuck,
};

// Of the independence sampler's run or, if that did not start, of its pilot.
struct IndependenceReport {
  double acceptance = 0;
  double pareto_k = 0;
  std::optional<int> steps_per_draw = {};
  std::optional<double> longest_rejection_run = {};
  std::optional<double> rows_per_step = {};
  std::optional<double> lp_error = {};  // the sd of the expansion's error, if steps were thinned
};

struct FitReport {
  Algorithm algorithm = Algorithm::kNuts;
  Refusal refusal = Refusal::kNone;
  std::optional<IndependenceReport> independence;
  uint32_t iter_warmup = 0;
  size_t passes = 0;       // over the rows, by the chains
  size_t divergences = 0;  // these two count all iterations after warm-up, kept or not
  size_t saturated_trees = 0;
  std::optional<double> rounding_noise;        // in single precision; see run/verify.h
  std::vector<std::vector<size_t>> collinear;  // see model/collinearity.h
  std::vector<Peak> peaks;                     // on the user's scale
  std::vector<Convergence> convergence;        // for each variable of the draws
};

// Above this sd of the log density's error, single precision is refused with a PrecisionError.
constexpr double kMaxRoundingNoise = 0.01;

struct FitContext {
  Workers& workers;
  Timeline& timeline;
  std::function<void(const Progress&)> on_progress;
  Likelihood* loaded = nullptr;  // of the data, if the device holds it already
};

FitReport fit(const Data& data, const Model& model, const Guess& guess, const FitSettings& settings,
              DrawStore store, const FitContext& context);

}  // namespace bayesgpu
