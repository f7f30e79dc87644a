// What a fit is asked for, and where its draws go.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "placement/split.h"

namespace bayesgpu {

constexpr uint32_t kMaxIterations = 1000000000;  // of warm-up, and again after it

// Where rows are that this process does not hold.
struct Remote {
  bool on_device = false;  // some of them are
  bool single = false;
  bool reloaded = false;  // for each question, which rules out NUTS
};

struct FitSettings {
  std::string algorithm = "auto";  // or a sampler's name
  uint32_t chains = 4;
  uint32_t iter_sampling = 1000;
  std::optional<uint32_t> iter_warmup;  // empty for as long as the model needs
  uint32_t thin = 1;
  uint32_t levels_kept = 1;  // the levels' effects are in so many of every `levels_of` draws
  uint32_t levels_of = 1;
  uint32_t seed = 0;  // the key that R makes of the user's seed, the data and the model
  double adapt_delta = 0.8;
  int max_depth = 10;

  // Initial values on the user's scale, a column for each chain, with NaN for "near the mode".
  // With a radius, the NaNs are uniform within it of zero instead.
  Matrix init;
  std::optional<double> init_radius;

  Split split;
  std::optional<Remote> remote;
  double save_every = 10;  // seconds; it changes no draw
  bool find_collinear = true;
  bool score_priors = false;
  bool level_statistics = false;  // stand in for the rows, unless a device has those
  bool fixed_levels = false;      // a grouping factor's levels have fixed columns of their own
  bool mode_jumps = true;         // a run that began without them goes on so
  bool always_subsample =
      false;  // for tests: small data never reads few rows, as that saves nothing

  bool uses_device() const { return remote ? remote->on_device : !split.empty(); }
  bool is_single() const {
    const auto single = [](const Allotment& allotment) { return allotment.target.single; };
    return remote ? remote->single : std::any_of(split.begin(), split.end(), single);
  }
  bool has_init() const { return init_radius || init.columns() > 0; }
  size_t kept_draws() const { return ceil_div(iter_sampling, thin); }

  // Of a chain's first `kept` draws, those that have the levels' effects.
  size_t level_draws(size_t kept) const { return ceil_div(kept * levels_kept, levels_of); }
};

constexpr std::array<const char*, 6> kSamplerVariables = {
    "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"};

// The caller's memory for the results. All are arrays of draws x chains x variables.
struct DrawStore {
  double* draws;    // the user's parameters, then the log density
  double* sampler;  // kSamplerVariables

  // If fewer draws of the levels' effects are kept, `draws` leaves out that many parameters, and
  // `whole` has every variable at those draws.
  size_t left_out = 0;
  double* whole = nullptr;
};

}  // namespace bayesgpu
