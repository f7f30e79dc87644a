// What is settled before the chains' first step. The order of `fields` is a released format: see
// docs/formats.md.
#pragma once

#include <optional>
#include <vector>

#include "init/modes.h"
#include "model/stored_factor.h"
#include "multilevel/pooled.h"
#include "sampler/warmup.h"

namespace bayesgpu {

// Why NUTS runs, and not another sampler. R/fit-algorithm.R has the words.
enum class Refusal : uint8_t {
  kNone,
  kNotLogConcave,  // only in stored runs
  kSeveralModes,
  kNotGaussian,
  kHeavyTail,
  kDearer,
  kStuck,
  kHierarchical,
  kNoBlocks,
  kSlowBlocks,
  kTiedLevels,
  kNoScales,
  kDearFactor,
};

// Of the independence sampler's run or, if that did not start, of its pilot.
struct IndependenceReport {
  double acceptance = 0;
  double pareto_k = 0;
  std::optional<int> steps_per_draw = {};
  std::optional<double> longest_rejection_run = {};
  std::optional<double> rows_per_step = {};
  std::optional<double> lp_error = {};  // the sd of the expansion's error, if steps were subsampled

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.acceptance, self.pareto_k, self.steps_per_draw, self.longest_rejection_run,
            self.rows_per_step, self.lp_error);
  }
};

struct Initialisation {
  Mode mode{};                     // which sets the chains' coordinates
  std::optional<Pooling> pooling;  // if there is one, the mode is among Pooled's points
  double misfit = 0;               // see init/approximation.h
  std::vector<WeightedMode> modes;
  std::vector<Constraint> constraints;
  std::vector<std::vector<size_t>> collinear;  // see init/collinearity.h
  bool needs_double = false;

  Refusal refusal = Refusal::kNone;
  std::optional<IndependenceReport> refused;
  Warmup warmup;  // stored apart, after the sampler's plan

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.mode.point);
    transfer(archive, self.mode.factor);
    archive(self.mode.scaling, self.pooling, self.misfit, self.modes, self.constraints,
            self.collinear, self.needs_double, self.refusal, self.refused);
    archive.require(!self.modes.empty() && self.refusal <= Refusal::kDearFactor);
  }
};

}  // namespace bayesgpu
