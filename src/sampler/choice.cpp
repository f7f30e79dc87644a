#include "sampler/choice.h"

#include <iterator>
#include <string_view>

#include "model/low_rank.h"
#include "sampler/gibbs/sampler.h"
#include "sampler/independence/sampler.h"
#include "sampler/joint/sampler.h"
#include "sampler/nuts/sampler.h"

namespace bayesgpu {
namespace {

struct SamplerKind {
  std::string_view name;
  SharedState (*load_plan)(Reader& reader);
};

// A sampler's place here is its tag in released formats, so a new one goes last.
constexpr SamplerKind kSamplers[] = {{"nuts", load_nuts},
                                     {"independence", load_independence},
                                     {"gibbs", load_gibbs},
                                     {"joint", load_joint}};

}  // namespace

std::unique_ptr<Sampler> choose_sampler(const Sampling& sampling, const ModeSearch* found) {
  std::string_view wanted = sampling.settings.algorithm;
  if (wanted == "auto" && sampling.initial.pooling)
    wanted = sampling.posterior.model().hierarchy.has_tied_levels() ? "joint" : "gibbs";
  if (found != nullptr && wanted != "nuts") {
    auto sampler = wanted == "gibbs"   ? begin_gibbs(sampling)
                   : wanted == "joint" ? begin_joint(sampling)
                                       : begin_independence(sampling, *found);
    // Such columns and their levels' effects move as one, which NUTS's coordinates do not allow
    // for.
    if (!sampler && wanted == "gibbs" && sampling.settings.algorithm == "auto" &&
        sampling.settings.fixed_levels) {
      sampler = begin_joint(sampling);
    }
    if (sampler) return sampler;
  }
  if (found != nullptr && found->has_rough_factor)
    sampling.initial.mode.factor = with_extreme_directions(sampling.whitened);
  return begin_nuts(sampling);
}

void save_sampler(Writer& writer, const SamplerState& state) {
  for (size_t tag = 0; tag < std::size(kSamplers); ++tag) {
    if (kSamplers[tag].name == state.name()) writer(tag);
  }
  state.save_plan(writer);
}

SharedState load_sampler(Reader& reader) {
  size_t tag = 0;
  reader(tag);
  reader.require(tag < std::size(kSamplers));
  return kSamplers[tag].load_plan(reader);
}

}  // namespace bayesgpu
