// What a run asks of any sampler. Each has a folder here, and sampler/choice.cpp lists them.
#pragma once

#include <functional>
#include <memory>

#include "init/search.h"
#include "sampler/initialisation.h"
#include "sampler/recorder.h"
#include "support/timeline.h"

namespace bayesgpu {

struct Progress {
  uint32_t iterations;  // that the slowest chain has completed
  uint32_t warmup;
  uint32_t total;
};

struct FitContext {
  Workers& workers;
  Timeline& timeline;
  std::function<void(const Progress&)> on_progress;
  Likelihood* loaded = nullptr;  // of the rows, if they are remote or on the device already

  // Before NUTS starts or goes on, with about how many passes it will make. It may throw.
  std::function<void(double passes, Refusal why)> on_nuts = nullptr;
};

// What a sampler works with. It outlives the sampler.
struct Sampling {
  Rows& rows;
  const FitSettings& settings;
  Initialisation& initial;  // a sampler sets `warmup` as it begins, or says why it refuses
  Posterior& posterior;
  Whitened& whitened;
  const Recorder& recorder;
  const FitContext& context;
  double spread = 1;  // a large change in a linear predictor
};

struct ChainPosition {
  const Vector& point;  // whitened
  double log_density;   // NaN until it has been evaluated
  uint64_t iterations;  // completed, warm-up included
};

struct SamplerDiagnostics {
  size_t divergences = 0;
  size_t saturated_trees = 0;
  std::optional<IndependenceReport> independence = {};
  std::optional<double> steps_per_draw = {};  // of the others: sweeps, or trajectories
};

class Sampler;
class SamplerState;
using SharedState = std::shared_ptr<const SamplerState>;

// A sampler at rest, as plain data: a plan that is frozen before the first step, and its chains
// between two iterations. What it saves is a released format: see docs/formats.md.
class SamplerState {
 public:
  virtual ~SamplerState() = default;

  virtual const char* name() const = 0;  // as in R's `algorithm`
  virtual size_t chains() const = 0;
  virtual ChainPosition position(size_t id) const = 0;
  virtual SamplerDiagnostics diagnostics(size_t rows) const = 0;  // `rows` that a pass reads

  // What it asks of the density, and whether the log densities that it keeps are that density's.
  virtual Want want() const = 0;
  virtual bool has_exact_densities() const { return true; }

  // A checkpoint holds the plan once, and the chains at each save.
  virtual void save_plan(Writer& /*writer*/) const {}
  virtual void save_chains(Writer& writer) const = 0;

  // The same plan with other chains, none of them past `iterations`. Throws FormatError.
  virtual SharedState load_chains(Reader& reader, uint64_t iterations) const = 0;

  // On any back end.
  virtual std::unique_ptr<Sampler> resume(const Sampling& sampling) const = 0;
};

// A sampler at work. It records its draws, and ends the timeline's phase "warmup".
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Takes one pass or batch, or returns false at the end. If it throws, state() is still valid.
  virtual bool advance() = 0;

  virtual SharedState state() const = 0;
  virtual uint32_t iterations() const = 0;  // of the slowest chain
  virtual uint64_t passes() const = 0;      // over the rows, since it began or resumed

  // At the end: whether its draws may be the result. If not, the initialisation says why.
  virtual bool accept_draws() { return true; }
};

}  // namespace bayesgpu
