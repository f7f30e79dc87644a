// The stored chains of a sampler that moves among the model's own points, and needs nothing else.
#pragma once

#include "sampler/sampler.h"

namespace bayesgpu {

struct PointChain {
  Vector point;
  Vector position;  // whitened, and the density there, for audits
  double log_density = 0;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.point);
    archive.point(self.position);
    archive(self.log_density);
  }
};

// `Self` adds name(), want() and resume(). A `Plan` has `sweeps_in_ten_draws`.
template <class Self, class Plan>
struct SavedPoints : SamplerState {
  std::shared_ptr<const Plan> plan;
  uint32_t iterations = 0;
  std::vector<PointChain> states;

  // The chains come with the model's own density, and no position.
  static SharedState of(std::shared_ptr<const Plan> plan, uint32_t iterations,
                        std::vector<PointChain> states, const Whitened& whitened) {
    for (PointChain& chain : states) {
      chain.position = whitened.whiten(chain.point);
      Matrix back(chain.position);
      chain.log_density += whitened.restore(back)[0];
    }
    auto saved = std::make_shared<Self>();
    saved->plan = std::move(plan);
    saved->iterations = iterations;
    saved->states = std::move(states);
    return saved;
  }

  static SharedState load_plan(Reader& reader) {
    const auto plan = std::make_shared<Plan>();
    reader(*plan);
    auto saved = std::make_shared<Self>();
    saved->plan = plan;
    return saved;
  }

  std::vector<Vector> points() const {
    std::vector<Vector> points;
    for (const PointChain& chain : states) points.push_back(chain.point);
    return points;
  }

  size_t chains() const override { return states.size(); }

  ChainPosition position(size_t id) const override {
    return {states[id].position, states[id].log_density, iterations};
  }

  SamplerDiagnostics diagnostics(size_t /*rows*/) const override {
    return {0, 0, std::nullopt, plan->sweeps_in_ten_draws / 10.0};
  }

  void save_plan(Writer& writer) const override { writer(*plan); }
  void save_chains(Writer& writer) const override { writer(iterations, states); }

  SharedState load_chains(Reader& reader, uint64_t most) const override {
    auto loaded = std::make_shared<Self>();
    loaded->plan = plan;
    reader(loaded->iterations, loaded->states);
    reader.require(loaded->iterations <= most);
    return loaded;
  }
};

// Chains go on from where a pilot's stood, unless the user gave them starts.
inline Warmup warmup_after_pilot(const FitSettings& settings) {
  return {settings.iter_warmup.value_or(settings.has_init() ? 200 : 20), {}};
}

}  // namespace bayesgpu
