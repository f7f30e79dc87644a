// All that a run needs to go on, on any device. The order of `fields` is a released format: see
// docs/formats.md.
#pragma once

#include <optional>
#include <vector>

#include "init/modes.h"
#include "model/stored_factor.h"
#include "multilevel/pooled.h"
#include "sampler/independence/chains.h"
#include "sampler/nuts/chain.h"

namespace bayesgpu {

// Why the independence sampler's draws are not the result. R/algorithm.R has the words.
enum class Refusal : uint8_t {
  kNone,
  kNotLogConcave,
  kSeveralModes,
  kNotGaussian,
  kHeavyTail,
  kDearer,
  kStuck,
  kHierarchical,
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

// Of steps that read few rows.
struct SubsamplingPlan {
  double radius = 0;  // within which the rows' remainders are bounded
  double max_rows = 0;
  double cost_per_draw = 0;
  double error = 0;  // the sd of the expansion's error in the log density

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.radius, self.max_rows, self.cost_per_draw, self.error);
  }
};

struct IndependencePlan {
  Proposal proposal;
  uint32_t steps_per_draw = 1;
  WeightTail pilot_tail = {};
  std::optional<SubsamplingPlan> subsampling = {};

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.proposal, self.steps_per_draw, self.pilot_tail, self.subsampling);
    archive.require(self.steps_per_draw > 0);
  }
};

// What is settled before the chains' first step.
struct Initialisation {
  Mode mode{};  // which sets the chains' coordinates
  std::optional<Pooling>
      pooling;        // of a hierarchical model, whose mode is then among Pooled's points
  double misfit = 0;  // see init/approximation.h
  std::vector<WeightedMode> modes;
  std::vector<Constraint> constraints;
  std::vector<std::vector<size_t>> collinear;  // see init/collinearity.h
  bool needs_double = false;

  Refusal refusal = Refusal::kNone;
  std::optional<IndependenceReport> refused;
  std::optional<IndependencePlan> independence;  // empty for NUTS
  Warmup warmup;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.mode.point);
    transfer(archive, self.mode.factor);
    archive(self.mode.scaling, self.pooling, self.misfit, self.modes, self.constraints,
            self.collinear, self.needs_double, self.refusal, self.refused, self.independence,
            self.warmup);
    archive.require(!self.modes.empty() && self.refusal <= Refusal::kHierarchical);
  }
};

// The chains between iterations, or for the independence sampler between batches.
struct ChainStates {
  std::vector<NutsChainState> nuts;
  IndependenceState independence;
  uint64_t passes = 0;
  bool single = false;   // some of it was in single precision
  bool trusted = false;  // no device had a part in it since the host last agreed

  // Warm-up included.
  uint64_t iterations(const Initialisation& initial, size_t id) const {
    if (!initial.independence) return nuts[id].iterations;
    return independence.chains[id].steps / initial.independence->steps_per_draw;
  }

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.nuts, self.independence, self.passes, self.single, self.trusted);
  }
};

}  // namespace bayesgpu
