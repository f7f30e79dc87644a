#include "sampler/gibbs/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "sampler/gibbs/pilot.h"
#include "sampler/gibbs/sweeps.h"
#include "sampler/starts.h"
#include "sampler/trace.h"

namespace bayesgpu {
namespace {

constexpr size_t kMaxDirections = 600;  // each sweep factors their curvature

// What "auto" asks. With fewer effects NUTS is quick, and its divergences show a funnel. A linear
// model's funnels are integrated out.
constexpr size_t kLeastEffects = 100;
constexpr size_t kMaxAutomaticDirections = 200;
constexpr double kMaxSweepsPerEffectiveDraw = 20;  // the pilot is too short to measure more
constexpr double kMaxPassesPerEffectiveDraw = 120;

constexpr double kMaxSweepsPerDraw = 20;

// Chains go on from where the pilot's stood, unless the user gave them starts.
constexpr uint32_t kWarmupAfterPilot = 20;
constexpr uint32_t kWarmupFromInit = 200;

struct BlockChainState {
  Vector point;     // the model's own
  Vector position;  // whitened, and the density there, for audits
  double log_density = 0;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.point);
    archive.point(self.position);
    archive(self.log_density);
  }
};

using SharedPlan = std::shared_ptr<const BlockPlan>;

struct SavedGibbs : SamplerState {
  SharedPlan plan;
  uint32_t iterations = 0;
  std::vector<BlockChainState> states;

  const char* name() const override { return "gibbs"; }
  size_t chains() const override { return states.size(); }
  Want want() const override { return Want::kGradient; }

  ChainPosition position(size_t id) const override {
    return {states[id].position, states[id].log_density, iterations};
  }

  SamplerDiagnostics diagnostics(size_t /*rows*/) const override {
    return {0, 0, std::nullopt, plan->sweeps_in_ten_draws / 10.0};
  }

  void save_plan(Writer& writer) const override { writer(*plan); }
  void save_chains(Writer& writer) const override { writer(iterations, states); }

  SharedState load_chains(Reader& reader, uint64_t most) const override {
    auto loaded = std::make_shared<SavedGibbs>();
    loaded->plan = plan;
    reader(loaded->iterations, loaded->states);
    reader.require(loaded->iterations <= most);
    return loaded;
  }

  std::unique_ptr<Sampler> resume(const Sampling& sampling) const override;
};

class Gibbs : public Sampler {
 public:
  Gibbs(const Sampling& sampling, SharedPlan plan, const std::vector<Vector>& points,
        uint32_t iterations)
      : sampling_(sampling),
        blocks_(sampling.posterior.model()),
        plan_(std::move(plan)),
        iterations_(iterations),
        settled_(points.size()) {
    const uint32_t end = sampling.initial.warmup.iterations + sampling.settings.iter_sampling;
    const SweepJob job{blocks_, *plan_, sampling, points, 0, iterations, end};
    if (iterations > 0) check_device_sweeps(job);  // or else the pilot has
    sweeps_ = begin_sweeps(job);
    for (size_t id = 0; id < points.size(); ++id) settled_[id] = standing(id);
    sampling.context.timeline.end_phase("warmup");
  }

  bool advance() override {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    const uint32_t warmup = sampling_.initial.warmup.iterations;
    if (iterations_ >= warmup + sampling_.settings.iter_sampling) return false;
    sweeps_->iterate();
    std::vector<BlockChainState> reached(settled_.size());
    sampling_.context.workers.for_each(reached.size(), [&](size_t id, size_t /*worker*/) {
      reached[id] = standing(id);
      if (iterations_ < warmup) return;
      sampling_.recorder.add_point(id, iterations_ - warmup, reached[id].point.data(),
                                   reached[id].log_density,
                                   {sweeps_->acceptance(id), kNone, 0, 0, 0, kNone});
    });
    settled_ = std::move(reached);
    ++iterations_;
    return true;
  }

  SharedState state() const override {
    auto saved = std::make_shared<SavedGibbs>();
    saved->plan = plan_;
    saved->iterations = iterations_;
    saved->states = settled_;
    for (BlockChainState& chain : saved->states) {
      chain.position = sampling_.whitened.whiten(chain.point);
      Matrix back(chain.position);
      chain.log_density += sampling_.whitened.restore(back)[0];
    }
    return saved;
  }

  uint32_t iterations() const override { return iterations_; }
  uint64_t passes() const override { return sweeps_->passes(); }

 private:
  BlockChainState standing(size_t id) const {
    return {sweeps_->point(id), {}, sweeps_->log_density(id)};
  }

  const Sampling& sampling_;
  Blocks blocks_;
  SharedPlan plan_;
  std::unique_ptr<Sweeps> sweeps_;
  uint32_t iterations_;
  std::vector<BlockChainState> settled_;  // with the model's own density, and no position
};

std::unique_ptr<Sampler> SavedGibbs::resume(const Sampling& sampling) const {
  check_plan(*plan, Blocks(sampling.posterior.model()));
  std::vector<Vector> points;
  for (const BlockChainState& chain : states) points.push_back(chain.point);
  return std::make_unique<Gibbs>(sampling, plan, points, iterations);
}

std::vector<Vector> dispersed_points(const Sampling& sampling) {
  Matrix starts = chain_starts(sampling.settings, sampling.posterior, sampling.whitened,
                               sampling.initial.modes);
  sampling.whitened.restore(starts);
  std::vector<Vector> points;
  for (size_t id = 0; id < starts.columns(); ++id) points.push_back(starts.copy_of_column(id));
  return points;
}

}  // namespace

std::unique_ptr<Sampler> begin_gibbs(const Sampling& sampling) {
  const FitSettings& settings = sampling.settings;
  const auto refuse = [&](Refusal why) {
    sampling.initial.refusal = why;
    return nullptr;
  };
  const bool automatic = settings.algorithm == "auto";
  const Blocks blocks(sampling.posterior.model());
  const Hierarchy& hierarchy = blocks.model.hierarchy;
  const bool has_blocks = !hierarchy.empty() && sampling.rows.extent().rows > 0;
  if (automatic && (!has_blocks || hierarchy.effects < (blocks.model.linear ? 1 : kLeastEffects) ||
                    blocks.directions() > kMaxAutomaticDirections)) {
    return refuse(Refusal::kHierarchical);
  }
  if (!has_blocks || blocks.directions() > kMaxDirections) return refuse(Refusal::kNoBlocks);

  const std::vector<Vector> starts = dispersed_points(sampling);
  std::optional<BlockPilot> pilot = run_block_pilot(blocks, sampling, starts);
  if (!pilot) return refuse(Refusal::kNotGaussian);
  if (automatic &&
      (pilot->sweeps > kMaxSweepsPerEffectiveDraw || pilot->passes > kMaxPassesPerEffectiveDraw)) {
    return refuse(Refusal::kSlowBlocks);
  }
  pilot->plan.sweeps_in_ten_draws =
      static_cast<uint32_t>(std::ceil(10 * steps_per_draw(pilot->sweeps, kMaxSweepsPerDraw)));
  const bool given = settings.has_init();
  sampling.initial.warmup = {
      settings.iter_warmup.value_or(given ? kWarmupFromInit : kWarmupAfterPilot), {}};
  return std::make_unique<Gibbs>(sampling, std::make_shared<BlockPlan>(std::move(pilot->plan)),
                                 given ? starts : pilot->ends, 0);
}

SharedState load_gibbs(Reader& reader) {
  const auto plan = std::make_shared<BlockPlan>();
  reader(*plan);
  auto saved = std::make_shared<SavedGibbs>();
  saved->plan = plan;
  return saved;
}

}  // namespace bayesgpu
