// The search for several modes, from dispersed starts.
#pragma once

#include <cstdint>
#include <vector>

#include "init/guess.h"
#include "model/posterior.h"
#include "model/whitened.h"

namespace bayesgpu {

struct WeightedMode {
  Vector point;
  double share;  // of the posterior's mass, by the Gaussian approximation at each mode

  template <class Archive, class Self>
  static void fields(Archive& archive, Self& self) {
    archive.point(self.point);
    archive(self.share);
  }
};

struct MultistartSettings {
  uint32_t seed;
  uint32_t chains;
  double total_weight;
  bool hold_auxiliaries;
  bool log_concave;  // in the coefficients, which spares the dispersed starts
};

// Lists the modes that hold any mass, by falling share, and replaces `best` if one has more. A
// Student t's mode on a large cluster is listed too, however little it holds: a few more rows in
// that cluster would have made it the only one.
std::vector<WeightedMode> list_modes(Posterior& posterior, Mode& best, const Guess& guess,
                                     const MultistartSettings& search);

// Whether sigma has shrunk to nothing on the way between two points, as it can onto a few rows of a
// Student t model. The density is high there, and there is next to no mass.
bool is_spike(const Model& model, const Guess& guess, const Vector& from, const Vector& to);

}  // namespace bayesgpu
