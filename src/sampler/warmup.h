// How long warm-up lasts, and when in it the metric is estimated.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace bayesgpu {

struct Warmup {
  uint32_t iterations = 0;
  // Iterations from one bound up to the next form a window, at whose end the metric is replaced.
  std::vector<uint32_t> window_bounds;

  // The iterations that adapt the step size. The rest are a trial; see sampler/nuts/trial.h.
  uint32_t adapting() const;

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive(self.iterations, self.window_bounds);
  }
};

// A misfit (see init/approximation.h) near zero needs only a step size. `iterations` overrides
// the length.
Warmup plan_warmup(double misfit, std::optional<uint32_t> iterations, bool with_trial = false);

}  // namespace bayesgpu
